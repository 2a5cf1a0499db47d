"""The demo's corpus: digit strings that the synthesizer says."""

from importlib import import_module
from pathlib import Path

import numpy as np
import soundfile

from asr_oracle.corpus import read_utterances, write_manifest
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.recipes.corpus import SPLITS, Corpus
from asr_oracle.recipes.demo.synthesizer import SAMPLE_RATE, VOCABULARY, Voice, say
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.paper import table_one

DESCRIPTION = "synthetic speech, so these figures say nothing of real speech"
LONGEST_STRING = 5


def run(run: Run) -> None:
    speakers, strings = run.config["speakers"], run.config["strings_per_speaker"]

    import_module("torch")  # if it is missing, that is said before a folder is made

    def synthesize(folder: Path) -> None:
        run.say(f"synthesizing {sum(speakers.values())} voices")
        for number, split in enumerate(SPLITS):
            said = []
            for index in range(speakers[split]):
                rng = np.random.default_rng([number, index])
                voice, speaker = Voice.invent(rng), f"{split}{index:02}"
                for path in (folder / f"{speaker}_{take:02}.wav" for take in range(strings)):
                    words = rng.choice(VOCABULARY, rng.integers(1, LONGEST_STRING + 1)).tolist()
                    soundfile.write(path, say(words, voice, rng), SAMPLE_RATE)
                    said.append(Utterance(path.stem, path, tuple(words), speaker))
            write_manifest(said, folder / f"{split}.jsonl")

    run.step("speech", synthesize, ["speech", speakers, strings])
    folder = run.step_folder("speech")
    train, dev, test = ({"synthetic": read_utterances(folder / f"{x}.jsonl")} for x in SPLITS)
    table_one.run(run, Corpus(train, dev, test, DESCRIPTION))
