"""Pack the CMU Pronouncing Dictionary for the package, from the copy that PocketSphinx has.

python tools/pack_dictionary.py
"""

from itertools import groupby
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pocketsphinx

from asr_oracle.grammar.pronunciations.dictionary import DICTIONARY_FILE

if __name__ == "__main__":
    source = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))
    lines = sorted(source.read_text("ascii").splitlines())
    with ZipFile(DICTIONARY_FILE, "w") as archive:
        for initial, own in groupby(lines, lambda line: line[0]):
            member = ZipInfo(initial)  # its date is fixed, so the file is reproducible
            archive.writestr(member, "\n".join(own), ZIP_DEFLATED, compresslevel=9)
    print(f"{DICTIONARY_FILE}: {len(lines):,} lines, {DICTIONARY_FILE.stat().st_size:,} bytes")
