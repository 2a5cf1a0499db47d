"""The two sides of a call are decoded apart, and ordinary stereo is mixed."""

import io
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import asr_oracle
from asr_oracle.audio import choose_channel, open_audio, resample
from asr_oracle.audio.sides import ChannelComparison

EXAMPLE = Path(asr_oracle.__file__).with_name("example.wav")
ANN = soundfile.read(EXAMPLE, dtype="float32")[0]
BOB = np.roll(ANN, len(ANN) // 2)  # the same groups of digits, the other way round
QUIET = np.zeros_like(ANN)


def hiss(seed, level):
    return np.random.default_rng(seed).normal(0, level * ANN.std(), len(ANN))


def in_a_room(seed):
    response = np.random.default_rng(seed).normal(0, 0.06, 3000) * np.logspace(0, -3, 3000)
    response[seed] += 1
    return np.convolve(ANN, response)[: len(ANN)]


def chosen(channels, rate=8000):
    samples = np.column_stack([resample(each, 8000, rate) for each in channels])
    with open_audio(samples, sample_rate=rate) as recording:
        return choose_channel(recording, None)


CALLS = {
    "at once": (ANN, BOB),
    "one far quieter": (ANN, BOB / 30),
    "in turn": (np.r_[ANN, QUIET], np.r_[QUIET, BOB]),
    "with crosstalk": (np.r_[ANN, BOB / 20], np.r_[ANN / 20, BOB]),
    "on noisy lines": (ANN + hiss(0, 0.1), BOB + hiss(1, 0.1)),
    "after one prompt to both": (np.r_[ANN, ANN, QUIET], np.r_[ANN, QUIET, BOB]),
    "one late and brief": (np.tile(ANN, 40), np.r_[np.tile(hiss(0, 0.01), 39), BOB]),
    "beside an idle line": (QUIET, ANN, BOB),
}
STEREO = {
    "the same": (ANN, ANN),
    "inverted": (ANN, -ANN),
    "panned": (ANN / 10, ANN),
    "one silent": (QUIET, ANN),
    "one hisses": (ANN, hiss(0, 0.3)),
    "each with its own hiss": (ANN + hiss(0, 0.5), ANN + hiss(1, 0.5)),
    "delayed": (ANN, np.roll(ANN, 333)),
    "in a room": (in_a_room(1), in_a_room(9)),
    "two people before it": (np.r_[ANN, BOB / 2], np.r_[ANN / 2, BOB]),
    "silence": (QUIET, QUIET),
    "a moment": (ANN[9000:9100], BOB[9000:9100]),
}


@pytest.mark.parametrize("channels", CALLS.values(), ids=CALLS)
def test_different_speech_is_decoded_apart(channels):
    assert chosen(channels) == "each"


@pytest.mark.parametrize("channels", STEREO.values(), ids=STEREO)
def test_ordinary_stereo_is_mixed(channels):
    assert chosen(channels) == "mix"


@pytest.mark.parametrize("rate", [4000, 11025, 44100])
def test_the_rate_does_not_matter(rate):
    assert (chosen((ANN, BOB), rate), chosen(STEREO["in a room"], rate)) == ("each", "mix")


@settings(max_examples=10)
@given(st.lists(st.integers(0, 2 * len(ANN)), max_size=6).map(sorted))
def test_the_comparison_does_not_depend_on_the_blocks(cuts):
    for channels, differ in ((CALLS["in turn"], True), (STEREO["two people before it"], False)):
        comparison = ChannelComparison(8000, 2)
        for block in np.split(np.column_stack(channels), cuts):
            comparison.feed(block)
        assert comparison.differ() == differ


@pytest.mark.parametrize("times", [1, 9])
def test_a_call_gives_what_each_gives_from_a_file_or_a_pipe_or_an_array(tmp_path, times):
    model = asr_oracle.load_model("default")
    samples = np.tile(np.column_stack([ANN, BOB]), (times, 1))
    soundfile.write(path := tmp_path / "call.wav", samples, 8000, "FLOAT")
    apart = model.transcribe(path, channel="each")
    assert "".join(each.digits for each in apart.numbers if each.channel == 0) == times * "0415592"
    pipe = io.BufferedReader(io.BytesIO(path.read_bytes()))
    assert model.transcribe(path) == model.transcribe(pipe) == apart
    assert model.transcribe(samples, 8000) == apart
    assert model.transcribe(path, channel="mix") != apart


@pytest.mark.parametrize("name", [*STEREO, "at once", "in turn"])
def test_a_stream_gives_each_word_once_as_it_goes(name):
    samples = np.pad(np.column_stack((STEREO | CALLS)[name]), ((0, 16000), (0, 0)))
    stream = asr_oracle.load_model("default").stream(8000)
    chunks = np.split(samples, range(800, len(samples), 800))
    words = [word.word for chunk in chunks for word in stream.feed(chunk)]
    assert sorted(words) == sorted(stream.finish().text.split())
