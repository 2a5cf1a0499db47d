import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression

from asr_oracle.recipes.default_model.reference import reference_digits
from asr_oracle.training.default_model.bank import BEFORE, BETWEEN_CLIPS, first_take, make_bank
from asr_oracle.training.default_model.clips import STEP, STEP_SAMPLES, Clip
from asr_oracle.training.default_model.labels import Labelled, digit_spans
from asr_oracle.training.default_model.scenes import Scenes
from asr_oracle.training.default_model.student import Targets
from asr_oracle.training.default_model.surroundings import Player, Surroundings
from asr_oracle.training.default_model.vocabulary import (
    LEXICON,
    STUDENT_LEXICON,
    sounds_like_a_number,
)


def path_of(*words):
    spelled = (LEXICON.units_of(LEXICON.words[word][0]) if word else [0] * 4 for word in words)
    return np.repeat(np.concatenate(list(spelled)), 2)


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("forty two", "42"),
        ("fifteen", "15"),
        ("double five", "55"),
        ("triple oh", "000"),
        ("one hundred and five", "105"),
        ("two thousand", "2000"),
        ("forty oh two", "4002"),
        ("v q d b forty nine hundred", "4900"),
        ("six thousand eight hundred and eighty one", "6881"),
        ("twelve twenty one fifty eight", "122158"),
        ("someone often went to the double door and left", ""),
    ],
)
def test_reference_digits(text, digits):
    assert reference_digits(text.split()) == digits


def test_soundalikes():
    assert all(map(sounds_like_a_number, ["to", "for", "won", "ate", "o", "twenty"]))
    assert not any(map(sounds_like_a_number, ["and", "tree", "go", "xyzzyx"]))


def test_a_digit_inside_a_number_word_is_not_cut_out():
    units = path_of("", "sixty", "six", "eleven", "two", "two", "fourteen", "")
    assert [digit for digit, _, _ in digit_spans(units)] == ["six", "two", "two"]


@pytest.mark.parametrize("seed", range(3))
def test_labels_stay_on_their_sounds_through_cuts_joins_and_changes_of_pace(seed):
    units = path_of("", "four", "", "nine", "", "zero", "")
    tone = np.sin(0.7 * np.arange(len(units) * STEP_SAMPLES), dtype=np.float32)
    clip = Clip(tone * np.repeat(units > 0, STEP_SAMPLES), ("four", "nine", "zero"), "a", "tones")
    bank = make_bank([first_take(Labelled(clip, units))], torch.device("cpu"))
    script = Scenes(bank, {"tones": 1}, {"tones": 1}).script(5000, seed)
    quiet = Surroundings(child=0.5, room=0, noise=0, telephone=0, lowest_snr_db=30, accent=1)
    torch.manual_seed(seed)

    features, steps = Player(bank, script, (), quiet)(12, 256, (6, 8))

    aligned = bank.units[steps.numpy()]
    cepstra, is_scored = features[:, 6:-8:STEP, :13].numpy(), aligned != BETWEEN_CLIPS

    def explained(shift):
        heard, is_tone = np.roll(cepstra, shift, 1)[is_scored], aligned[is_scored] > 0
        return LinearRegression().fit(heard, is_tone).score(heard, is_tone)

    assert explained(0) > max(explained(-1), explained(1), 0.5)


def test_a_target_is_the_alignment_with_a_share_for_the_oracles_doubts():
    five, nine = (LEXICON.units.index(name) for name in ("5A.0", "9A.0"))
    vectors = np.zeros((1, len(LEXICON.units)), np.float16)
    vectors[0, [five, nine]] = 0.25, 0.75
    clip = Clip(np.ones(STEP_SAMPLES, np.float32), ("five",), "a", "words")
    bank = make_bank([first_take(Labelled(clip, np.array([five]), vectors))], torch.device("cpu"))
    logs = torch.zeros(2, len(STUDENT_LEXICON.units), requires_grad=True)

    steps = torch.tensor([bank.entries[0].start, BEFORE])
    Targets(bank, 0.5, torch.device("cpu")).cross_entropy(logs, steps).backward()

    spoken, padding = -2 * logs.grad
    shares = {STUDENT_LEXICON.units[at]: spoken[at].item() for at in spoken.nonzero()}
    assert shares == {"5A.0": 0.625, "9A.0": 0.375}
    assert not padding.any()
