"""The Python interface, from audio."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import asr_oracle
from asr_oracle import AsrOracleError, UsageError
from asr_oracle.model.file import write_model

CALL = "_ * forty two _ * four oh two _ _ _ _ _ _ _ double five _"


def test_a_saved_model_transcribes_a_file(tones, tmp_path):
    write_model(tones.model, tmp_path / "tones.safetensors")
    soundfile.write(tmp_path / "call.flac", tones.audio(CALL, 44100), 44100)
    heard = asr_oracle.load_model(tmp_path / "tones.safetensors").transcribe(tmp_path / "call.flac")
    assert [number.digits for number in heard.numbers] == ["42", "402", "55"]
    starts = [word.start for word in heard.words]
    assert starts == pytest.approx([0.5, 0.7, 1.4, 1.6, 1.8, 3.4, 3.6], abs=0.041)


def test_floats_integers_and_lists_give_the_same_digits(tones):
    audio = tones.audio("_ one two _", 16000)
    for samples in (audio, audio.astype(float), (audio * 32767).astype(np.int16), audio.tolist()):
        assert tones.recognizer.transcribe(samples, sample_rate=16000).digits == "12"


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 35_000), max_size=12).map(sorted),
    st.sampled_from([8000, 11025]),
    st.sampled_from([{}, {"length": 7}, {"length": 2, "find": True}, {"nbest": 3, "pause": 0.2}]),
)
def test_a_stream_gives_the_whole_file_s_result_however_it_is_cut(tones, cuts, rate, options):
    audio = tones.audio(CALL, rate)
    stream = tones.recognizer.stream(sample_rate=rate, **options)
    early = tuple(word for chunk in np.split(audio, cuts) for word in stream.feed(chunk))
    whole = tones.recognizer.transcribe(audio, rate, **options)
    assert stream.finish() == whole
    assert early == whole.words[: len(early)]
    assert "".join(phrase.digits for phrase in stream.take_phrases()) == whole.digits != ""


def test_bytes_may_be_cut_within_a_sample(tones):
    data = (tones.audio("_ one two _") * 32767).astype("<i2").tobytes()
    stream = tones.recognizer.stream(8000)
    for at in range(0, len(data), 333):
        stream.feed(data[at : at + 333])
    assert stream.finish().digits == "12"
    with pytest.raises(UsageError, match="finished"):
        stream.feed(data)


def test_words_and_numbers_come_out_soon_after_they_end(tones):
    audio = tones.audio("_ one two three four _ _ _ _ _ _ _ _ _ _")
    stream = tones.recognizer.stream(8000)
    delays, ended = [], []
    for end in range(160, len(audio), 160):
        delays += [end / 8000 - word.end for word in stream.feed(audio[end - 160 : end])]
        ended += [(phrase.digits, end / 8000) for phrase in stream.take_phrases()]
    assert len(delays) == 4
    assert np.median(delays) < 0.4
    assert ended == [("1234", pytest.approx(2.25, abs=0.15))]


def test_a_stream_that_keeps_nothing_does_not_grow(tones):
    audio = np.tile(tones.audio("one two three four five six *"), 10)
    stream = tones.recognizer.stream(8000, keep=False)
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(12):
            stream.feed(audio)
            assert len(stream.take_phrases()) in (9, 10, 11)
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[-1] - sizes[3] < 30_000  # keeping them takes about 100,000


def test_each_channel_is_heard_by_itself(tones):
    left, right = (
        tones.audio("_ one _ _ _ _ _ _ _ two _"),
        tones.audio("_ _ _ _ nine six _ _ _ _ _"),
    )
    stereo = np.column_stack([left, right])
    heard = tones.recognizer.transcribe(stereo, 8000, channel="each", nbest=4)
    assert [(each.digits, each.channel) for each in heard.numbers] == [
        ("1", 0),
        ("96", 1),
        ("2", 0),
    ]
    assert [word.channel for word in heard.words] == [0, 1, 1, 0]
    assert len({each.digits for each in heard.alternatives}) == 4
    assert heard.alternatives[0].digits == heard.digits == "1962"
    assert tones.recognizer.transcribe(stereo, 8000, channel=1).numbers == heard.numbers[1:2]


@pytest.mark.parametrize("samples", [0, 1, 40, 200])
@pytest.mark.parametrize("options", [{}, {"length": 4}, {"nbest": 3}])
def test_a_clip_of_almost_nothing_is_heard_as_nothing(tones, samples, options):
    assert tones.recognizer.transcribe(tones.audio("_")[:samples], 8000, **options).digits == ""


@pytest.mark.parametrize("bad", [np.nan, np.inf, 3e38])
def test_samples_that_are_no_numbers_are_refused(tones, bad):
    with pytest.raises(AsrOracleError, match=r"NaN or infinite|not audio"):
        tones.recognizer.transcribe(np.full(800, bad, np.float32), 8000)


def test_no_word_ends_after_the_audio(tones):
    audio = tones.audio("_ one")
    for size in range(len(audio) - 160, len(audio), 9):
        assert tones.recognizer.transcribe(audio[:size], 8000).words[-1].end <= size / 8000


def test_threads_may_share_a_recognizer(tones):
    clips = [tones.audio(f"_ {word} one _") for word in ("two", "six", "nine")] * 10
    with ThreadPoolExecutor(4) as pool:
        heard = pool.map(lambda clip: tones.recognizer.transcribe(clip, 8000).digits, clips)
    assert list(heard) == ["21", "61", "91"] * 10


@pytest.mark.parametrize("text", ["Four, OH two.", "402", "4 0 2", "4-0-2"])
def test_alignment_finds_the_times_of_a_text(tones, text):
    aligned = tones.recognizer.align(tones.audio("_ four _ _ oh two _"), text, 8000)
    assert (aligned.text, aligned.digits) == ("four oh two", "402")
    times = [time for word in aligned.words for time in (word.start, word.end)]
    assert times == pytest.approx([0.2, 0.4, 0.8, 1.0, 1.0, 1.2], abs=0.041)


def test_an_aligned_word_that_was_not_said_has_little_confidence(tones):
    said, unsaid = tones.recognizer.align(tones.audio("_ four _ two _"), "four nine", 8000).words
    assert unsaid.confidence < 0.2 < 0.8 < said.confidence


@pytest.mark.parametrize(
    ("text", "cause"), [("fourty", '"fourty" is not in'), ("1" * 40, "too short")]
)
def test_a_text_that_cannot_be_aligned_is_refused(tones, text, cause):
    with pytest.raises(AsrOracleError, match=cause):
        tones.recognizer.align(tones.audio("_ four _"), text, 8000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sample_rate": None}, "need their rate"),
        ({"sample_rate": 0}, "sample rate"),
        ({"pause": 0}, "pause"),
        ({"pause": float("nan")}, "pause"),
        ({"nbest": 0}, "nbest"),
        ({"nbest": 10**6}, "nbest"),
        ({"min_confidence": 90}, "from 0 to 1"),
        ({"channel": -1}, "channel"),
        ({"channel": "left"}, "channel"),
    ],
)
def test_a_wrong_option_is_refused(tones, options, cause):
    with pytest.raises(UsageError, match=cause):
        tones.recognizer.transcribe(np.zeros(800), **{"sample_rate": 8000} | options)


def test_aligned_words_name_their_channel(tones):
    speech = tones.audio("_ one two _")
    stereo = np.stack([0 * speech, speech], axis=1)
    words = tones.recognizer.align(stereo, "one two", 8000, channel=1).words
    assert [word.channel for word in words] == [1, 1]


def test_a_channel_in_which_nothing_fits_takes_no_confidence_from_the_other(tones):
    sides = np.stack([tones.audio("_ one two _ _ _"), tones.audio("_ _ _ * * _")[:9600]], axis=1)
    alone = tones.recognizer.transcribe(sides, 8000, channel=0, length=2)
    both = tones.recognizer.transcribe(sides, 8000, channel="each", length=2)
    assert (both.digits, both.confidence) == ("12", pytest.approx(alone.confidence))
    assert both.confidence > 0.5


def test_a_length_that_parts_a_number_where_no_pause_is_gives_no_confidence(tones):
    fluent, paused = (
        tones.recognizer.transcribe(tones.audio(f"_ four seventy {gap} one _"), 8000, length=4)
        for gap in ("", "_")
    )
    assert fluent.digits == paused.digits == "4701"
    assert fluent.confidence <= 0.5 < paused.confidence
