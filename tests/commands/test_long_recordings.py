"""`--jobs` on one recording."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle import Number, Transcript, Word
from asr_oracle.audio import resample
from asr_oracle.batch.segments import Layout


@pytest.fixture
def splices(monkeypatch):
    """The transcripts that were put together from segments."""
    made, spliced = [], Layout.spliced
    monkeypatch.setattr(Layout, "spliced", lambda *given: made.append(spliced(*given)) or made[-1])
    return made


def talk(example, seed, pauses=(0.3, 1.5, 3, 6)):
    random = np.random.default_rng(seed)
    turns = [
        np.pad(example.samples * random.uniform(0.05, 1), (round(8000 * random.choice(pauses)), 0))
        for _ in range(60)
    ]
    return np.concatenate(turns)[: 8000 * 220] + random.normal(0, 1e-4, 8000 * 220)


@pytest.mark.parametrize(
    ("channels", "options"),
    [(1, []), (2, []), (2, ["--channel", 1]), (1, ["--find", "--length", 7])],
)
def test_several_jobs_give_what_one_gives(run, tmp_path, example, splices, channels, options):
    sides = [resample(talk(example, seed), 8000, 11025) for seed in range(channels)]
    soundfile.write(path := tmp_path / "long.flac", np.column_stack(sides), 11025)
    call = ["decode", path, "--model", "default", "--format", "json", *options]
    (one,), (several,) = run(*call).objects, run(*call, "--jobs", 2).objects
    assert len(splices) == 1
    assert len(one["numbers"]) > 10
    assert several.pop("confidence") == pytest.approx(one.pop("confidence"), abs=0.01)
    assert several == one


def test_a_recording_with_no_pause_is_decoded_in_one_pass(run, tmp_path, example, splices):
    soundfile.write(path := tmp_path / "long.wav", talk(example, 0, pauses=[0.05]), 8000)
    call = ["decode", path, "--model", "default", "--find"]
    assert (run(*call, "--jobs", 2).out, splices) == (run(*call).out, [])


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 24)), min_size=1, max_size=60))
def test_a_splice_has_every_number_once(gaps_and_lengths):
    edges = (np.cumsum(gaps_and_lengths) / 4).reshape(-1, 2).tolist()
    layout = Layout(pause=1, stride=60, before_seam=15, overlap=36)

    def heard(first, last):
        inside = [
            (at, a - first, b - first) for at, (a, b) in enumerate(edges) if first <= a < last
        ]
        words = tuple(Word(str(at), start, end, 1) for at, start, end in inside)
        numbers = tuple(Number(x.word, x.start, x.end, 1) for x in words)
        return Transcript("", "", 1, words, numbers)

    segments = [heard(first, first + 96) for first in range(0, int(edges[-1][1]) + 1, 60)]
    assert layout.spliced(segments, [0]).numbers == heard(0, 1e9).numbers
