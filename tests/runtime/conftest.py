import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.audio import resample
from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.features import FEATURES, compute_features
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer, Network
from asr_oracle.model.settings import DecoderSettings

# (outputs, or None for depthwise; offsets; activation; any skip). Widths need padding.
LAYERS = [
    (37, (-2, 0, 1), "relu"),
    (None, (-9, -3, 0, 2), "linear"),
    (37, (0,), "sigmoid", 2),
    (51, (-1, 0), "relu"),
]


@pytest.fixture(scope="session")
def babble():
    """Two seconds of tones and noise that swell and fade, as 16-bit samples."""
    random, time = np.random.default_rng(0), np.arange(800) / 8000
    pieces = [
        np.hanning(800)
        * random.uniform(0.02, 0.3)
        * (np.sin(2 * np.pi * random.uniform(150, 3500) * time) + random.normal(0, 0.2, 800))
        for _ in range(20)
    ]
    return np.rint(32768 * np.concatenate(pieces) + random.normal(0, 20, 16000)).astype("<i2")


@pytest.fixture(scope="session")
def samples(babble):
    return babble / np.float32(32768)


@pytest.fixture(scope="session")
def random_model(samples):
    """Makes untrained float models, with so low a penalty that they hear words in anything."""
    features = compute_features(samples)

    def make(layers=LAYERS, step=2, output="softmax", words=DIGIT_NAMES, seed=0, cues=0):
        random = np.random.default_rng(seed)
        phones = {"sil": 1, **{f"p{index}": 2 for index in range(len(words))}}
        lexicon = Lexicon(phones, {word: ((f"p{index}",),) for index, word in enumerate(words)})
        made, inputs = [], FEATURES
        top = (len(lexicon.units) + cues, (0,), "linear")
        for outputs, offsets, activation, *skip in [*layers, top]:
            shape = (outputs, len(offsets), inputs) if outputs else (inputs, len(offsets))
            weights = random.normal(0, 2 / np.sqrt(np.prod(shape[1:])), shape).astype(np.float32)
            inputs = len(weights)
            biases = np.float32(random.normal(0, 0.1, inputs))
            made.append(Layer(weights, biases, offsets, activation, None, *skip))
        network = Network(tuple(made), features.mean(0), 1 / features.std(0), output, step, cues)
        made[-1].biases[:] -= network.logits(features).mean(axis=0)  # so that no unit always wins
        log_priors = np.log(random.dirichlet(np.full(inputs - cues, 9))).astype(np.float32)
        return Model(network, log_priors, lexicon, DecoderSettings(0.7, word_penalty=0))

    return make


@pytest.fixture(scope="session")
def two_numbers():
    """The example's 0415592, a silence, and the same again: 16-bit samples at 16 kHz."""
    said, rate = soundfile.read(Path(asr_oracle.__file__).with_name("example.wav"))
    both = resample(np.concatenate([said, np.zeros(3 * rate), said]), rate, 16000)
    return np.rint(32767 * both[: len(both) // 16 * 16]).astype("<i2")  # whole milliseconds


@pytest.fixture(scope="session")
def dialling(tmp_path_factory):
    """A grammar for that example, with a value that C or a page could mistake for code."""
    path = tmp_path_factory.mktemp("grammar") / "dial.jsgf"
    path.write_text(
        "#JSGF V1.0; grammar dial; public <hangUp> = nine nine;\n"
        'public <dial> = (zero | oh) {lead=<b>é"??/%s*/asr_x} (four one) {area} <digits> {rest};',
        "utf-8",
    )
    return path


@pytest.fixture(scope="session")
def run():
    """Runs a system program, which must succeed, and returns its output. Skips without it."""

    def run_program(*command, stdin=b"", needs=()):
        for program in (command[0], *needs):
            if not shutil.which(program):
                pytest.skip(f"needs {program}")
        done = subprocess.run(
            list(map(str, command)), input=stdin, capture_output=True, timeout=300
        )
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    return run_program
