import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle._native import ffi, lib
from asr_oracle.audio import resample
from asr_oracle.features import PROCESSOR, compute_features


def tone(hz, rate):
    return np.sin(2 * np.pi * hz * np.arange(rate // 10) / rate + 1)


@pytest.mark.parametrize("hz", [0, 100, 1000, 3000, 3500])
def test_the_speech_band_keeps_its_level_and_its_time(hz):
    heard = resample(tone(hz, 16000), 16000, 8000)
    np.testing.assert_allclose(heard[20:-20], tone(hz, 8000)[20:-20], atol=5e-4)


def test_what_would_alias_into_the_speech_band_is_70_db_down():
    for hz in range(4500, 8000, 37):
        assert np.abs(resample(tone(hz, 16000), 16000, 8000)[20:-20]).max() < 10 ** (-70 / 20)


def test_the_features_are_close_to_those_after_soxr(samples):
    ours = compute_features(resample(samples, 16000, 8000))
    theirs = compute_features(soxr.resample(samples, 16000, 8000))
    assert np.all((ours - theirs).std(axis=0) < 0.03 * theirs.std(axis=0))


@given(st.lists(st.integers(0, 3000), max_size=20), st.integers(0, 3000), st.booleans())
def test_neither_cuts_nor_kernels_change_a_bit(samples, cuts, length, portable):
    decimator, room, made = ffi.new("asr_decimator *"), ffi.new("float[1500]"), 0
    lib.asr_decimator_init(decimator, lib.ASR_PORTABLE if portable else PROCESSOR)
    for chunk in np.split(samples[:length], sorted(cuts)):
        floats = ffi.from_buffer("float[]", chunk)
        more = lib.asr_decimator_feed(decimator, floats, len(chunk), room + made)
        assert more <= (len(chunk) + 1) // 2
        made += more
    made += lib.asr_decimator_finish(decimator, room + made)
    assert made == (length + 1) // 2
    np.testing.assert_array_equal(ffi.unpack(room, made), resample(samples[:length], 16000, 8000))
