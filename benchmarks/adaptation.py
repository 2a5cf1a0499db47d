"""What `train --init default` gains on a poor microphone, and what it forgets.

python benchmarks/adaptation.py ../shared/speech

The microphone is simulated: one speaker's digits, through a narrow band and too much gain.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from measured_process import ASR_ORACLE, measure
from scipy import signal

import asr_oracle
from asr_oracle.corpus import iter_clips, read_utterances
from asr_oracle.evaluation.wer import Score, score_words


def through_microphone(samples: np.ndarray) -> np.ndarray:
    band = signal.sosfilt(signal.butter(3, (700, 1800), "band", fs=8000, output="sos"), samples)
    hiss = np.random.default_rng(0).normal(0, 0.01, len(band))
    return (0.5 * np.tanh(4 * band / np.abs(band).max()) + hiss).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    sets = parser.parse_args().speech / "sets"

    def clips(name: str, every: int = 1, speaker: str | None = None) -> list:
        chosen = [
            u for u in read_utterances(sets / f"{name}.jsonl") if speaker in (None, u.speaker)
        ]
        return [(utterance.words, samples) for utterance, samples in iter_clips(chosen[::every])]

    new = [
        (words, through_microphone(s)) for words, s in clips("fsdd-digits-train", 1, "fsdd-lucas")
    ]
    scored = {
        "the new microphone, other takes": new[1::2],
        "an4 and ocean dev digits": clips("an4-digits-dev") + clips("ocean-digits-dev"),
        "an4 dev, with number words": clips("an4-mixed-dev"),
    }
    other = clips("commands-other-dev") + clips("ocean-other-dev", 4)
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name) / "words", Path(name) / "adapted.safetensors"
        for take, ((word,), samples) in enumerate(new[::2]):
            (folder / word).mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / word / f"{take}.wav", samples, 8000)
        cost = measure([*ASR_ORACLE, "train", "--train", folder, "--init", "default", "--out", out])
        models = {"before": asr_oracle.load_model(), "after": asr_oracle.load_model(out)}
    minutes = sum(len(samples) for _, samples in new[::2]) / 8000 / 60
    print(f"adapted on {minutes:.1f} minutes in {cost.cpu_seconds:.0f} s of CPU")
    for when, model in models.items():
        for title, examples in scored.items():
            total = Score()
            for words, samples in examples:
                known = [word for word in words if word in model.model.lexicon.words]
                total += score_words(known, model.transcribe(samples, 8000).text.split(), True)
            print(
                f"{when}: {title}: {total.word_error:.1f}% of {total.reference_words} words wrong"
            )
        alarms = sum(bool(model.transcribe(samples, 8000).digits) for _, samples in other)
        print(f"{when}: digits heard in {alarms} of {len(other)} clips of other speech")


if __name__ == "__main__":
    main()
