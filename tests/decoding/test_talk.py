"""Common words in the language of tones, in which "to" sounds like "two", and "for" like "four"."""

import json
import zlib
from dataclasses import replace

import numpy as np
import pytest

from asr_oracle.decoding.decoder import WORD, decode
from asr_oracle.decoding.request import Request
from asr_oracle.model.common_words import CommonWord, CommonWords
from asr_oracle.model.file import read_model, write_model
from asr_oracle.recognizer import Recognizer
from asr_oracle.training.tuning import Example, tune
from asr_oracle.training.tuning.words import Dev

OTHERS = {"go": ("x", "g"), "room": ("y", "h"), "town": ("x", "i"), "men": ("y", "j")}
COSTS = {"go": 20, "room": 20, "town": 20, "men": 20, "to": 14, "for": 16, "two": 26, "four": 28}
COSTS |= {"hundred": 26, "(and)": 14}
PAIRS = [("room", "two", 2), ("room", "four", 2), ("two", "men", 1), ("to", "town", 4)]


@pytest.fixture(scope="module")
def talk(tones_of):
    tones = tones_of()
    own = tones.lexicon.words
    said = {word: (way,) for word, way in OTHERS.items()} | {"to": own["two"], "for": own["four"]}
    said["(and)"] = own["and"]
    places, ways = list(COSTS), own | said
    common = CommonWords(
        tuple(
            CommonWord(word, ways[word], int(word == "for"), cost, (2, 30 if word == "men" else 2))
            for word, cost in COSTS.items()
        ),
        tuple((places.index(a), places.index(b), cost) for a, b, cost in PAIRS),
        opening_costs=(0, 0),
        unknown_cost=8,
    )
    settings = replace(tones.model.decoder, other_speech_discount=3, talk_own_word_penalty=0)
    tones.model = replace(tones.model, decoder=settings, common_words=common)
    tones.lexicon = replace(tones.lexicon, words=ways)  # to speak with
    return tones


def digits(model, scores):
    return "".join(event.digits for event in decode(Request(model).task, scores))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("go to town", ""),
        ("go for town", ""),
        ("men for town", "4"),  # "for" is in a group that seldom follows "men"
        ("go to room two", "2"),
        ("go two men", "2"),
        ("room four two seven go", "427"),
        ("two", "2"),
        ("four two four _ _ _ _ _ go to town", "424"),
        ("go town nine one seven", "917"),
        ("two hundred and four", "204"),
        ("go room two hundred and four men go", "204"),
        ("go room two hundred and go to town", "200"),
        ("go double oh two men", "002"),
        ("double two", "22"),
        ("go town double six", "66"),
        ("go town oh four", "04"),
        ("* * _ *", ""),
    ],
)
def test_the_words_around_a_sound_decide_whether_it_is_a_number(talk, text, expected):
    assert digits(talk.model, talk.scores(f"_ {text} _")) == expected


def test_without_common_words_a_sound_alike_is_a_number(talk):
    scores = talk.scores("_ go _ to _ town _")
    assert digits(replace(talk.model, common_words=None), scores) == "2"
    assert digits(talk.model, scores) == ""


def test_within_a_string_a_digit_that_sounds_more_like_another_word_is_kept(talk):
    scores = talk.scores("_ nine one town|seven six five _")
    assert digits(talk.model, scores) == "91765"
    assert digits(talk.model, talk.scores("_ go to town|seven _")) == ""


def test_a_digit_is_final_before_it_is_known_whether_a_string_or_a_sentence_goes_on(talk):
    task, scores = Request(talk.model).task, talk.scores("_ hundred _ _ _ men go _")

    def first_word_is_final_at(task):
        return next(each.time for each in decode(task, scores) if each.kind == WORD)

    assert digits(talk.model, scores) == "100"
    patient = task.changed(commit_lead=16 * 32)
    without_twins = patient.changed(search={"twin_steps": 0})
    assert first_word_is_final_at(patient) + 10 < first_word_is_final_at(without_twins)


def test_a_hesitation_within_a_string_is_no_digit(talk):
    hesitant = replace(talk.model.common_words, hesitations=(list(COSTS).index("go"),))
    scores = 0.6 * talk.scores("_ nine one go six five _")
    assert digits(replace(talk.model, common_words=hesitant), scores) == "9165"
    assert len(digits(talk.model, scores)) == 5


