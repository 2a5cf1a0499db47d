"""The C search and its plain twin, against every path of small graphs."""

import re
from itertools import groupby, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_oracle._native import ffi, lib
from asr_oracle.decoding.alignment import force_align
from asr_oracle.decoding.decoder import CUT_OFF, DONE, WORD, Decoder, decode
from asr_oracle.decoding.graph import FILLER, NO_MARK, SILENT, Chain, Epsilon, Graph, word_loop
from asr_oracle.decoding.offline import decode_words
from asr_oracle.decoding.patterns import of_pattern
from asr_oracle.decoding.plain_search import PlainSearch
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import Expected, Rows, make_task, ranking_task
from asr_oracle.errors import AsrOracleError
from asr_oracle.language.spoken_numbers import meanings_of
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.settings import DecoderSettings

UNITS = 4
WORDS = ("zero", "one", "two")  # so that a word's index is its digit
EXACT = {"look_ahead": 1, "beam": lib.ASR_MAX_BEAM, "actives": 8000, "nodes": 4000, "links": 60_000}
NOTHING = np.zeros((0, UNITS))
# Sixteenths, which the C holds exactly.
costs = st.integers(-8, 48).map(lambda count: count / 16)


def align_units(scores, lexicon, words):
    alignment = force_align(scores, lexicon, words)
    return None if alignment is None else alignment.units(lexicon)


def random_scores(seed, steps, units=UNITS):
    return np.random.default_rng(seed).integers(-160, 160, (steps, units)).astype("f") / 16


@st.composite
def graphs(draw):
    node_count = draw(st.integers(1, 3))
    nodes = st.integers(0, node_count - 1)
    units = st.lists(st.integers(0, UNITS), min_size=1, max_size=3).map(tuple)
    labels = st.sampled_from([SILENT, FILLER, 0, 1, 2])
    chains = draw(
        st.lists(st.builds(Chain, nodes, nodes, units, labels, costs), min_size=2, max_size=4)
    )
    chains[0] = chains[0]._replace(source=0)
    epsilons = draw(
        st.lists(
            st.builds(Epsilon, nodes, nodes, costs, *map(st.just, (NO_MARK, 0, False))), max_size=2
        )
    )
    epsilons = sorted(epsilon for epsilon in epsilons if epsilon.source < epsilon.target)
    final_nodes = draw(st.frozensets(nodes, min_size=1))
    return Graph(UNITS, node_count, chains, epsilons, final_nodes, meanings_of(WORDS))


clips = st.builds(random_scores, st.integers(0, 10**6), st.integers(0, 6))


def every_path(graph, scores):
    """(score, words with their times, the unit of each step) for each way through."""
    scores = scores - scores.max(axis=1, keepdims=True)
    scores = np.column_stack([scores, scores[:, 1:].max(axis=1)]).tolist()

    def from_node(node, score, words, units):
        if len(units) == len(scores) and node in graph.final_nodes:
            yield score, words, units
        for epsilon in graph.epsilons:
            if epsilon.source == node:
                yield from from_node(epsilon.target, score - epsilon.cost, words, units)
        for chain in graph.chains:
            if chain.source == node:
                yield from in_chain(chain, 0, len(units), score - chain.cost, words, units)

    def in_chain(chain, state, start, score, words, units):
        if len(units) == len(scores):
            return
        score, units = score + scores[len(units)][chain.units[state]], (*units, chain.units[state])
        yield from in_chain(chain, state, start, score, words, units)
        if state + 1 < len(chain.units):
            yield from in_chain(chain, state + 1, start, score, words, units)
        else:
            heard = ((chain.word, start, len(units)),) if chain.word >= 0 else ()
            yield from from_node(chain.target, score, words + heard, units)

    return list(from_node(0, 0.0, (), ()))


def best_of_each_string(paths):
    best = {}
    for score, words, _ in sorted(paths, reverse=True):
        best.setdefault("".join(str(word) for word, *_ in words), score)
    return best


def exact_task(graph, acceptor=None, refusal_cost=0, **search):
    rows, is_free = Rows(graph.unit_count), acceptor is None
    expected = acceptor and Expected(acceptor)
    task = make_task(graph, DecoderSettings(), rows, decides_early=is_free, expected=expected)
    return task.changed(search=EXACT | search, patience=0, refusal_cost=refusal_cost)


def words_of(events):
    return tuple((event.word, event.start, event.end) for event in events if event.kind == WORD)


def digits_of(events):
    return "".join(event.digits for event in events)


