import numpy as np
import pytest
from scipy.signal import butter, lfilter

from asr_oracle.errors import AsrOracleError
from asr_oracle.features import compute_features
from asr_oracle.training.augment.sampled import sample_pool


def hum_and_hiss(seed):
    """Loud low noise and quiet high noise take turns, every 0.3 s."""
    random = np.random.default_rng(seed)
    hum = 0.3 * lfilter(*butter(2, 600, fs=8000), random.normal(size=24000))
    hiss = 0.01 * lfilter(*butter(2, 2000, "highpass", fs=8000), random.normal(size=24000))
    floor = random.normal(0, 0.002, 24000)
    return (floor + np.where(np.arange(24000) // 2400 % 2, hum, hiss)).astype(np.float32)


REAL = [hum_and_hiss(seed) for seed in range(6)]


def test_samples_have_the_sounds_of_the_pool_and_their_durations():
    real, sampled = (
        np.concatenate([compute_features(clip) for clip in clips])
        for clips in (REAL, sample_pool(REAL, 30))
    )
    threshold = real[:, 0].mean()
    real_hums, sampled_hums = real[:, 0] > threshold, sampled[:, 0] > threshold
    assert sampled_hums.mean() == pytest.approx(real_hums.mean(), abs=0.12)
    assert np.diff(sampled_hums).mean() == pytest.approx(np.diff(real_hums).mean(), rel=0.4)
    apart = np.linalg.norm(real[real_hums].mean(0) - real[~real_hums].mean(0))
    for ours, theirs in [(sampled_hums, real_hums), (~sampled_hums, ~real_hums)]:
        assert np.linalg.norm(sampled[ours].mean(0) - real[theirs].mean(0)) < 0.15 * apart


def test_the_seed_decides_the_samples():
    first, again, other = (np.stack(list(sample_pool(REAL[:1], 4, seed))) for seed in (1, 1, 2))
    assert first.size >= 4 * 8000
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_digital_silence_gives_silence():
    (sampled,) = sample_pool([np.zeros(40000, np.float32), np.zeros(5, np.float32)], 1)
    assert np.abs(sampled).max() < 1e-4


@pytest.mark.parametrize("clips", [[], [REAL[0][:4000]]])
def test_too_little_audio_is_refused(clips):
    with pytest.raises(AsrOracleError, match="at least two seconds"):
        list(sample_pool(clips, 10))
