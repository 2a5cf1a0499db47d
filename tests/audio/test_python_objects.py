"""Audio in memory, streams and threads, with the bundled model and its example."""

import array
import ctypes
import io
import multiprocessing
import pickle
import subprocess
import sys
from pathlib import Path

import cffi
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import asr_oracle
from asr_oracle import AsrOracleWarning, UsageError
from asr_oracle.audio import ChunkReader

pytestmark = pytest.mark.filterwarnings("error::asr_oracle.AsrOracleWarning")

EXAMPLE, DIGITS = Path(asr_oracle.__file__).with_name("example.wav"), "0415592"
SPEECH, RATE = soundfile.read(EXAMPLE, dtype="int16")
SUBTYPES = {"s16": "PCM_16", "s32": "PCM_32", "f32": "FLOAT", "ulaw": "ULAW", "alaw": "ALAW"}


@pytest.fixture(scope="module")
def model():
    return asr_oracle.load_model()


def encoded(container, subtype=None):
    soundfile.write(file := io.BytesIO(), SPEECH / 32768, RATE, subtype, format=container)
    return file.getvalue()


def streamed(model, chunks, **options):
    stream = model.stream(RATE, **options)
    for chunk in chunks:
        stream.feed(chunk)
    return stream.finish()


def tensor(samples):
    torch = pytest.importorskip("torch")
    return torch.tensor(samples[None] / 32768, dtype=torch.float64, requires_grad=True)


HOLDERS = {
    "bytes": lambda x: x.tobytes(),
    "bytearray": lambda x: bytearray(x.tobytes()),
    "view of bytes": lambda x: memoryview(x.tobytes()),
    "view of samples": memoryview,
    "view cast to bytes": lambda x: memoryview(x).cast("B"),
    "strided view": lambda x: memoryview(np.repeat(x, 2))[::2],
    "cffi buffer": lambda x: (ffi := cffi.FFI()).buffer(ffi.from_buffer(x)),
    "ctypes bytes": lambda x: ctypes.create_string_buffer(x.tobytes(), x.nbytes),
    "ctypes shorts": lambda x: (ctypes.c_int16 * len(x))(*x),
    "array of shorts": lambda x: array.array("h", x),
    "array of floats": lambda x: array.array("f", x / 32768),
    "big-endian": lambda x: x.astype(">i2"),
    "big-endian floats": lambda x: (x / 32768).astype(">f4"),
    "unsigned": lambda x: (x.astype(int) + 32768).astype(np.uint16),
    "16 bits in 32": lambda x: x.astype(np.int32),
    "32 bits": lambda x: x.astype(np.int32) << 16,
    "list of 32 bits": lambda x: (x.astype(int) << 16).tolist(),
    "tensor": tensor,
}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_any_holder_of_samples_gives_the_same_transcript(model, holder):
    expected = model.transcribe(SPEECH, RATE)
    assert expected.digits == DIGITS
    assert model.transcribe(holder(SPEECH), RATE) == expected
    assert streamed(model, map(holder, np.array_split(SPEECH, 7))) == expected


@pytest.mark.parametrize("gain", [1, 16, 256, 4096])
def test_quiet_32_bit_samples_in_short_chunks_give_what_the_whole_does(model, gain):
    samples = SPEECH.astype(np.int32) * gain
    heard = streamed(model, np.split(samples, range(160, len(samples), 160)))
    assert heard == model.transcribe(samples, RATE)
    assert heard.digits == DIGITS


@given(st.lists(st.integers(-(2**31), 2**31 - 1) | st.integers(-2, 2)), st.integers(1, 5))
def test_the_scale_of_integers_does_not_depend_on_the_cuts(samples, size):
    chunks = ChunkReader()
    pieces = [chunks.feed(samples[at : at + size]) for at in range(0, len(samples), size)]
    assert np.array_equal(np.concatenate([np.empty((0, 1)), *pieces]), ChunkReader().feed(samples))


@pytest.mark.parametrize(
    ("codec", "data", "values"),
    [
        ("ulaw", b"\x00\x7f\x80\xfe", [-32124, 0, 32124, 8]),
        ("alaw", b"\x2a\x55\xaa\xd5", [-32256, -8, 32256, 8]),
    ],
)
def test_telephone_bytes_have_the_values_of_g711(codec, data, values):
    assert (32768 * ChunkReader(codec).feed(data)[:, 0]).tolist() == values


@pytest.mark.parametrize("holder", [bytes, bytearray, memoryview, io.BytesIO])
@pytest.mark.parametrize("data", [SPEECH.tobytes(), b""], ids=["speech", "nothing"])
def test_bytes_with_no_header_and_no_rate_are_a_wrong_call(model, holder, data):
    with pytest.raises(UsageError, match="need their rate"):
        model.transcribe(holder(data))


def test_the_rate_of_samples_outweighs_that_for_raw_files(model):
    assert model.transcribe(SPEECH.tobytes(), RATE, raw_rate=48000).digits == DIGITS


