"""The language model in the search, and dictation."""

import zlib
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle import UsageError
from asr_oracle._native import lib
from asr_oracle.decoding import graph as graphs
from asr_oracle.decoding import task as task_module
from asr_oracle.decoding.decoder import WORD, decode
from asr_oracle.decoding.graph import SILENT, Chain, Epsilon, Graph
from asr_oracle.decoding.plain_search import PlainSearch
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import Rows, make_task
from asr_oracle.decoding.written import Span, written_forms
from asr_oracle.language import english
from asr_oracle.model.file import read_model, write_model
from asr_oracle.model.language_model import LanguageModel
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.ngrams import END, START
from asr_oracle.model.prefix_tree import compile_language_model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recognizer import Recognizer
from asr_oracle.training.tuning import Example, tune
from asr_oracle.training.tuning.dev import Dev

LEXICON = Lexicon({"sil": 1, "a": 1, "b": 2, "c": 3}, {})
EXACT = {"look_ahead": 1, "beam": lib.ASR_MAX_BEAM, "actives": 4000, "nodes": 2000, "links": 60_000}
SECOND = "_ _ _ _ _"
nats = st.integers(0, 40).map(lambda count: count / 8)
ways = st.lists(st.text("abc", min_size=1, max_size=5).map(tuple), min_size=1, max_size=2)


@st.composite
def small_models(draw):
    """The costs of some n-grams, and pronunciations, of which many begin or sound alike."""
    words = [f"w{at}" for at in range(draw(st.integers(1, 6)))]
    costs = {word: (draw(nats), draw(nats)) for word in (START, END, *words)}
    pairs = draw(st.lists(st.sampled_from([*product((START, *words), (END, *words))]), max_size=12))
    costs |= {" ".join(pair): (draw(nats), draw(nats)) for pair in pairs}
    for pair in [each for each in pairs if each[1] != END]:
        for word in draw(st.lists(st.sampled_from([END, *words]), max_size=2)):
            costs[" ".join([*pair, word])] = (draw(nats), 0)
    return costs, {word: draw(ways) for word in words}


def written_out(costs, pronunciations):
    """The same model as a plain graph, with a node for each context and an arc for backing off."""
    listed = {tuple(text.split()): own for text, own in costs.items()}
    told = {each[:-1] for each in listed} | {each[1:-1] for each in listed} | {(START,)}
    contexts = sorted(told, key=lambda context: (context != (START,), -len(context)))
    contexts.sort(key=lambda context: -len(context))
    node = {context: at + 1 for at, context in enumerate(contexts)}
    end = len(node) + 1

    def ending(context):
        own = listed.get((*context, END))
        return own[0] if own else listed[context][1] + ending(context[1:])

    chains = [
        Chain(
            node[ngram[:-1]],
            next(node[each] for each in (ngram[-2:], ngram[-1:], ()) if each in node),
            tuple(LEXICON.units_of(way)),
            0,
            2 * own[0],
        )
        for ngram, own in listed.items()
        for way in pronunciations.get(ngram[-1], ())
    ]
    # A sentence's end has its own cost, so it is taken before any backing off.
    entries = {at: end + 1 + at for at in node.values()}
    chains = [each._replace(target=entries[each.target]) for each in chains]
    epsilons = [Epsilon(0, entries[node[START,]])]
    epsilons += [Epsilon(entries[at], end, 2 * ending(context)) for context, at in node.items()]
    epsilons += [Epsilon(entry, at) for at, entry in entries.items()]
    epsilons += [Epsilon(node[x], node[x[1:]], 2 * listed[x][1]) for x in contexts if x]
    return Graph(len(LEXICON.units), 2 * end + 2, chains, epsilons, frozenset({end}), [])


@given(small_models(), st.integers(0, 10**6))
def test_the_tree_scores_as_the_model_written_out_does(ngrams, model, seed):
    scores = np.random.default_rng(seed).integers(-40, 40, (22, 7)).astype("f") / 16
    epsilons = [
        Epsilon(0, 1, action=graphs.START_SENTENCE),
        Epsilon(1, 1, action=graphs.ANY_WORD, reports=True),
        Epsilon(1, 2, action=graphs.END_SENTENCE),
    ]
    tree = compile_language_model(ngrams(model[0]), model[1], LEXICON)
    assert LanguageModel.from_tensors(tree.to_tensors(), 7).words == tree.words
    idle = [Chain(3, 3, (0,), SILENT)]
    graph = Graph(7, 4, idle, epsilons, frozenset({2}), [], language_model=tree)
    task = make_task(graph, DecoderSettings(language_weight=2), Rows(7), decides_early=False)
    events = decode(task.changed(search=EXACT), scores)
    plain = PlainSearch(written_out(*model))
    plain.feed(scores)
    best = plain.finish().score
    assert -events[-1].fit == best or (best == -np.inf and events[-1].kind == lib.ASR_EVENT_CUT_OFF)
    # What the words' fits leave of the whole is what the language model took.
    words = [each for each in events if each.kind == WORD]
    fits = sum(each.fit * (each.end - each.start) for each in words)
    assert all(each.fit >= 0 for each in words)
    assert fits <= events[-1].fit


