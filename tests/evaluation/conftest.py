"""A language of tones and models that know it, so that every expected count can be written down."""

import json

import numpy as np
import pytest
import soundfile

from asr_oracle.cli import main
from asr_oracle.features import FEATURES, compute_features
from asr_oracle.model.file import write_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer, Network
from asr_oracle.model.settings import DecoderSettings

HERTZ = {"one": 400, "two": 800, "four": 1300, "zero": 1900, "oh": 2600, "forty": 3400}


def sound(word, seconds):
    time = np.arange(int(8000 * seconds)) / 8000
    hiss = np.random.default_rng(0).normal(0, 0.01, len(time))
    return (hiss + 0.3 * np.sin(2 * np.pi * HERTZ.get(word, 0) * time)).astype(np.float32)


def speak(text):
    parts = [part for word in text.split() for part in (sound(word, 0.3), sound("sil", 0.2))]
    return np.concatenate([sound("sil", 0.2), *parts])


def tone_model(words):
    """Each word scores by how near a frame's spectral shape is to that of its tone."""
    phones = ["sil", *words]
    shapes = np.stack([compute_features(sound(name, 1))[10:-10].mean(axis=0) for name in phones])
    shapes[:, [0, *range(13, FEATURES)]] = 0
    sharpness = 20 / np.square(shapes[1:] - shapes[0]).sum(axis=1).min()
    weights, biases = 2 * sharpness * shapes[:, None], -sharpness * np.square(shapes).sum(axis=1)
    layer = Layer(weights, biases, (0,), "linear")
    network = Network((layer,), np.zeros(FEATURES), np.ones(FEATURES))
    lexicon = Lexicon(dict.fromkeys(phones, 1), {word: ((word,),) for word in words})
    return Model(
        network, np.zeros(len(phones)), lexicon, DecoderSettings(word_penalty=60, beam=1e4)
    )


@pytest.fixture
def write_set(tmp_path, monkeypatch):
    """Writes a manifest of (spoken, transcript, speaker), where the models good and poor lie."""
    monkeypatch.chdir(tmp_path)
    write_model(tone_model(list(HERTZ)), tmp_path / "good")
    write_model(tone_model(["one", "four"]), tmp_path / "poor")

    def write(name, *rows):
        lines = []
        for at, (spoken, text, speaker) in enumerate(rows):
            soundfile.write(path := f"{name}-{at}.wav", speak(spoken), 8000)
            lines.append(json.dumps({"audio_filepath": path, "text": text, "speaker": speaker}))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
        return f"{name}.jsonl"

    return write


@pytest.fixture
def run_eval(capsys):
    def run(*arguments):
        models = [] if "--model" in arguments else ["--model", "good"]
        status = main(["eval", *arguments, *models, "--format", "json"])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return run
