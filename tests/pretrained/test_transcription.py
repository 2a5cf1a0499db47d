import numpy as np
import pytest
import soundfile

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.pretrained import screening
from asr_oracle.pretrained.hypothesis import Hypothesis
from asr_oracle.pretrained.screening import Reason
from asr_oracle.pretrained.segments import Cutting, segments_of
from asr_oracle.pretrained.transcription import transcribe

RATE = 8000


def bursts(seconds, spans, seed=0):
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 1e-3, seconds * RATE)
    for start, end in spans:
        samples[int(start * RATE) : int(end * RATE)] *= 100
    return samples


def recording(path, samples):
    soundfile.write(path, samples, RATE)
    return Utterance(path.stem, path, ("never", "read"))


def test_a_long_recording_is_cut_in_its_pauses_and_loses_its_silence(tmp_path):
    spans = [(2, 4), (4.5, 6), (20, 29), (29.4, 38)]
    found = segments_of(recording(tmp_path / "a.wav", bursts(60, spans)), Cutting())
    edges = [(each.start, each.end) for each in found]
    np.testing.assert_allclose(edges, [(1.7, 6.3), (19.7, 29.2), (29.2, 38.3)], atol=0.15)
    assert all(each.words is None for each in found)


def test_each_side_of_a_call_has_its_own_segments(tmp_path):
    sides = np.c_[bursts(20, [(1, 5), (15, 17)]), bursts(20, [(7, 12)], seed=1)]
    found = segments_of(recording(tmp_path / "a.wav", sides), Cutting())
    assert [(each.channel, round(each.start)) for each in found] == [(0, 1), (0, 15), (1, 7)]


def test_a_short_clip_stays_whole_and_silence_has_no_segment(tmp_path):
    (whole,) = segments_of(recording(tmp_path / "a.wav", bursts(5, [(1, 2)])), Cutting())
    assert (whole.start, whole.end, whole.duration) == (0, None, 5)
    assert segments_of(recording(tmp_path / "b.wav", np.zeros(40 * RATE)), Cutting()) == []


class Counter:
    """It writes each clip's seconds, and fails after so many batches."""

    identity = "counter"

    def __init__(self, batches):
        self.batches, self.clips = batches, 0

    def recognize(self, clips, phrases=()):
        if not self.batches:
            raise KeyboardInterrupt
        self.batches, self.clips = self.batches - 1, self.clips + len(clips)
        return [Hypothesis(str(round(len(clip) / 16_000)), 1.0) for clip in clips]


def test_a_stopped_transcription_resumes_even_from_a_cut_line(tmp_path):
    audio = recording(tmp_path / "a.wav", bursts(30, [])).audio
    segments = [Utterance(str(n), audio, end=n, duration=n) for n in range(10, 30)]
    with pytest.raises(KeyboardInterrupt):
        transcribe(Counter(2), segments, (), tmp_path)
    journal = tmp_path / "journal-0.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    heard = transcribe(second := Counter(99), segments, (), tmp_path)
    assert [each.text for each in heard] == [each.id for each in segments]
    assert second.clips == len(segments) - 3  # the first batch had the three longest
    transcribe(third := Counter(99), segments, ["other phrases"], tmp_path)
    assert third.clips == len(segments)


@pytest.mark.parametrize(
    ("heard", "reason"),
    [
        (Hypothesis("0 0 0 0 0 0 0, please", 0.6, languages={"zh": 0.8, "en": 0.1}), None),
        (Hypothesis("[MUSIC] (applause)", 0.9), Reason.NO_SPEECH),
        (Hypothesis("♪ la la ♪", 0.9), Reason.NO_SPEECH),
        (Hypothesis("Thank you.", 0.9, no_speech=0.9), Reason.NO_SPEECH),
        (Hypothesis("I'm sorry. " * 12, 0.9), Reason.REPETITION),
        (Hypothesis("1, 2, 3", 0.9, is_finished=False), Reason.REPETITION),
        (Hypothesis("Good morning.", 0.9, languages={"de": 0.99}), Reason.LANGUAGE),
        (Hypothesis("Bang!", 0.2), Reason.UNSURE),
    ],
)
def test_a_doubtful_transcript_is_left_out_for_its_reason(heard, reason):
    assert screening.fault_of(heard, "en", 0.4) == reason


def test_a_pool_in_another_language_is_named_so():
    heard = [Hypothesis("Good morning.", 0.9, languages={"de": 0.8, "en": 0.1})] * 3
    screening.check_language("calls", heard, "de")
    with pytest.raises(AsrOracleError, match='hears "de", not "en"; give --language de'):
        screening.check_language("calls", heard, "en")
