"""All that is constant in decoding, as the struct that the C reads: see decoders/decoder.h."""

from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.decoding.graph import Graph
from asr_oracle.decoding.packing import SCALE, PackedGraph, pack, reading_table, whole_cost
from asr_oracle.features import DELTA_REACH, HOP_MS
from asr_oracle.model.lexicon import SILENCE
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings

if TYPE_CHECKING:
    from asr_oracle.automata import Acceptor

# In seconds.
PAUSE = 1.0  # ends a number, or a match that could go on
UNFINISHED_PAUSE = 2.5  # more, in a turn whose number or match is not complete
OTHER_SPEECH = 0.12  # ends a number
HESITATION = 0.7  # of other speech, ends a turn's number that is not complete
JOIN = 0.5  # of silence, after which "forty two" is 40 and 2
AUDIBLE_PAUSE = 0.1
COMMIT_DELAY = 0.2  # at which a word needs the settings' commit_lead
MATCH_DELAY = 0.16  # after which a match is final, if nothing extends it
PATIENCE = 2.0  # after which a word needs no lead
TRAILING = 0.3  # speech so soon after a result belongs to the same turn

MOST_WORDS = 2048  # that wait for their number or match to be judged
OTHER_READING_COST = 4.0
_EXTENSION_LEAD = 10.0  # beyond a hesitation's penalty, that a match needs over a longer one
_FEW_STRIPS, _MANY_STRIPS = 168, 2048
_NARROW_BEAM = 120.0  # with one, a loop of words needs fewer strips
_MATCH_FORESIGHT, _MOST_FORESIGHT = 3, 8
_FEWEST_UNDER_EXPECTATIONS, _STRIPS_UNDER_EXPECTATIONS = 76, 768
_STRIPS_FOR_EACH_ALTERNATIVE = 160
_TALK_STRIPS, _TALK_FORESIGHT = 448, 5
_TWIN_STEPS = 5  # "one" may be final while it is still open whether a string or a sentence goes on
_WIDE = {"beam": lib.ASR_MAX_BEAM, "foresight": 3}
_STEERED = {"follows_acceptor": 1}
_ITEMS = {
    "arcs": "asr_arc",
    "nodes": "asr_node",
    "units": "uint16_t",
    "words": "asr_word",
    "readings": "asr_reading",
    "acceptor": "int32_t",
    "accepting": "uint8_t",
}


class Rows(NamedTuple):
    """What the rows of a network's scores are like."""

    units: int
    silent_units: int = 1
    cues: int = 0
    step_ms: int = HOP_MS
    look_ahead_ms: int = 0

    @classmethod
    def of(cls, model: Model) -> "Rows":
        network = model.network
        return cls(
            network.units,
            max(model.lexicon.units_of((SILENCE,))) + 1,
            network.cues,
            network.step * HOP_MS,
            (network.context[1] + DELTA_REACH + 2 - network.step) * HOP_MS,
        )

    def steps(self, seconds: float) -> int:
        return max(round(min(seconds * 1000 / self.step_ms, 2**30)), 1)


