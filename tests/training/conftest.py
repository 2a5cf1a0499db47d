"""A small corpus of speech-like sounds: a buzz whose two formants move as each word tells them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile

from asr_oracle.cli import main

RATE = 8000
FORMANTS = {
    "да": [(300, 1800), (750, 1200), (750, 1200)],
    "قف": [(600, 900), (400, 2400), (300, 900)],
    "开": [(700, 1700), (500, 2100), (280, 2600)],
}


def voice(word, rng, pitch=120, size=1.0):
    length = int(rng.uniform(0.25, 0.35) * RATE)
    along = np.linspace(0, 2, length)
    harmonics = pitch * np.arange(1, 3800 // pitch)[:, None]
    tracks = [size * np.interp(along, [0, 1, 2], hz) for hz in zip(*FORMANTS[word], strict=True)]
    strength = sum(1 / (1 + ((harmonics - track) / 90) ** 2) for track in tracks)
    sound = (strength * np.sin(2 * np.pi * harmonics * np.arange(length) / RATE)).sum(axis=0)
    return 0.1 * sound * np.minimum(1, 10 * np.minimum(along, 2 - along))


def spoken(words, rng, pause=0.15, **speaker):
    hush = np.zeros(int(pause * RATE))
    sound = np.concatenate([hush, *(np.r_[voice(word, rng, **speaker), hush] for word in words)])
    return (sound + rng.normal(0, 3e-4, len(sound))).astype(np.float32)


@dataclass
class Toy:
    folder: Path  # one folder for each word, and in it one for each speaker
    rows: list[dict]
    words = tuple(FORMANTS)
    say = staticmethod(spoken)

    def manifest(self, path, rows=None):
        path.write_text("".join(json.dumps(row) + "\n" for row in rows or self.rows))
        return path

    def errors(self, recognizer):
        """Of twelve strings, run together by a speaker who is not in the corpus."""
        rng = np.random.default_rng(1)
        strings = [[self.words[at] for at in rng.integers(3, size=3)] for _ in range(12)]
        heard = [recognizer.transcribe(spoken(s, rng, 0.03, pitch=135), RATE).text for s in strings]
        return sum(text != " ".join(said) for text, said in zip(heard, strings, strict=True))


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("words"), np.random.default_rng(0), []
    speakers = {"s1": (100, 0.95), "s2": (125, 1.0), "s3": (170, 1.06), "s4": (150, 0.98)}
    for word in FORMANTS:
        for speaker, (pitch, size) in speakers.items():
            (folder / word / speaker).mkdir(parents=True)
            for take in range(4):
                path = folder / word / speaker / f"{take}.wav"
                soundfile.write(path, spoken([word], rng, pitch=pitch, size=size), RATE)
                rows.append({"audio_filepath": str(path), "text": word, "speaker": speaker})
    return Toy(folder, rows)


@pytest.fixture(scope="session")
def toy_oracle(toy, tmp_path_factory):
    """The file that `train` writes with its default network."""
    path = tmp_path_factory.mktemp("oracle") / "oracle.safetensors"
    assert main(["train", "--train", str(toy.folder), "--epochs", "4", "--out", str(path)]) == 0
    return path


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs the command line, less its slow plot, and gives the status and the messages."""
    monkeypatch.setattr("asr_oracle.training.outputs.plot_history", lambda *_: None)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(each) for each in arguments])
        printed = capsys.readouterr()
        assert printed.out == ""
        return status, printed.err

    return run
