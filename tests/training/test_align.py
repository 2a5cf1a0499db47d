from dataclasses import replace

import numpy as np
import pytest

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.decoding.alignment import Alignment
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.training.align.flat_start import train_aligner
from asr_oracle.training.align.labels import align_clips
from asr_oracle.training.align.lexicons import derive_lexicon, lexicon_for
from asr_oracle.training.align.tying import gather_statistics, tie_states, unit_shares
from asr_oracle.training.config import Targets
from asr_oracle.training.label.experts import blank_student
from asr_oracle.training.label.labeller import Labeller, leaning_to_path
from asr_oracle.training.oracles.models import as_oracle
from asr_oracle.training.read.clips import Clip, cap_frames


def test_a_cap_on_labelled_frames_takes_whole_clips_from_every_speaker():
    clips = [Clip(stored=np.zeros((100, 26)), speaker=speaker) for speaker in "a" * 50 + "bbcc"]
    assert [clip.speaker for clip in cap_frames(clips, 600)] == list("aabbcc")


def test_a_flat_start_finds_where_words_begin_and_end_from_transcripts_alone(toy):
    rng, clips = np.random.default_rng(0), []
    for _ in range(30):
        words = tuple(toy.words[at] for at in rng.permutation(3)[:2])
        clips.append(Clip(toy.say(words, rng, pause=0.2), words))
    aligner = train_aligner(clips, derive_lexicon(toy.words), rounds=3)
    for clip in align_clips(aligner, clips, cued=lambda _: [False, True]):
        (start, pause), (after, end) = clip.spans
        assert (start, clip.steps - end) == pytest.approx((19, 20), abs=5)
        assert after - pause == pytest.approx(20, abs=9)
        assert clip.cues.nonzero()[0].tolist() == [*range(after, end)]


def test_a_phone_is_split_by_the_neighbour_that_changes_its_sound():
    lexicon, rng = (
        Lexicon(dict.fromkeys(("sil", "a", "b", "c", "d"), 1), {}),
        np.random.default_rng(0),
    )
    means = {"b": (0, 3, 9), "c": (0, 6, 9), "d": (0, 20, 15)}  # "a" differs only after "d"
    states = np.repeat([0, 1, 2], 400)
    clips = [
        (Alignment((("sil",), (left, "a")), states), rng.normal(np.take(own, states))[:, None], 1)
        for left, own in means.items()
    ]
    tied = tie_states(lexicon, gather_statistics(lexicon, clips), 6)
    after = {left: tied.units_of((left, "a"))[1] for left in means}
    assert after["b"] == after["c"] != after["d"]
    assert (unit_shares(tied, lexicon)[list(after.values()), lexicon.units.index("a.0")] == 1).all()


@pytest.mark.parametrize("top", [0, 5])
def test_targets_lean_to_their_path_and_a_wrong_transcript_is_left_out(toy, toy_oracle, top):
    oracle, clip = as_oracle(toy_oracle), Clip(toy.say(["да"], np.random.default_rng(0)), ("да",))
    clips = [clip, *(replace(clip, words=each) for each in (None, ("开",), ("да",) * 9))]
    settings = Targets(path_share=0.7, transcript_share=0.4, worst_alignment=1, top=top)
    labeller = Labeller(blank_student([oracle]), settings=settings)
    right, decoded, wrong, too_short = labeller.label(oracle, clips)
    assert wrong is too_short is None
    assert (decoded.words, decoded.is_decoded, right.is_decoded) == (("да",), True, False)
    for own, share in ((right, 0.4), (decoded, 0.7)):
        leaning, dense = leaning_to_path(own, settings), np.zeros((own.steps, len(oracle.units)))
        units = np.arange(dense.shape[1]) if leaning.units is None else leaning.units
        np.add.at(dense, (np.arange(own.steps)[:, None], units), leaning.targets)
        expected = (1 - share) * oracle.outputs([clip])[0]
        expected[np.arange(own.steps), own.labels] += share
        np.testing.assert_allclose(dense, expected, atol=0.05 if top else 0.002)


def test_states_follow_the_sounds_of_a_word_in_any_script():
    states = derive_lexicon(["eight", "seven", "oh"], states_per_phone=3).phones
    assert states == {"sil": 1, "eight": 6, "oh": 3, "seven": 15}
    states = derive_lexicon(["三", "さん", "삼", "три", "तीन", "sil", "a" * 99]).phones
    assert states.pop("sil") == 1 and states.pop("a" * 99) <= 20
    assert len(states) == 6 and all(5 <= count <= 9 for count in states.values())


def test_a_table_gives_each_of_a_words_pronunciations(tmp_path):
    (path := tmp_path / "lexicon.csv").write_text("zero,Z IH R OW,Z IY R OW\none,W AH N\n")
    lexicon = lexicon_for([Utterance("", path, ("zero",))], path, None)
    assert lexicon.words == {"zero": (("Z", "IH", "R", "OW"), ("Z", "IY", "R", "OW"))}