@settings(max_examples=250)
@given(graphs(), clips)
def test_both_searches_find_the_best_of_all_paths(graph, scores):
    paths = every_path(graph, scores)
    events = decode(exact_task(graph), scores)
    plain = PlainSearch(graph)
    plain.feed(scores)
    if not paths:
        assert events[-1].kind == CUT_OFF
        assert plain.finish().score == -np.inf
        return
    best = max(paths)[0]
    winners = {words for score, words, _ in paths if score == best}
    assert (events[-1].kind, -events[-1].fit, plain.finish().score) == (DONE, best, best)
    assert words_of(events) in winners
    assert plain.finish().words in winners


@settings(max_examples=150)
@given(graphs(), clips, st.sampled_from([r"\d", r"\d\d", "1.*", "0|12|201", r"\d*[12]", "(00)+"]))
def test_an_acceptor_gives_its_best_path_unless_that_trails_too_far(graph, scores, pattern):
    strings = best_of_each_string(every_path(graph, scores))
    allowed = {digits: score for digits, score in strings.items() if re.fullmatch(pattern, digits)}
    task = exact_task(graph, of_pattern(pattern), refusal_cost=65)
    events = decode(task.changed(rules={"speech_steps": 99}), scores)
    forced = max(strings.values(), default=0) - max(allowed.values(), default=-np.inf)
    if forced <= 4:
        assert -events[-1].fit == allowed[digits_of(events)] == max(allowed.values())
    elif forced > 4 + 1 / 16:
        assert (digits_of(events), events[-1].confidence) == ("", 0)


@settings(max_examples=100)
@given(graphs(), clips)
def test_the_ranks_are_all_the_digit_strings_in_order(graph, scores):
    strings = best_of_each_string(every_path(graph, scores))
    search = Decoder(ranking_task(exact_task(graph), 1).changed(search=EXACT))
    early = digits_of(search.feed(scores))
    ranked = list(islice(search.endings(), 8))
    assert [-events[-1].fit for events in ranked] == list(strings.values())[:8]
    assert all(strings[early + digits_of(events)] == -events[-1].fit for events in ranked)
    assert len({digits_of(events) for events in ranked}) == len(ranked)


def test_the_least_margin_is_the_lead_over_the_second_best_string():
    chains = [Chain(0, 0, (0,), SILENT), Chain(0, 0, (1, 2), 1, 2), Chain(0, 0, (3, 1), 2, 2)]
    graph = Graph(UNITS, 1, chains, [], frozenset({0}), meanings_of(WORDS))
    excess = []
    for seed in range(60):
        scores = random_scores(seed, 7)
        first, second, *_ = best_of_each_string(every_path(graph, scores)).values()
        events = decode(exact_task(graph), scores)
        margins = [each.gap_margin for each in events] + [
            e.margin for e in events if e.kind == WORD
        ]
        excess.append(min(margins) - (first - second))
    # A word that becomes final takes its margin from the path that leads then, which may yet lose.
    assert excess.count(0) >= 57


@given(st.integers(0, 10**6))
@settings(max_examples=6)
def test_the_twins_agree_on_the_whole_number_grammar(tones, seed):
    graph = word_loop(tones.lexicon, DecoderSettings(1, 3, 1, 4, 2))
    scores = random_scores(seed, 120, graph.unit_count)
    plain = PlainSearch(graph)
    plain.feed(scores)
    events = decode(exact_task(graph), scores)
    assert -events[-1].fit == plain.finish().score
    assert len(words_of(events)) > 10


@st.composite
def long_words(draw):
    """Spellings that often begin alike, and that need several arcs."""
    units = st.lists(st.integers(1, 2), min_size=1, max_size=19).map(tuple)
    nodes, words = st.integers(0, 1), st.sampled_from([FILLER, 0, 1, 2])
    chains = draw(st.lists(st.builds(Chain, nodes, nodes, units, words, costs), max_size=25))
    chains += [Chain(node, node, (0,), SILENT) for node in (0, 1)]
    bonus = draw(costs)
    return Graph(UNITS, 2, chains, [], frozenset({0, 1}), meanings_of(WORDS), frozenset(), bonus)


@settings(max_examples=60)
@given(long_words(), st.integers(0, 10**6))
def test_sharing_the_beginnings_of_words_changes_no_score(graph, seed):
    scores = random_scores(seed, 40) - [4, 0, 0, 0]
    plain = PlainSearch(graph)
    plain.feed(scores)
    assert -decode(exact_task(graph), scores)[-1].fit == plain.finish().score


