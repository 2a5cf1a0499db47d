"""The compiler and the C interpreter, against a plain twin that walks the rule's own tree."""

import math
import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_oracle._native import ffi, lib
from asr_oracle.errors import AsrOracleError

WORDS = ("red", "green")
SENTENCES = [each for count in range(1, 6) for each in product(WORDS, repeat=count)]


def grown(trees):
    word = st.tuples(st.just("word"), st.sampled_from(WORDS))
    return st.one_of(
        st.tuples(st.just("series"), trees, trees),
        st.tuples(st.just("choice"), trees, trees, st.sampled_from([1, 1, 0.25, 4])),
        st.tuples(st.just("optional"), trees),
        st.tuples(st.just("repeat"), st.tuples(st.just("series"), word, trees) | word),
        st.tuples(st.just("tag"), trees, st.sampled_from("xy"), st.sampled_from([None, None, "V"])),
    )


LEAVES = st.sampled_from([("word", word) for word in WORDS] * 5 + [("<NULL>",), ("<VOID>",)])
TREES = st.recursive(LEAVES, grown, max_leaves=10)


def as_jsgf(tree):
    match tree:
        case ("series", first, second):
            return f"({as_jsgf(first)} {as_jsgf(second)})"
        case ("choice", first, second, weight):
            return f"(/1/ {as_jsgf(first)} | /{weight}/ {as_jsgf(second)})"
        case ("optional", item):
            return f"[{as_jsgf(item)}]"
        case ("repeat", item):
            return f"({as_jsgf(item)})+"
        case ("tag", item, slot, value):
            return f"({as_jsgf(item)}) {{{slot}{f'={value}' if value else ''}}}"
    return tree[-1]


def readings(tree, words, at, filling=()):
    """Each way to read from `at`, the preferred first: its end, its cost and its slots' values."""
    match tree:
        case ("word", word) if words[at : at + 1] == (word,):
            yield at + 1, 0, ()
        case ("<NULL>",):
            yield at, 0, ()
        case ("series", first, second):
            for middle, cost, values in readings(first, words, at, filling):
                for end, more, later in readings(second, words, middle, filling):
                    yield end, cost + more, values + later
        case ("choice", first, second, weight):
            for item, own in sorted([(first, 1), (second, weight)], key=lambda pair: -pair[1]):
                for end, cost, values in readings(item, words, at, filling):
                    yield end, cost + math.log(max(1, weight) / own), values
        case ("optional", item):
            yield from readings(item, words, at, filling)
            yield at, 0, ()
        case ("repeat", item):
            yield from readings(("series", item, ("optional", tree)), words, at, filling)
        case ("tag", item, slot, value):
            for end, cost, values in readings(item, words, at, (*filling, slot)):
                text = "" if slot in filling else value or " ".join(words[at:end])
                yield end, cost, values + ((slot, text),) * bool(text)


@settings(max_examples=150)
@given(TREES, TREES)
def test_sentences_costs_intents_and_slots_are_those_of_the_plain_twin(compiled, first, second):
    expected = {}
    for words in SENTENCES:
        whole = [
            (intent, cost, values)
            for intent, tree in (("first", first), ("second", second))
            for end, cost, values in readings(tree, words, 0)
            if end == len(words)
        ]
        if whole:
            intent, _, values = whole[0]
            slots = {s: ", ".join(text for own, text in values if own == s) for s, _ in values}
            expected[words] = (intent, slots, ""), min(cost for _, cost, _ in whole)
    try:
        heard = compiled(f"public <first> = {as_jsgf(first)}; public <second> = {as_jsgf(second)};")
    except AsrOracleError as error:
        assert "nothing that can be said" in str(error) and not expected
        return
    grammar = heard.grammar
    for words in SENTENCES:
        meaning, cost = expected.get(words, (None, math.inf))
        assert heard.cost(" ".join(words)) == pytest.approx(cost, rel=0.02)
        if set(words) <= set(grammar.words):
            assert grammar.interpret([grammar.words.index(word) for word in words]) == meaning
    assert 0 not in grammar.sentences.targets and grammar.sentences.final_costs[0] == np.inf


def test_a_very_ambiguous_grammar_is_read_without_trying_every_way(compiled):
    grammar = compiled("public <a> = (red {x} | red {y} | red red)+ green;").grammar
    red, green = map(grammar.words.index, WORDS)
    assert grammar.interpret([red] * 300) is None
    assert grammar.interpret([red] * 300 + [green]).slots == {"x": ", ".join(["red"] * 300)}


def test_what_is_no_sentence_has_no_meaning(compiled):
    grammar = compiled("red green").grammar
    for words in ([], [0], [0, 0], [2], [0, 1, 2], [2**32 - 1]):
        assert grammar.interpret(words) is None


@pytest.mark.parametrize("capacity", range(12))
def test_a_slot_is_cut_to_its_buffer_as_snprintf_cuts(compiled, capacity):
    grammar = compiled("public <a> = (red green) {x};").grammar
    tables, words = grammar.tables.struct, list(map(grammar.words.index, WORDS))
    path = ffi.new("uint32_t[]", lib.asr_parse_cells(tables, 2))
    assert ffi.string(lib.asr_intent_name(tables, lib.asr_parse(tables, words, 2, path))) == b"a"
    assert ffi.string(lib.asr_slot_name(tables, 0)) == b"x"
    buffer = ffi.new("char[]", b"#" * 12)
    assert lib.asr_write_slot(tables, path, 2, 0, buffer, capacity) == 9
    kept = b"red green"[: capacity - 1] + b"\0" if capacity else b""
    assert ffi.unpack(buffer, 12) == kept.ljust(12, b"#")


def test_a_grammar_that_has_been_used_can_be_sent_to_another_process(compiled):
    grammar = compiled("public <pin> = <digits> {pin};").grammar
    sentence = [grammar.words.index("oh"), grammar.words.index("four")]
    meaning = grammar.interpret(sentence)
    assert pickle.loads(pickle.dumps(grammar)).interpret(sentence) == meaning
    assert meaning == ("pin", {"pin": "04"}, "04")


def test_the_acceptor_shares_beginnings_and_endings(compiled):
    lines = map(" ".join, product(["open", "shut"], ["the"], ["red", "green"], ["door", "gate"]))
    grammar = compiled("\n".join(lines)).grammar
    assert (
        len(grammar.sentences.final_costs),
        len(grammar.sentences.labels),
        len(grammar.intents),
    ) == (5, 7, 8)


def test_loops_that_cannot_be_made_deterministic_keep_their_costs(compiled):
    heard = compiled("public <a> = red+ stop; public <b> = (/1/ red | /4/ green)+ go;")
    assert heard.cost("red red red stop") == 0
    assert heard.cost("red red red go") == pytest.approx(3 * math.log(4), rel=0.02)
    assert len(heard.grammar.sentences.labels) < 10


def test_sentences_are_found_among_other_words_and_the_longest_wins(compiled):
    grammar = compiled("stop\nstop the music").grammar
    found = grammar.find(["now", "stop", "the", "music", "and", "stop", "the", "car"])
    assert [(a, b, meant.intent) for a, b, meant in found] == [
        (1, 4, "stop the music"),
        (5, 6, "stop"),
    ]
