import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.audio import (
    ChunkReader,
    Mixer,
    Resampler,
    find_audio,
    open_audio,
    read_audio,
    resample,
)
from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError

NOISE = np.random.default_rng(0).normal(0, 0.1, (6000, 3)).astype(np.float32)
SOUND, OTHER, HISS = NOISE[:, 0], NOISE[:, 1], NOISE[:, 2] / 100
SILENCE = np.zeros_like(SOUND)
cuts = st.lists(st.integers(0, len(SOUND)), max_size=12).map(sorted)


def to_mono(samples, channel=None):
    with open_audio(samples, sample_rate=8000) as recording:
        return np.concatenate([np.empty(0, np.float32), *recording.mono_blocks(channel)])


@pytest.mark.parametrize(
    "channels",
    [
        (SOUND, SOUND),
        (SOUND, -SOUND),
        (SILENCE, SOUND),
        (SOUND, SILENCE + 0.25),
        (SILENCE, SOUND, SILENCE, -SOUND, SILENCE, SILENCE),
    ],
)
def test_silent_and_inverted_channels_leave_the_sound_as_it_is(tmp_path, channels):
    soundfile.write(path := tmp_path / "a.wav", np.stack(channels, axis=1), 8000, "FLOAT")
    assert np.array_equal(read_audio(path), SOUND)


def test_an_inverted_channel_is_found_under_hiss_and_a_shared_offset():
    late = np.where(np.arange(len(SOUND)) < 3000, 0, SOUND)
    mix = to_mono([late + HISS + 0.3, 0.3 - 0.9 * late + HISS[::-1]])
    assert np.allclose(mix[3072:], 0.95 * SOUND[3072:], atol=0.01)


def test_two_speakers_are_both_kept():
    assert np.allclose(to_mono([SOUND, OTHER]), (SOUND + OTHER) / 2)


def test_one_channel_can_be_taken_alone():
    assert np.array_equal(to_mono(NOISE, channel=1), OTHER)
    with pytest.raises(AsrOracleError, match="no channel 3; it has channels 0 to 2"):
        to_mono(NOISE, channel=3)


@given(cuts)
def test_the_mix_does_not_depend_on_the_chunks(cuts):
    turning = np.where(np.arange(len(SOUND)) < 1000, SOUND, -SOUND)
    frames, mixer = np.stack([SOUND, turning, HISS], axis=1), Mixer(3)
    pieces = [mixer.feed(chunk) for chunk in np.split(frames, cuts)]
    assert np.array_equal(np.concatenate([*pieces, mixer.finish()]), to_mono(frames))


@given(cuts, st.sampled_from([4000, 8000, 11025, 16000, 44100]))
def test_resampling_does_not_depend_on_the_chunks(cuts, rate):
    resampler = Resampler(rate, 8000)
    pieces = [resampler.feed(chunk) for chunk in np.split(SOUND, cuts)]
    assert np.array_equal(
        np.concatenate([*pieces, resampler.finish()]), resample(SOUND, rate, 8000)
    )


def test_resampling_keeps_time_and_removes_what_would_alias(sweep):
    whistle = 0.3 * np.sin(2 * np.pi * 6000 * np.arange(3 * 44100) / 44100)
    heard = resample(sweep(44100) + whistle, 44100, 8000)
    assert np.allclose(heard[100:-100], sweep(8000)[100:-100], atol=1e-3)


@pytest.mark.parametrize(
    "samples",
    [
        np.array([0, 0.5, -1]),
        np.array([0, 0.5, -1], np.float16),
        np.array([0, 16384, -32768], np.int16),
        np.array([0, 2**30, -(2**31)], np.int32),
        np.array([128, 192, 0], np.uint8),
        [0, 16384, -32768],
        [[0, 0.5, -1]],
        [[0], [0.5], [-1]],
        [[0, 0.5, -1], [0, 0.5, -1]],
    ],
)
def test_arrays_of_any_type_and_layout_come_to_full_scale_1(samples):
    mono = to_mono(samples)
    assert mono.dtype == np.float32
    assert mono.tolist() == [0, 0.5, -1]


@pytest.mark.parametrize("shape", [(0,), (0, 2), (2, 0)])
def test_an_empty_array_is_an_empty_clip(shape):
    assert to_mono(np.zeros(shape)).shape == (0,)


def test_a_short_chunk_of_a_stream_keeps_the_streams_channels():
    chunks = ChunkReader()
    chunks.feed(np.zeros((2, 100)))
    assert chunks.frames(np.zeros((2, 1))).shape == (1, 2)
    assert chunks.frames([[1.0, 1.0], [0.0, 0.0]]).tolist() == [[1, 0], [1, 0]]
    with pytest.raises(UsageError, match="do not have 2 channels"):
        chunks.feed(np.zeros((100, 3)))


@pytest.mark.parametrize(
    "samples", [None, ["a"], [[1], [1, 2]], [1j], np.zeros((2, 2, 2)), np.zeros((300, 300))]
)
def test_what_is_not_an_array_of_samples_is_a_wrong_call(samples):
    with pytest.raises(UsageError):
        to_mono(samples)


def test_a_folder_gives_what_is_named_or_starts_like_audio(write, tmp_path):
    (tmp_path / "calls").mkdir()
    (tmp_path / ".trash").mkdir()
    (tmp_path / "calls" / "loop").symlink_to(tmp_path)
    for name in ("b.WAV", "calls/no-extension", "._b.wav", ".d.wav", ".trash/c.wav"):
        write("WAV PCM_16", name=name, seconds=0.01)
    for name in ("a-damaged.mp3", "notes.txt", "samples.raw"):
        (tmp_path / name).write_text("text")
    for name in ("memo.VOX", "memo.g726-32", "memo.s16le"):
        (tmp_path / name).write_text("text")
    with pytest.warns(AsrOracleWarning) as caught:
        found = [path.relative_to(tmp_path).as_posix() for path in find_audio(tmp_path)]
    assert found == ["a-damaged.mp3", "b.WAV", "calls/no-extension"]
    named = [str(each.message).split(": left out")[0] for each in caught]
    left_out = (".d.wav", "memo.VOX", "memo.g726-32", "memo.s16le", "samples.raw")
    assert named == [str(tmp_path / name) for name in left_out]
    with pytest.warns(AsrOracleWarning):
        assert tmp_path / "samples.raw" in find_audio(tmp_path, raw=True)


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_signed_samples_in_an_unsigned_array_are_refused_by_their_type(bits):
    signed = (np.sin(np.arange(800) / 5) * 2 ** (bits - 3)).astype(f"int{bits}")
    unsigned = signed.view(f"uint{bits}")
    with pytest.raises(UsageError, match=f"view it as int{bits}"):
        to_mono(unsigned)
    assert to_mono(unsigned ^ 2 ** (bits - 1)) == pytest.approx(signed / 2 ** (bits - 1), abs=1e-6)
