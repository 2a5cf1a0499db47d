"""Pack the CMU Pronouncing Dictionary for the package, from the copy that PocketSphinx has.

python tools/pack_dictionary.py
"""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pocketsphinx

from asr_oracle.grammar.pronunciations.dictionary import DICTIONARY_FILE

PAGE_LINES = 200

if __name__ == "__main__":
    source = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))
    lines = sorted(source.read_text("ascii").splitlines())
    pages: list[list[str]] = [[]]
    for line in lines:
        if len(pages[-1]) >= PAGE_LINES and "(" not in line:  # word(2) and word(3) stay together
            pages.append([])
        pages[-1].append(line)
    with ZipFile(DICTIONARY_FILE, "w") as archive:
        for page in pages:
            member = ZipInfo(page[0].split()[0])  # its date is fixed, so the file is reproducible
            archive.writestr(member, "\n".join(page), ZIP_DEFLATED, compresslevel=9)
    print(f"{DICTIONARY_FILE}: {len(lines):,} lines, {DICTIONARY_FILE.stat().st_size:,} bytes")
