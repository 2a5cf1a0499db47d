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
GROUP_PAUSE = 3.0  # across which groups of digits that are too short may join, when they are sought
OTHER_SPEECH = 0.12  # ends a number
HESITATION = 0.9  # of other speech, ends a number that is not complete
LONGEST_TURN = 30.0
JOIN = 0.5  # of silence, after which "forty two" is 40 and 2
AUDIBLE_PAUSE = 0.1
COMMIT_DELAY = 0.2  # at which a word needs the settings' commit_lead
PATIENCE = 2.0  # after which a word needs no lead
TRAILING = 0.3  # speech so soon after a result belongs to the same turn

MOST_WORDS = 2048  # that wait for their number or match to end
OTHER_READING_COST = 4.0
_REFUSAL_COST = 3.5  # and half a word's penalty: the most that an expectation may force
_MATCH_BEAM = 60.0
SPEECH_LIMIT = 2.0  # the most that one step adds to the evidence of speech
_FEW_ACTIVE, _MANY_ACTIVE = 168, 2048  # arcs
_DECOY_ARCS = 320  # about so many of any grammar's are seldom active, and a device has little RAM
_ACTIVE_FOR_EACH_ALTERNATIVE = 160
_ACTIVE_FOR_EACH_ROOT_OF_NGRAMS = 1.5
_ACTIVE_FOR_EACH_ROOT_OF_ARCS = 5.0
_FEW_NODES = 128
_RARE_WORD = 10.0  # its negative log probability, which the beam must hold
_NARROW_BEAM = 120.0  # with one, a loop of words needs fewer active arcs
_MATCH_LOOK_AHEAD, _MOST_LOOK_AHEAD = 3, 8  # steps
_LOOK_AHEAD_TIMES_BEAM = 80.0  # a model that bears a narrow beam bears a long look-ahead too
_WIDE = {"beam": lib.ASR_MAX_BEAM, "look_ahead": 3}
_ITEMS = {
    "arcs": "asr_arc",
    "nodes": "asr_node",
    "words": "asr_word",
    "branches": "asr_branch",
    "readings": "asr_reading",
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
        return max(round(min(min(seconds, 2**30) * 1000 / self.step_ms, 2**30)), 1)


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
                item = _ITEMS.get(name) or f"{value.dtype.name}_t"
                converted[name] = self.arrays[name] = ffi.from_buffer(f"{item}[]", value)
        return converted


class Expected(NamedTuple):
    """An acceptor of digits, and what follows from it for numbers that are said in groups."""

    acceptor: "Acceptor"
    joins_below: int = 0  # digits; a group with fewer may be a part of a number
    is_strict: bool = False  # whether few strings of the right length would pass by chance


def make_task(
    graph: Graph,
    settings: DecoderSettings,
    rows: Rows,
    *,
    matching: dict[str, Any] | None = None,
    decides_early: bool = True,
    takes_turns: bool = False,
    expected: Expected | None = None,
    pause: float = PAUSE,
) -> Task:
    """The acceptor steers the search, but where phrases are sought: then it is tried on each.

    `matching` has the fields of a grammar's task, from match_task.py.
    """
    packed, steps, has_matches = pack(graph), rows.steps, matching is not None
    unfinished = steps(pause + UNFINISHED_PAUSE if takes_turns else max(pause, GROUP_PAUSE))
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
    is_steered = expected is not None and (takes_turns or not decides_early)
    search = _search(graph, len(packed.arcs), settings, has_matches, is_steered) | {
        "forgets_speech": has_matches and decides_early,
        "unfinished_pause_steps": steps(pause) if has_matches and not takes_turns else unfinished,
    }
    fields = {
        "graph": _graph_fields(graph, packed, settings),
        "rules": rules,
        "scoring": _scoring(settings, rows),
        "search": search,
        "refusal_cost": whole_cost(_REFUSAL_COST + max(settings.word_penalty, 0) / 2),
        "decides_early": decides_early,
        "takes_turns": takes_turns,
        "most_words": MOST_WORDS,
        "patience": steps(PATIENCE),
        "audible_pause_steps": ceil(AUDIBLE_PAUSE * 1000 / rows.step_ms),
        "unfinished_pause_steps": unfinished,
        **_endpointing(settings, rows),
    }
    if matching is None:
        fields |= _number_fields(settings, rows)
    if expected is not None:
        rules |= {"acceptor": expected.acceptor.moves, "accepting": expected.acceptor.accepting}
        bears_speech = takes_turns or expected.is_strict
        fields |= {
            "unfinished_speech_steps": steps(HESITATION if bears_speech else OTHER_SPEECH),
            "joins_below": expected.joins_below,
            "cuts": expected.is_strict,
        }
    return Task(fields).changed(**matching) if matching else Task(fields)


def _graph_fields(graph: Graph, packed: PackedGraph, settings: DecoderSettings) -> dict[str, Any]:
    fields = {name: getattr(packed, name) for name in ("arcs", "nodes", "units", "words", "ranks")}
    fields |= {"word_count": len(packed.words), "after_number": graph.after_number}
    if model := graph.language_model:
        fields["language"] = model.arrays | {
            "word_contexts": model.word_contexts,
            "pair_count": len(model.arrays["pairs"]),
            "own_words": packed.own_words,
            "own_word_count": len(packed.own_words),
            "weight": _within(settings.language_weight, 0, lib.ASR_MAX_COST * 8 // 255),
        }
    return fields


def _search(
    graph: Graph, arcs: int, settings: DecoderSettings, has_matches: bool, is_steered: bool
) -> dict[str, Any]:
    entry = [settings.word_penalty, settings.number_word_penalty, settings.switch_penalty]
    if graph.language_model:
        entry = [_RARE_WORD * settings.language_weight]
    beam = _MATCH_BEAM if has_matches else settings.beam + sum(max(x, 0) for x in entry)
    is_narrow = beam < _NARROW_BEAM and not has_matches
    arcs -= len(graph.epsilons)
    share = (arcs - _DECOY_ARCS * has_matches) // 3
    if has_matches and share > _FEW_ACTIVE:  # a path is in few of the many copies of a rule
        widest = int(np.bincount([each.source for each in graph.chains]).max())
        share = min(share, round(_ACTIVE_FOR_EACH_ROOT_OF_ARCS * arcs**0.5) + widest)
    actives = max(min(arcs, _FEW_ACTIVE // (1 + is_narrow)), min(share, _MANY_ACTIVE), 1)
    nodes = min(graph.node_count * 4 // 3 + 1, actives // 2 + 8)
    if has_matches:
        nodes = min(nodes, max(actives // 4, _FEW_NODES))
    if is_steered:
        actives = max(actives, _FEW_ACTIVE if has_matches else 100 if is_narrow else 768)
        nodes = actives // 2
    if graph.language_model:
        actives += round(_ACTIVE_FOR_EACH_ROOT_OF_NGRAMS * graph.language_model.ngrams**0.5)
        nodes = actives // 3
    look_ahead = max(round(_LOOK_AHEAD_TIMES_BEAM / max(settings.beam, 1)), 1)
    return _pools(actives, nodes) | {
        "beam": _within(beam, SCALE, lib.ASR_MAX_BEAM),
        "look_ahead": min(look_ahead, _MATCH_LOOK_AHEAD if has_matches else _MOST_LOOK_AHEAD),
        "follows_acceptor": is_steered,
    }


def ranking_task(task: Task, alternatives: int) -> Task:
    """The same, but it keeps paths with different digits apart until the end."""
    plain = task.fields["search"]
    actives = max(plain["actives"], 768) + _ACTIVE_FOR_EACH_ALTERNATIVE * alternatives
    look_ahead = max(plain["look_ahead"], _WIDE["look_ahead"])
    if look_ahead == _MOST_LOOK_AHEAD:  # then a path is in few arcs at a time
        actives = max(plain["actives"], actives // 6)
    search = _pools(actives, actives, 12) | _WIDE | {"distinct": 1, "look_ahead": look_ahead}
    whole = {} if task.fields["decides_early"] else {"min_confidence": 0.0}
    return task.changed(search=search, patience=0, least_word_confidence=0.0, **whole)


def _pools(actives: int, nodes: int, links_each: int = 6) -> dict[str, int]:
    links = min(max(links_each * nodes, _FEW_ACTIVE), lib.ASR_MAX_POOL)
    return {"actives": actives, "nodes": nodes, "links": links}


def _within(nats: float, least: int, most: int) -> int:
    return min(max(round(nats * SCALE), least), most)


def _scoring(settings: DecoderSettings, rows: Rows) -> dict[str, Any]:
    most = lib.ASR_MAX_BONUS // 2
    return {
        "units": rows.units,
        "silent_units": rows.silent_units,
        "cues": rows.cues,
        "silence_bonus": _within(settings.silence_bonus, -most, most),
        "garbage_penalty": _within(settings.garbage_penalty, -most, most),
        "cue_weight": settings.cue_weight,
    }


def _number_fields(settings: DecoderSettings, rows: Rows) -> dict[str, Any]:
    return {
        "commit_lead": max(whole_cost(settings.commit_lead), 0),
        "commit_steps": rows.steps(COMMIT_DELAY),
        "word_bias": settings.word_bias,
        "margin_weight": settings.margin_weight,
        "fit_weight": settings.fit_weight,
        "gap_bias": settings.gap_bias,
        "language_bias": settings.language_bias,
        "least_word_confidence": settings.least_word_confidence,
    }


def _endpointing(settings: DecoderSettings, rows: Rows) -> dict[str, int]:
    return {
        "longest_turn_steps": rows.steps(LONGEST_TURN),
        "trailing_steps": rows.steps(TRAILING),
        "lag_steps": max(ceil(rows.look_ahead_ms / rows.step_ms), 0),
        "speech_bias": whole_cost(settings.speech_bias),
        "speech_limit": whole_cost(SPEECH_LIMIT),
        "speech_onset": _within(settings.speech_onset, 1, lib.ASR_MAX_BEAM),
    }
