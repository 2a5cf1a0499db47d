"""A short array is scored at once, and must give what its blocks would."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.acoustic.quantization import quantize
from asr_oracle.errors import AsrOracleError
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recognizer import _MOST_SAMPLES_AT_ONCE as MOST_SAMPLES
from asr_oracle.recognizer import Recognizer


@pytest.fixture(scope="module")
def recognizer(random_model):
    model = quantize(random_model(words=("one", "two", "forty", "double", "hundred", "yes", "no")))
    return Recognizer(replace(model, decoder=DecoderSettings(prior_scale=0, word_penalty=-1)))


def streamed(recognizer, audio):
    stream = recognizer.stream(8000)
    stream.feed(audio)
    return stream.finish()


@given(st.integers(0, 8000), st.integers(0, 8000), st.booleans())
def test_a_short_clip_gives_the_streams_transcript(
    recognizer, babble, samples, start, length, in_floats
):
    audio = (samples if in_floats else babble)[start : start + length]
    assert recognizer.transcribe(audio, 8000) == streamed(recognizer, audio)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.resize(x, MOST_SAMPLES),
        lambda x: np.resize(x, MOST_SAMPLES + 1),
        lambda x: x[::-1],
        lambda x: x[:, None],
        lambda x: x.astype(">f4"),
        lambda x: x.astype(float),
    ],
)
def test_any_array_gives_the_streams_transcript(recognizer, samples, change):
    heard = recognizer.transcribe(change(samples), 8000)
    assert heard == streamed(recognizer, change(samples))
    assert heard.numbers
    assert {"yes", "no"} & set(heard.text.split())


@pytest.mark.parametrize("place", [0, 1, 127, 2607, 2608, -1])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e10])
def test_a_bad_sample_is_refused_wherever_it_lies(recognizer, samples, place, value):
    audio = samples[:3001].copy()
    audio[place] = value
    with pytest.raises(AsrOracleError, match=r"NaN or infinite|not audio"):
        recognizer.transcribe(audio, 8000)


def test_threads_do_not_share_a_clips_memory(recognizer, samples):
    clips = [samples[200 * n :] for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        heard = list(pool.map(lambda clip: recognizer.transcribe(clip, 8000), clips))
    assert heard == [streamed(recognizer, clip) for clip in clips]