class Task:
    """`struct` is the asr_task, and `arrays` has what each of its pointers points to.

    Any number of decoders may share one, and it pickles.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.arrays: dict[str, Any] = {}
        self.struct = ffi.new("asr_task *", self._for_c(fields))
        self.width = fields["scoring"]["units"] + fields["scoring"]["cues"]
        self.memory_bytes: int = lib.asr_decoder_bytes(self.struct)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fields,)

    def changed(self, **changes: Any) -> "Task":
        """The same with other fields. A dict changes some of those of a struct within it."""
        merged = {
            name: self.fields.get(name, {}) | value if isinstance(value, dict) else value
            for name, value in changes.items()
        }
        return Task(self.fields | merged)

    def _for_c(self, fields: dict[str, Any]) -> dict[str, Any]:
        converted = dict(fields)
        for name, value in fields.items():
            if isinstance(value, dict):
                converted[name] = self._for_c(value)
            elif isinstance(value, np.ndarray):
                converted[name] = self.arrays[name] = ffi.from_buffer(f"{_ITEMS[name]}[]", value)
        return converted


def make_task(
    graph: Graph,
    settings: DecoderSettings,
    rows: Rows,
    *,
    has_matches: bool = False,
    decides_early: bool = True,
    acceptor: "Acceptor | None" = None,
    pause: float = PAUSE,
) -> Task:
    """Without `decides_early` the acceptor steers the search. With it, it is tried on phrases."""
    packed, steps = pack(graph, () if has_matches else settings.word_odds), rows.steps
    rules = {
        "readings": reading_table(packed.meanings, has_matches),
        "meanings": len(packed.meanings),
        "counts_words": len(packed.meanings) == 1 and not has_matches,
        "has_matches": has_matches,
        "pause_steps": steps(pause),
        "speech_steps": steps(OTHER_SPEECH),
        "join_steps": steps(JOIN),
        "other_reading_cost": whole_cost(OTHER_READING_COST),
    }
    search = _search(graph, len(packed.arcs), settings, has_matches) | {
        "forgets_speech": has_matches and decides_early,
        "unfinished_pause_steps": steps(pause),
    }
    fields = {
        "graph": _fields_of(packed),
        "rules": rules,
        "scoring": _scoring(settings, rows, has_matches, decides_early),
        "search": search,
        "decides_early": decides_early,
        "most_words": MOST_WORDS,
        "patience": steps(PATIENCE),
        "audible_pause_steps": ceil(AUDIBLE_PAUSE * 1000 / rows.step_ms),
        **_turns(settings, rows, pause),
    }
    if has_matches:
        fields |= _judging_matches(settings, rows, spots=decides_early)
    else:
        fields |= _judging_numbers(settings, rows)
        fields["judges_words"] = decides_early and any(settings.word_weights)
    if acceptor is not None:
        rules |= {"acceptor": acceptor.moves, "accepting": acceptor.accepting}
        if has_matches:  # which in turns the acceptor steers, too
            strips = max(search["strips"], _FEW_STRIPS)
            search |= _pools(strips, strips // 2) | ({} if decides_early else _WIDE | _STEERED)
        elif not decides_early:
            fields |= {"unaided": search, "search": search | _under_expectations(search, rows)}
    return Task(fields)


def _fields_of(packed: PackedGraph) -> dict[str, Any]:
    return {name: getattr(packed, name) for name in ("arcs", "nodes", "units", "words", "ranks")}


def _search(
    graph: Graph, arcs: int, settings: DecoderSettings, has_matches: bool
) -> dict[str, Any]:
    entry = [settings.word_penalty, settings.number_word_penalty, settings.switch_penalty]
    beam = settings.match_beam if has_matches else settings.beam + sum(max(x, 0) for x in entry)
    few = _FEW_STRIPS // 2 if beam < _NARROW_BEAM and not has_matches else _FEW_STRIPS
    arcs -= len(graph.jumps)
    strips = max(min(arcs, few), min(arcs // 3, _MANY_STRIPS), 1)
    foresight = _MATCH_FORESIGHT if has_matches else _MOST_FORESIGHT
    return _pools(strips, min(graph.node_count * 4 // 3 + 1, strips // 2 + 8)) | {
        "beam": _within(beam, SCALE, lib.ASR_MAX_BEAM),
        "foresight": min(max(round(settings.foresight), 1), foresight),
    }


def _under_expectations(plain: dict[str, Any], rows: Rows) -> dict[str, Any]:
    """A path that fits may trail far behind, so the strips bound the work, and not the beam.

    With a narrow beam, they cost about twice what a network with so many units does.
    """
    if plain["beam"] >= _NARROW_BEAM * SCALE:
        strips = max(plain["strips"], _STRIPS_UNDER_EXPECTATIONS)
        return _pools(strips, strips) | _WIDE | _STEERED
    strips = max(_FEWEST_UNDER_EXPECTATIONS, rows.units // 2)
    wider = {"beam": 6 * plain["beam"], "foresight": _MOST_FORESIGHT}
    return _pools(strips, strips) | wider | _STEERED


def ranking_task(task: Task, alternatives: int) -> Task:
    """The same, but it keeps paths with different digits apart until the end."""
    plain = task.fields["search"]
    strips = max(plain["strips"], _STRIPS_UNDER_EXPECTATIONS)
    strips += _STRIPS_FOR_EACH_ALTERNATIVE * alternatives
    foresight = max(plain["foresight"], _WIDE["foresight"])
    if foresight == _MOST_FORESIGHT:  # then a path is in few arcs at a time
        strips = max(plain["strips"], strips // 6)
    search = _pools(strips, strips, links_each=12) | _WIDE | {"distinct": 1, "foresight": foresight}
    whole = {} if task.fields["decides_early"] else {"min_confidence": 0.0}
    return task.changed(search=search, unaided={"strips": 0}, patience=0, judges_words=0, **whole)


def talk_task(task: Task, packed: PackedGraph, settings: DecoderSettings) -> Task:
    """The same, but on a graph that has common words too. They do the work of the judge."""
    search = _pools(_TALK_STRIPS, _TALK_STRIPS // 4) | {
        "beam": _within(settings.talk_beam, SCALE, lib.ASR_MAX_BEAM),
        "foresight": _TALK_FORESIGHT,
        "twin_steps": _TWIN_STEPS,
    }
    scoring = {"cue_weight": settings.talk_cue_weight}
    return task.changed(graph=_fields_of(packed), search=search, scoring=scoring, judges_words=0)


def _pools(strips: int, nodes: int, links_each: int = 6) -> dict[str, int]:
    links = min(max(links_each * nodes, _FEW_STRIPS), lib.ASR_MAX_POOL)
    return {"strips": strips, "nodes": nodes, "links": links}


def _within(nats: float, least: int, most: int) -> int:
    return min(max(round(nats * SCALE), least), most)


def _scoring(
    settings: DecoderSettings, rows: Rows, has_matches: bool, spots: bool
) -> dict[str, Any]:
    bonus = settings.match_silence_bonus if has_matches else settings.silence_bonus
    discount = settings.other_speech_discount
    if has_matches:
        discount = settings.spotting_discount if spots else settings.match_discount
    most = lib.ASR_MAX_BONUS // 2
    return {
        "units": rows.units,
        "silent_units": rows.silent_units,
        "cues": rows.cues,
        "range": _within(settings.score_range, 1, lib.ASR_SCORE_RANGE),
        "silence_bonus": _within(bonus, -most, most),
        "other_speech_discount": _within(discount, -most, most),
        "cue_weight": 0.0 if has_matches else settings.cue_weight,
        "cue_floor": settings.cue_floor,
        "cue_ceiling": settings.cue_ceiling,
    }


def _judging_numbers(settings: DecoderSettings, rows: Rows) -> dict[str, Any]:
    return {
        "commit_lead": max(whole_cost(settings.commit_lead), 0),
        "commit_steps": rows.steps(COMMIT_DELAY),
        "word_bias": settings.word_bias,
        "margin_weight": settings.margin_weight,
        "fit_weight": settings.fit_weight,
        "gap_bias": settings.gap_bias,
        "evidence_weights": settings.word_weights,
    }


def _judging_matches(settings: DecoderSettings, rows: Rows, spots: bool) -> dict[str, Any]:
    *weights, least = settings.spotting_weights if spots else settings.alone_weights
    return {
        "commit_lead": max(whole_cost(settings.hesitation_penalty + _EXTENSION_LEAD), 0),
        "commit_steps": rows.steps(MATCH_DELAY),
        "word_bias": settings.match_margin_weights[0],
        "margin_weight": settings.match_margin_weights[1],
        "evidence_weights": weights,
        "least_log_odds": least,
    }


def _turns(settings: DecoderSettings, rows: Rows, pause: float) -> dict[str, int]:
    return {
        "unfinished_pause_steps": rows.steps(pause + UNFINISHED_PAUSE),
        "unfinished_speech_steps": rows.steps(HESITATION),
        "trailing_steps": rows.steps(TRAILING),
        "lag_steps": max(ceil(rows.look_ahead_ms / rows.step_ms), 0),
        "speech_bias": whole_cost(settings.speech_bias),
        "speech_limit": _within(settings.speech_limit, 1, lib.ASR_MAX_BEAM),
        "speech_onset": _within(settings.speech_onset, 1, lib.ASR_MAX_BEAM),
    }