def test_32_bit_samples_that_start_with_faint_noise_are_heard(model):
    samples = np.r_[1, -1, SPEECH.astype(np.int32) << 16].astype(np.int32)
    assert streamed(model, np.array_split(samples, 50)).digits == DIGITS


@pytest.mark.parametrize("codec", SUBTYPES)
def test_raw_bytes_of_any_codec_may_be_cut_anywhere(model, codec):
    data = encoded("RAW", SUBTYPES[codec])
    heard = streamed(
        model, (data[at : at + 333] for at in range(0, len(data), 333)), raw_codec=codec
    )
    assert heard.digits == DIGITS
    assert heard == model.transcribe(data, RATE, raw_codec=codec)


def test_an_unknown_raw_codec_is_refused(model):
    with pytest.raises(UsageError, match="one of s16, s32"):
        model.stream(RATE, raw_codec="opus")


@pytest.mark.parametrize("container", ["WAV", "FLAC", "OGG", "MP3", "AIFF", "AU"])
@pytest.mark.parametrize("holder", [bytes, memoryview, io.BytesIO])
def test_a_file_in_memory_is_read_as_on_disk(model, tmp_path, container, holder):
    (path := tmp_path / "a").write_bytes(data := encoded(container))
    assert model.transcribe(holder(data)) == model.transcribe(path)
    assert model.align(holder(data), DIGITS).digits == DIGITS


def test_an_array_of_bytes_is_a_file_if_it_starts_like_one_and_else_8_bit_samples(model):
    assert model.transcribe(np.frombuffer(encoded("WAV"), np.uint8)).digits == DIGITS
    samples = np.frombuffer(encoded("RAW", "PCM_U8"), np.uint8)
    assert model.transcribe(samples, RATE) == model.transcribe(encoded("WAV", "PCM_U8"))


@pytest.mark.parametrize("kind", ["uint8", "int8"])
@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT", "ULAW"])
def test_the_bytes_of_another_coding_are_not_taken_for_8_bit_samples(model, kind, subtype):
    with pytest.raises(UsageError, match=f"this {kind} array"):
        model.transcribe(np.frombuffer(encoded("RAW", subtype), kind), RATE)


def test_an_array_of_bytes_is_read_in_the_coding_that_is_named(model):
    assert model.transcribe(SPEECH.view("uint8"), RATE, raw_codec="s16").digits == DIGITS
    with pytest.raises(UsageError, match="uint8"):
        streamed(model, np.array_split(SPEECH.view("uint8"), 190))


def test_a_threshold_holds_when_the_stream_expects_something_else(model):
    def results(**changes):
        stream = model.stream(RATE, events=True, min_confidence=1.0)
        stream.expect(length=7, **changes)
        stream.feed(SPEECH)
        stream.finish()
        return [each.result.digits for each in stream.take_events() if each.result]

    assert (results(), results(min_confidence=0)) == ([], [DIGITS])


def test_options_beside_what_is_prepared_are_refused_and_not_dropped(model):
    prepared = model.prepare(length=7, events=True)
    with pytest.raises(UsageError, match="to prepare"):
        model.stream(RATE, prepared=prepared, min_confidence=0.9)
    with pytest.raises(UsageError, match="give min_confidence to prepare"):
        model.stream(RATE, events=True).expect(prepared=prepared, min_confidence=0.9)


def test_a_stream_warns_when_it_is_fed_a_file(model):
    with pytest.warns(AsrOracleWarning, match="start a FLAC file"):
        streamed(model, [encoded("FLAC")[:5], encoded("FLAC")[5:]])


def test_a_stream_with_no_rate_warns_and_takes_8_khz(model):
    with pytest.warns(AsrOracleWarning, match="no sample rate was given"):
        stream = model.stream()
    stream.feed(SPEECH)
    assert stream.finish().digits == DIGITS


def test_a_recognizer_can_be_sent_to_other_processes(model):
    expected = model.transcribe(SPEECH, RATE)
    assert pickle.loads(pickle.dumps(model)).transcribe(SPEECH, RATE) == expected
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(model.transcribe, [EXAMPLE]) == [expected]


RACE = """
import contextlib, sys, numpy as np, asr_oracle
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
model, noise = asr_oracle.load_model(), np.random.default_rng(0).normal(0, 0.1, 16000)
def feed(stream):
    with contextlib.suppress(asr_oracle.UsageError):
        for _ in range(20):
            stream.feed(noise)
def finish(stream):
    stream.feed(noise), stream.take_phrases(), stream.finish()
with ThreadPoolExecutor(3) as pool:
    for rate in (8000, 16000, 44100) * 5:
        stream = model.stream(rate)
        for job in [pool.submit(each, stream) for each in (feed, feed, finish)]:
            job.result()
"""


def test_threads_that_feed_and_finish_one_stream_do_not_crash():
    assert subprocess.run([sys.executable, "-c", RACE]).returncode == 0