def test_a_word_that_ends_no_sentence_is_the_number_before_a_pause(talk):
    common, scores = talk.model.common_words, talk.scores("_ go to _ _")
    words = [x._replace(pause_cost=20 * (x.spelling == "to")) for x in common.words]
    model = replace(talk.model, common_words=replace(common, words=tuple(words)))
    assert (digits(talk.model, scores), digits(model, scores)) == ("", "2")
    assert digits(model, talk.scores("_ go to town _")) == ""


@pytest.mark.parametrize("has_common_words", [False, True])
def test_an_accent_s_way_is_heard_at_a_price(talk, has_common_words):
    model = talk.model if has_common_words else replace(talk.model, common_words=None)
    accented = replace(model, lexicon=replace(model.lexicon, accents={"six": (OTHERS["men"],)}))
    scores = talk.scores("_ one seven men one seven _")
    assert digits(model, scores) != digits(accented, scores) == "17617"
    dear = replace(accented, decoder=replace(model.decoder, accent_penalty=200))
    assert digits(dear, scores) == digits(model, scores)


@pytest.mark.parametrize("seed", range(8))
def test_any_string_is_heard_alike_whole_and_in_pieces(talk, seed):
    rng, recognizer = np.random.default_rng(seed), Recognizer(talk.model)
    words = rng.choice([*COSTS, "one", "nine", "_", "*"], 12)
    audio = talk.audio(f"_ {' '.join(words)} _")
    stream = recognizer.stream(8000)
    for piece in np.split(audio, np.sort(rng.integers(len(audio), size=9))):
        stream.feed(piece)
    heard = recognizer.transcribe(audio, 8000)
    assert stream.finish() == heard
    times = [time for word in heard.words for time in (word.start, word.end)]
    assert times == sorted(times)


def test_expectations_and_alternatives_work_beside_common_words(talk):
    transcribe, audio = Recognizer(talk.model).transcribe, talk.audio("_ go to room two one six _")
    assert transcribe(audio, 8000, length=3, find=True).digits == "216"
    assert transcribe(audio, 8000, length=3).digits == "216"
    alternatives = transcribe(audio, 8000, nbest=3).alternatives
    assert [each.digits == "216" for each in alternatives] == [True, False, False]


def test_tuning_mends_the_balance_between_numbers_and_talk(talk):
    texts = ["go to town " * 5, "go room two men", "four two seven", "town go for town " * 4]
    examples = [
        Example(talk.scores(f"_ {text} _", seed, noise=2), text.split())
        for seed, text in enumerate(texts * 3)
    ]
    eager = replace(talk.model, decoder=replace(talk.model.decoder, talk_own_word_penalty=-12))
    assert Dev(eager, examples).tally(eager.decoder).false_alarms > 0
    model = tune(eager, examples)
    assert Dev(model, examples).tally(model.decoder) == (0, 0)


@pytest.mark.parametrize(
    "change",
    [{"leaving_costs": (0,) * 70_000}, {"ways": (("x",),) * 999}, {"ways": (("x",) * 999,)}],
)
def test_common_words_that_would_make_a_vast_graph_are_refused(talk, change):
    word = talk.model.common_words.words[0]._replace(**change)
    stored = CommonWords((word,), (), word.leaving_costs, 0).to_bytes()
    with pytest.raises(ValueError, match="bad common words"):
        CommonWords.from_bytes(stored, talk.lexicon.phones)


def test_a_file_keeps_common_words_and_accents(talk, tmp_path):
    lexicon = replace(talk.model.lexicon, accents={"six": (OTHERS["men"],)})
    write_model(replace(talk.model, lexicon=lexicon), tmp_path / "talk.safetensors")
    model = read_model(tmp_path / "talk.safetensors")
    assert model.lexicon == lexicon
    assert vars(model.common_words) == vars(talk.model.common_words)


@pytest.mark.parametrize("seed", range(60))
def test_damaged_common_words_are_refused_or_still_decode(talk, seed):
    rng = np.random.default_rng(seed)
    place = parts = json.loads(zlib.decompress(talk.model.common_words.to_bytes()))
    while (
        isinstance(place[at := rng.integers(len(place))], list)
        and place[at]
        and rng.random() < 0.85
    ):
        place = place[at]
    place[at] = [-1, 10, 11, 10**9, 1.5, "", "q", "x,", None, [], {}, True][seed % 12]
    try:
        common = CommonWords.from_bytes(
            zlib.compress(json.dumps(parts).encode()), talk.lexicon.phones
        )
    except (
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
    ):  # which `read_model` reports as damage
        return
    assert digits(replace(talk.model, common_words=common), talk.scores("_ nine one _")) == "91"
