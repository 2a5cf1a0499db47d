"""Makes the synthetic speech that stands in training for what a user's clips do not hold.

python tools/synthesize_stand_ins.py asr_oracle/training/read/synthetic/sentences
python tools/synthesize_stand_ins.py asr_oracle/training/read/synthetic/numbers

The sentences are random words, so that they hold every phone and nobody's text, and no number.
"""

import json
import sys
from pathlib import Path
from random import Random

import av
import numpy as np

from asr_oracle.audio import resample
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.grammar.pronunciations.dictionary import entries
from asr_oracle.language.english import WRITES
from asr_oracle.recipes.models.synthesis import ENGINES

MINUTES = {
    "sentences": {"piper": 5, "flite": 3, "espeak": 1},
    "numbers": {"piper": 0.7, "flite": 1.5, "espeak": 0.8},
}
BITS_A_SECOND = 10_000
COMMON = """the the the of of to to a a in it is was he she that you I we they for with his her as
had at not be but my have on all so this by from were what there when which said would are an or
me him them their will if then now into some very time been who more could out about than like
little over only such know see well upon any before man your our do did can how just don't think
those these many never nothing even away while find through thought first fine night mine made
take say state free tree sick since seem heaven late wait won want went once other here year"""


def sentence(random: Random, rare: list[str]) -> str:
    common = COMMON.split()
    length = random.choice([1, 1, 2, 4, 6, 8, 10, 12])
    words = [random.choice(common if random.random() < 0.6 else rare) for _ in range(length)]
    return " ".join(words)


def number(random: Random) -> str:
    """Mostly digits, in groups."""
    digits, every = [word for word in WRITES if len(WRITES[word]) == 1 and word != "and"], [*WRITES]
    words = random.choices(
        digits if random.random() < 0.7 else every, k=random.choice([1, 3, 4, 7])
    )
    return " ".join(word + "," * (random.random() < 0.2) for word in words).rstrip(",")


def main(stem: Path) -> None:
    random, parts, rows, offset = Random(0), [], [], 0
    spellings = (line.split()[0] for line in entries() if line.strip())
    rare = [
        word for word in spellings if word.isalpha() and 3 < len(word) < 8 and word not in WRITES
    ]
    for engine, minutes in MINUTES[stem.name].items():
        end = offset + 60 * minutes * SAMPLE_RATE
        while offset < end:
            text = number(random) if stem.name == "numbers" else sentence(random, rare)
            voice, samples, rate = ENGINES[engine](f"{text}.", random)
            samples = resample(samples, rate, SAMPLE_RATE)
            parts.append(0.5 * samples / np.abs(samples).max())
            rows.append(
                [offset, offset := offset + len(samples), voice, text.lower().replace(",", "")]
            )
    with av.open(stem.with_suffix(".opus"), "w", "ogg") as container:
        stream = container.add_stream("libopus", SAMPLE_RATE, layout="mono", bit_rate=BITS_A_SECOND)
        frame = av.AudioFrame.from_ndarray(np.concatenate(parts)[None], "flt", "mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    stem.with_suffix(".jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