def digits(model, scores):
    return "".join(event.digits for event in decode(Request(model).task, scores))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("go to town", ""),
        ("go for town", ""),
        ("men go for town", "4"),  # by a trigram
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
        ("go town oh go", ""),
        ("go double town and men", ""),
        ("* * _ *", ""),
    ],
)
def test_the_words_around_a_sound_decide_whether_it_is_a_number(talk, text, expected):
    assert digits(talk.model, talk.scores(f"_ {text} _")) == expected


def test_without_a_language_model_a_sound_alike_is_a_number(talk):
    scores = talk.scores("_ to town _")
    assert digits(replace(talk.model, language_model=None), scores) == "2"
    assert digits(talk.model, scores) == ""


def test_within_a_string_a_digit_that_sounds_more_like_another_word_is_kept(talk):
    scores = talk.scores("_ nine one town|seven six five _")
    assert digits(talk.model, scores) == "91765"
    assert digits(talk.model, talk.scores("_ go to town|seven _")) == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seven", "7"),
        (f"seven {SECOND} {SECOND} go town", "7"),
        ("seven town", ""),
        ("go town seven", ""),
        ("go town seven nine town", "79"),
    ],
)
def test_a_lone_digit_is_doubted_only_amid_other_speech(talk, text, expected):
    cheap = replace(talk.model.decoder, switch_penalty=0, word_penalty=0, least_word_confidence=0.5)
    trusting, wary = (replace(talk.model, decoder=replace(cheap, language_bias=x)) for x in (0, -9))
    scores = talk.scores(f"_ {text} _")
    assert digits(trusting, scores).startswith("7")
    assert digits(wary, scores) == expected


@pytest.mark.parametrize("dictation", [False, True])
def test_an_interjection_within_a_string_is_no_digit(talk, monkeypatch, dictation):
    audio = talk.audio("_ nine one go six five _")
    monkeypatch.setattr(english, "INTERJECTIONS", {"um": ["x g"]})
    heard = Recognizer(replace(talk.model)).transcribe(audio, 8000, dictation=dictation)
    assert [each.digits for each in heard.numbers] == ["91", "65"]
    assert heard.written == "91 um 65" * dictation


def test_a_word_that_ends_no_sentence_is_the_number_before_a_pause(talk):
    assert digits(talk.model, talk.scores(f"_ town to {SECOND} {SECOND}")) == "2"
    assert digits(talk.model, talk.scores("_ town to _ town _")) == ""


def test_two_numbers_that_one_word_parts_stay_two(talk):
    heard = talk.recognizer.transcribe(talk.audio("_ forty two men three men _"), 8000)
    assert [each.digits for each in heard.numbers] == ["42", "3"]
    assert (heard.text, heard.written) == ("forty two three", "")


@pytest.mark.parametrize("has_language_model", [False, True])
def test_a_digit_in_an_accent_is_heard(talk, has_language_model):
    model = talk.model if has_language_model else replace(talk.model, language_model=None)
    accents = {"six": talk.lexicon.words["men"]}
    accented = replace(model, lexicon=replace(model.lexicon, accents=accents))
    scores = talk.scores("_ one seven men one seven _")
    assert digits(model, scores) != digits(accented, scores) == "17617"


def test_dictation_gives_every_word_and_writes_numbers_as_digits(talk):
    said = "go to room two hundred and four men and go to town"
    heard = talk.recognizer.transcribe(talk.audio(f"_ {said} _"), 8000, dictation=True)
    assert (heard.text, heard.written) == (said, "go to room 204 men and go to town")
    assert [each.written for each in heard.words[2:8]] == ["room", "204", "", "", "", "men"]
    [number] = heard.numbers
    assert (number.digits, heard.digits) == ("204", "204")
    assert (number.start, number.end) == pytest.approx((0.8, 1.6), abs=0.04)


@pytest.mark.parametrize("events", [False, True])
def test_dictation_ends_a_phrase_at_each_pause(talk, events):
    stream = talk.recognizer.stream(8000, dictation=True, events=events)
    stream.feed(talk.audio(f"go to room four _ men {SECOND} {SECOND} go town {SECOND} {SECOND}"))
    assert [each.written for each in stream.take_phrases()] == ["go to room 4 men", "go town"]
    if events:
        results = [each.text for each in stream.take_events() if each.result]
        assert results == ["go to room four men", "go town"]


def test_speech_without_a_number_is_told_from_silence(talk):
    heard = [talk.recognizer.transcribe(talk.audio(x), 8000) for x in ("_ go to town _", SECOND)]
    assert [(each.digits, each.has_speech) for each in heard] == [("", True), ("", False)]


def test_dictation_needs_a_language_model_and_takes_no_expectation(talk, tones):
    with pytest.raises(UsageError, match="no language model"):
        tones.recognizer.prepare(dictation=True)
    with pytest.raises(UsageError, match="no expectation"):
        talk.recognizer.prepare(dictation=True, length=4)