@pytest.mark.parametrize("actives", [40, 50])
def test_the_beam_narrows_to_what_the_active_arcs_can_hold(tones, actives):
    task = Request(tones.model).task.changed(search={"actives": actives})
    assert digits_of(decode(task, tones.scores("_ four oh two _ double five _"))) == "40255"


def test_no_steps_are_cut_off_where_every_way_out_of_the_start_has_a_cost():
    graph = Graph(UNITS, 2, [Chain(0, 1, (0,), 1, 2)], [], frozenset({1}), meanings_of(WORDS))
    [event] = decode(exact_task(graph), np.zeros((0, UNITS)))
    assert (event.kind, event.fit) == (CUT_OFF, 0)


def test_a_word_s_fit_is_its_mean_shortfall_from_the_best_unit(tones):
    scores = tones.scores("* _ four _", noise=0)
    scores[29, tones.lexicon.units.index("f.0")] = 30  # a lead of 20, in one of its ten steps
    graph = word_loop(
        tones.lexicon, DecoderSettings(word_penalty=5, filler_penalty=30, switch_penalty=7)
    )
    [word] = [event for event in decode(exact_task(graph), scores) if event.kind == WORD]
    assert (word.start, word.end, word.fit) == (25, 35, 2.0)


def test_paths_that_never_agree_are_decided_when_the_pool_is_full():
    # Two loops that sound alike and never meet.
    chains = [Chain(source, word, (0, 1), word) for word in (1, 2) for source in (0, word)]
    graph = Graph(UNITS, 3, chains, [], frozenset({1, 2}), meanings_of(WORDS))
    search = Decoder(exact_task(graph, nodes=3, links=40))
    early = search.feed(10 * np.eye(UNITS)[[0, 0, 1, 1] * 500])
    assert len(words_of(early)) > 480
    assert digits_of(early + search.finish(NOTHING)) in ("1" * 500, "2" * 500)


def test_scores_do_not_drift_in_a_long_stream(tones):
    once = tones.scores("one two _ _ _ _ _ _ _") - 900
    search = Decoder(Request(tones.model).task)
    minute = np.tile(once, (40, 1))
    first, *_, last = (search.feed(minute) for _ in range(60))
    assert digits_of(last) == "12" * 40
    assert last[-2].start - first[-2].start == 59 * len(minute)
    assert last[-1].confidence == first[-1].confidence


def test_small_buffers_give_error_codes(tones):
    task, decoder = Request(tones.model).task, ffi.new("asr_decoder *")
    size = task.memory_bytes
    arguments, rest = (decoder, task.struct, ffi.new("uint32_t[]", size // 4)), (ffi.NULL,) * 2
    assert lib.asr_decoder_init(*arguments, size - 1, 0, *rest) == lib.ASR_DECODER_SMALL_BUFFER
    assert lib.asr_decoder_init(*arguments, size, 0, *rest) == 0
    task.struct.search.links = 1
    assert lib.asr_decoder_init(*arguments, size, 0, *rest) == lib.ASR_DECODER_BAD_TASK


LEXICON = Lexicon({"sil": 1, "a": 2, "b": 1}, {"x": (("a",), ("b",)), "y": (("b", "a"),)})


@given(clips, st.lists(st.sampled_from("xy"), max_size=3))
def test_forced_alignment_is_the_best_of_all_paths(scores, words):
    ways = {"x": [(1, 2), (3,)], "y": [(3, 1, 2)]}
    chains = [Chain(node, node, (0,), SILENT) for node in range(len(words) + 1)]
    chains += [Chain(at, at + 1, way, 0) for at, word in enumerate(words) for way in ways[word]]
    paths = every_path(Graph(UNITS, 0, chains, [], {len(words)}, []), scores)
    units = align_units(scores, LEXICON, words)
    if not paths or not len(scores):
        assert units is None
    else:
        assert tuple(units) in {path for score, _, path in paths if score == max(paths)[0]}


def test_a_doubled_word_is_heard_and_aligned_twice():
    said = [0, 3, 1, 2, 2, 3, 3, 1, 2, 0]
    scores = 50 * np.eye(UNITS)[said]
    assert decode_words(scores, LEXICON, DecoderSettings()) == ("y", "y")
    assert [unit for unit, _ in groupby(align_units(scores, LEXICON, "yy"))] == [
        0,
        3,
        1,
        2,
        3,
        1,
        2,
        0,
    ]


def test_aligning_an_unknown_word_names_it():
    with pytest.raises(AsrOracleError, match='"z" is not in the lexicon'):
        align_units(np.zeros((5, UNITS)), LEXICON, ["x", "z"])
