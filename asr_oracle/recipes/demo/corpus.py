"""The demo's corpus: digit strings that the synthesizer says."""

from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.recipes.corpus import SPLITS, Corpus
from asr_oracle.recipes.demo.synthesizer import SAMPLE_RATE, VOCABULARY, Voice, say

DESCRIPTION = "synthetic speech, so these figures say nothing of real speech"
LONGEST_STRING = 5


def synthesize(folder: Path, speakers: dict[str, int], strings: int) -> list[dict[str, Any]]:
    """Write `strings` recordings for each speaker of each split, and list them."""
    rows = []
    for number, split in enumerate(SPLITS):
        for index in range(speakers[split]):
            rng = np.random.default_rng([number, index])
            voice, speaker = Voice.invent(rng), f"{split}{index:02}"
            for take in range(strings):
                words = rng.choice(VOCABULARY, rng.integers(1, LONGEST_STRING + 1)).tolist()
                name = f"{speaker}_{take:02}"
                soundfile.write(folder / f"{name}.wav", say(words, voice, rng), SAMPLE_RATE)
                rows.append({"id": name, "split": split, "speaker": speaker, "words": words})
    return rows


def read_synthesized(folder: Path, rows: list[dict[str, Any]]) -> Corpus:
    train, dev, test = (
        {
            "synthetic": [
                Utterance(row["id"], folder / f"{row['id']}.wav", (*row["words"],), row["speaker"])
                for row in rows
                if row["split"] == split
            ]
        }
        for split in SPLITS
    )
    return Corpus(train, dev, test, DESCRIPTION)