@pytest.mark.parametrize(
    ("said", "numbers", "written"),
    [
        ("no one knows", [(1, 2, "1")], "no one knows"),
        ("press one now", [(1, 2, "1")], "press 1 now"),
        ("a hundred men", [(1, 2, "100")], "100 men"),
        ("the twenty first of may", [(1, 2, "20")], "the 21st of may"),
        ("a twenty second timer", [(1, 2, "20")], "a 20 second timer"),
        ("three point one four volts", [(0, 1, "3"), (2, 4, "14")], "3.14 volts"),
        ("at that point two left", [(3, 4, "2")], "at that point 2 left"),
    ],
)
def test_numbers_are_written_as_people_write_them(said, numbers, written):
    forms = written_forms(said.split(), [Span(*each) for each in numbers])
    assert " ".join(filter(None, forms)) == written


@pytest.mark.parametrize("dictation", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_any_string_is_heard_alike_whole_and_in_pieces(talk, seed, dictation):
    rng, recognizer = np.random.default_rng(seed), Recognizer(talk.model)
    words = rng.choice([*talk.lexicon.words, "go", "to", "and", "_", "*"], 12)
    audio = talk.audio(f"_ {' '.join(words)} _")
    stream = recognizer.stream(8000, dictation=dictation)
    for piece in np.split(audio, np.sort(rng.integers(len(audio), size=9))):
        stream.feed(piece)
    heard = recognizer.transcribe(audio, 8000, dictation=dictation)
    assert stream.finish() == heard
    times = [time for word in heard.words for time in (word.start, word.end)]
    assert times == sorted(times)


def test_expectations_and_alternatives_work_beside_a_language_model(talk):
    transcribe, audio = Recognizer(talk.model).transcribe, talk.audio("_ go to room two one six _")
    assert transcribe(audio, 8000, length=3, find=True).digits == "216"
    assert transcribe(audio, 8000, length=3).digits == "216"
    assert transcribe(audio, 8000, length=4).digits == ""
    alternatives = transcribe(audio, 8000, nbest=3).alternatives
    assert [each.digits == "216" for each in alternatives] == [True, False, False]


def test_tuning_mends_the_balance_between_numbers_and_talk(talk):
    texts = ["go to town " * 5, "go room two men", "four two seven", "town go for town " * 4]
    examples = [
        Example(talk.scores(f"_ {text} _", seed, noise=2), text.split())
        for seed, text in enumerate(texts * 3)
    ]
    eager = replace(
        talk.model, decoder=replace(talk.model.decoder, word_penalty=2, switch_penalty=2)
    )
    assert Dev(eager, examples).tally(eager.decoder).false_alarms > 0
    model = tune(eager, examples)
    assert Dev(model, examples).tally(model.decoder) == (0, 0)


def test_a_file_keeps_its_language_model(talk, tmp_path):
    write_model(talk.model, tmp_path / "talk.safetensors")
    stored, own = (
        read_model(tmp_path / "talk.safetensors").language_model,
        talk.model.language_model,
    )
    assert stored.words == own.words
    assert all(np.array_equal(stored.arrays[name], each) for name, each in own.arrays.items())


@pytest.mark.parametrize(
    ("said", "length", "expected"),
    [
        ("go room two hundred and four men go", 3, "204"),
        ("go room two hundred and four men go", 4, ""),
        ("go room two hundred and go to town", 3, "200"),
        ("go room four oh six men", 3, "406"),
        ("go room four oh six men", 2, ""),
        ("go town oh go", 1, ""),
        ("forty nine hundred", 6, ""),
    ],
)
def test_an_expectation_reads_a_number_within_a_sentence_whole(
    talk, monkeypatch, said, length, expected
):
    monkeypatch.setattr(task_module, "_ACTIVE_FOR_EACH_ROOT_OF_NGRAMS", 100)  # as a real model has
    recognizer, audio = Recognizer(replace(talk.model)), talk.audio(f"_ {said} _")
    assert recognizer.transcribe(audio, 8000, length=length).digits == expected
    stream = recognizer.stream(8000, length=length, events=True)
    stream.feed(audio)
    assert stream.finish().digits == expected


def test_a_courtesy_after_a_number_is_no_digit(talk, monkeypatch):
    monkeypatch.setattr(english, "INTERJECTIONS", {"thank you": ["x g, y j"]})
    recognizer, audio = Recognizer(replace(talk.model)), talk.audio("_ nine one go men _")
    assert recognizer.transcribe(audio, 8000, dictation=True).written == "91 thank you"


def test_in_dictation_speech_right_after_a_result_starts_a_turn(talk):
    stream = talk.recognizer.stream(8000, dictation=True, events=True)
    stream.feed(talk.audio(f"go town {SECOND} _ _ " + "men go to town " * 5))
    kinds = [each.kind for each in stream.take_events() if each.kind != "partial"]
    assert kinds == ["speech_start", "result", "speech_start"]


def test_a_stored_word_cannot_hold_a_line_break(talk):
    own = talk.model.language_model
    spellings = zlib.compress(" ".join(own.words).replace("town", "to\nwn").encode())
    assert not any("\n" in word for word in replace(own, spellings=spellings).words)
