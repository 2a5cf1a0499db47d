"""The C search under the address and undefined-behaviour sanitizers, with every limit pressed."""

import shutil
import subprocess
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from asr_oracle._native import ffi
from asr_oracle.automata import of_strings
from asr_oracle.decoding.decoder import decode
from asr_oracle.decoding.expectations import luhn, of_length
from asr_oracle.decoding.graph import word_loop
from asr_oracle.decoding.match_graph import match_graph
from asr_oracle.decoding.match_task import match_fields
from asr_oracle.decoding.task import Expected, Rows, make_task, ranking_task
from asr_oracle.grammar import GrammarSource, compile_grammar
from asr_oracle.model import language_model
from asr_oracle.model.language_model import LanguageModel
from asr_oracle.model.settings import DecoderSettings

HERE = Path(__file__).parent
NATIVE = HERE.parents[1] / "decoders"
FLAGS = "-std=c99 -pedantic -Wall -Wextra -Werror -O0 -g -fno-sanitize-recover=all"
ARRAYS = ("arcs", "nodes", "units", "words", "readings", "acceptor", "accepting", "own_words")
ARRAYS += ("first_ways", "ways", "is_vowel", *language_model.ARRAYS)
ACCEPTORS = [
    None,
    None,
    of_length(5, 9),
    luhn(),
    of_strings(["12", "407"]),
]


def damaged(rng, model, units):
    """With some numbers changed, and yet such that a file of it would be opened."""
    tensors = {name: each.copy() for name, each in model.to_tensors().items()}
    for name in rng.choice([name for name in tensors if "spellings" not in name], 2):
        stored = tensors[name].view(np.uint8)
        stored[rng.integers(len(stored))] = rng.choice([0, 1, 2, 7, 40, 255])
    try:
        return LanguageModel.from_tensors(tensors, units)
    except ValueError:
        return damaged(rng, model, units)


def random_graph(rng, tones, settings, has_matches, spots, dictates):
    if not has_matches:
        model, lexicon = tones.model.language_model, tones.model.lexicon
        model = damaged(rng, model, len(lexicon.units)) if model and rng.random() < 0.5 else model
        return word_loop(lexicon, settings, model, dictates), None
    a, b, c = rng.choice(list(tones.model.lexicon.words), 3)
    model = replace(tones.model, decoder=settings)
    last = "<dictation>" if model.language_model and rng.random() < 0.3 else b
    rules = f"public <a> = {a} [{b}+] | {c} {a} {last};"
    source = GrammarSource(rules, wake=(c,) * (spots and rng.random() < 0.3))
    grammar = compile_grammar(source, model.lexicon)
    return match_graph(grammar, model, spots), match_fields(grammar, model, spots)


def random_case(rng, languages):
    tones = rng.choice(languages)
    numbers = [each.name for each in fields(DecoderSettings) if isinstance(each.default, float)]
    extremes = rng.choice([-1e6, -3, 0, 0, 2, 5, 12, 12, 1e6], len(numbers)).tolist()
    changes = {name: x for name, x in zip(numbers, extremes, strict=True) if rng.random() < 0.3}
    settings = replace(tones.model.decoder, **changes)
    has_matches, early = rng.random(2) < [0.4, 0.7]
    acceptor, takes_turns = rng.choice(ACCEPTORS), bool(early and rng.random() < 0.5)
    dictates = bool(early and not has_matches and not acceptor and rng.random() < 0.5)
    rows = Rows(len(tones.lexicon.units), 1, int(rng.integers(2)), 20)
    graph, matching = random_graph(rng, tones, settings, has_matches, bool(early), dictates)
    task = make_task(
        graph,
        settings,
        rows,
        matching=matching,
        decides_early=bool(early),
        takes_turns=takes_turns,
        expected=acceptor and Expected(acceptor, int(rng.choice([0, 9])), bool(rng.integers(2))),
        pause=rng.choice([0.02, 1]),
    )
    task = ranking_task(task, 1) if rng.random() < 0.2 else task
    pools = {"actives": [1, 5, 40, 150], "nodes": [1, 4, 60, 60], "links": [2, 20, 150, 400]}
    task = task.changed(
        search={name: int(rng.choice(sizes)) for name, sizes in pools.items()},
        dictates=dictates,
        longest_turn_steps=int(rng.choice([20, 1500])),
        whole_weights=rng.normal(0.3, 1, 10).tolist(),
        most_words=int(rng.choice([1, 3, 50])),
    )
    text = " ".join(rng.choice([*tones.lexicon.words, *"___**"], rng.integers(0, 30)))
    scores = tones.scores(text, noise=3) * rng.choice([0, 0.1, 1, 1, 1, 100])
    scores = np.column_stack([scores, rng.normal(0, 5, (len(scores), rows.cues))])
    broken = rng.random(scores.shape) < rng.choice([0, 0, 0.02, 0.9])
    scores[broken] = rng.choice([np.nan, np.inf, -np.inf, 3e38, -3e38], broken.sum())
    return task, scores.astype("f")


def serialized(task, scores):
    arrays = [ffi.buffer(task.arrays[name]) if name in task.arrays else b"" for name in ARRAYS]
    parts = [bytes(each) for each in (ffi.buffer(task.struct), *arrays, scores)]
    return np.array([len(part) for part in parts], np.uint32).tobytes() + b"".join(parts)


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
@pytest.mark.parametrize("form", ["", "-DASR_PORTABLE_ONLY"])
def test_the_search_is_clean_under_the_sanitizers(tones, talk, tones_of, tmp_path, form):
    sources = [HERE / "search_driver.c", *NATIVE.glob("search*.c"), *NATIVE.glob("decoder*.c")]
    sources.append(NATIVE / "verifier.c")
    sanitize = "-fsanitize=address,undefined,float-cast-overflow"
    driver = tmp_path / "driver"
    subprocess.run(
        ["gcc", *f"{FLAGS} {form}".split(), sanitize, "-I", NATIVE, *sources, "-lm", "-o", driver],
        check=True,
    )

    rng = np.random.default_rng(len(form))
    languages = [tones, talk, talk, tones_of("one two yes", fillers=False)]
    cases = [random_case(rng, languages) for _ in range(200)]
    ran = subprocess.run(
        [driver],
        input=b"".join(serialized(*case) for case in cases),
        capture_output=True,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
        timeout=120,
    )
    assert (ran.returncode, ran.stderr.decode()) == (0, "")
    # Dirty memory and the plain loop in place of vectors must change nothing.
    expected = [
        [f"{each.kind}:{each.word}:{each.end}:{each.digits}" for each in decode(task, scores)]
        for task, scores in cases
    ]
    assert [line.split() for line in ran.stdout.decode().splitlines()] == expected
