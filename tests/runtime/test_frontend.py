from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle._native import lib
from asr_oracle.acoustic import frontend_tables
from asr_oracle.features import Frontend, compute_features

BANDS = {"n_fft": 128, "hop_length": 80, "n_mels": 20, "center": False}


def levels_of(bands):
    """The loudest energy so far, fading by 10 dB a second. bands: (20, frames)."""
    frame = np.arange(bands.shape[1])
    age = frame[:, None] - frame
    faded = np.where(age >= 0, bands.sum(axis=0) * 10 ** (-age / 100), 0)
    return np.maximum(faded.max(axis=1), 1e-6)


def assert_features_match(features, cepstra, deltas, levels):
    cepstra[0] -= np.sqrt(20) * np.log(levels)
    np.testing.assert_allclose(features, np.vstack([cepstra, deltas]).T, atol=3e-4, rtol=0)


@pytest.fixture(params=[1.0, 1e-4], ids=["loud", "faint"])
def clip(request, samples):
    """With digital silence in it, which reaches the floor."""
    return request.param * np.concatenate([samples, np.zeros(900, np.float32), samples[400:3000]])


def test_the_features_match_librosas(clip):
    librosa = pytest.importorskip("librosa")
    emphasized = np.convolve(clip, [1, -0.97])[:-1]
    bands = librosa.feature.melspectrogram(
        y=emphasized, sr=8000, fmin=100, fmax=3800, htk=True, norm=None, **BANDS
    )
    levels = levels_of(bands)
    cepstra = librosa.feature.mfcc(S=np.log(bands + 1e-6 * levels), n_mfcc=13)
    deltas = librosa.feature.delta(cepstra, width=5, mode="nearest")
    assert_features_match(compute_features(clip), cepstra, deltas, levels)


def test_the_features_match_torchaudios(clip):
    torch, torchaudio = pytest.importorskip("torch"), pytest.importorskip("torchaudio")
    spectrogram = torchaudio.transforms.MelSpectrogram(8000, f_min=100, f_max=3800, **BANDS)
    bands = spectrogram(torchaudio.functional.preemphasis(torch.from_numpy(clip), 0.97)).numpy()
    levels = levels_of(bands)
    dct = torchaudio.functional.create_dct(13, 20, "ortho").numpy()
    cepstra = dct.T @ np.log(bands + 1e-6 * levels)
    deltas = torchaudio.functional.compute_deltas(torch.from_numpy(cepstra), 5).numpy()
    assert_features_match(compute_features(clip), cepstra, deltas, levels)


@given(st.lists(st.integers(0, 3000), max_size=20), st.integers(0, 3000), st.booleans())
def test_neither_cuts_nor_kernels_change_a_bit(samples, cuts, length, portable):
    frontend = Frontend(lib.ASR_PORTABLE) if portable else Frontend()
    parts = [frontend.feed(chunk) for chunk in np.split(samples[:length], sorted(cuts))]
    features = np.concatenate([*parts, frontend.finish()])
    assert len(features) == max((length - 48) // 80, 0)
    np.testing.assert_array_equal(features, compute_features(samples[:length]))


@pytest.mark.parametrize("frames", [1, 2, 3, 4])
def test_the_deltas_of_a_short_clip_repeat_its_end_frames(samples, frames):
    features = compute_features(samples[300:][: 48 + 80 * frames])
    padded = np.pad(features[:, 1:13], ((2, 2), (0, 0)), mode="edge")
    slopes = (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
    np.testing.assert_allclose(features[:, 14:], slopes, atol=1e-5)


def test_a_frame_waits_for_two_more_and_no_longer(samples):
    assert len(Frontend().feed(samples[: 128 + 2 * 80 - 1])) == 0
    assert len(Frontend().feed(samples[: 128 + 2 * 80])) == 1


def test_gain_changes_nothing(samples):
    np.testing.assert_allclose(compute_features(samples * 50), compute_features(samples), atol=1e-3)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 3e38])
def test_a_sample_that_is_no_sound_counts_as_silence(samples, bad):
    damaged, muted = samples.copy(), samples.copy()
    damaged[::501], muted[::501] = bad, 0
    np.testing.assert_array_equal(compute_features(damaged), compute_features(muted))


def test_the_loudest_samples_give_finite_features():
    assert np.isfinite(compute_features(np.tile([4e9, 4e9, -4e9, -4e9], 500))).all()


def test_the_constant_tables_are_what_their_script_writes():
    header = Path(__file__).parents[2] / "decoders" / "frontend_tables.h"
    assert header.read_text() == frontend_tables.frontend_tables()
