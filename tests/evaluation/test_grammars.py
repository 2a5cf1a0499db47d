import json
import re
from pathlib import Path

import pytest
import soundfile

from asr_oracle.cli.decode import EXAMPLE
from asr_oracle.evaluation.keyword_spotting import KeywordSpotting, mark_hits

GRAMMAR = """#JSGF V1.0; grammar g;
public <dial> = one (two | four | forty) {Line};
public <stop> = zero zero;
"""


@pytest.fixture
def commands(write_set):
    labels = [("dial", {"line": 2}), ("dial", {"line": 40}), ("dial", {"line": 2}), (None, {})]
    write_set("a", *((spoken, None, None) for spoken in ("one two", "one forty", "one four", "")))
    rows = ({"path": f"a-{at}.wav", "intent": x, "slots": y} for at, (x, y) in enumerate(labels))
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("g.jsgf").write_text(GRAMMAR)
    return "a.jsonl", "--grammar", "g.jsgf"


def test_a_grammars_intents_and_slots_are_scored(commands, run_eval):
    status, [record], err = run_eval(*commands, "--fail-under", "80", "--report", "r.html")
    assert (status, record["command_accuracy"], record["intent_accuracy"]) == (1, 75, 100)
    assert "good has 75.00% command accuracy" in err
    assert "--grammar g.jsgf" in Path("r.html").read_text()


def test_another_recognizers_text_is_read_with_the_same_grammar(commands, run_eval):
    Path("h").write_text("a-0 One, two.\na-1 Um, one, 40.\na-2 one two\na-3 hello")
    _, [_, other], _ = run_eval(*commands, "--hypothesis", "h")
    assert other["command_accuracy"] == 100


def test_spotting_counts_misses_and_false_alarms_an_hour(write_set, run_eval):
    phrase = "zero four one five five nine two"
    write_set("quiet", ("", "", None))
    Path("wake.csv").write_text(f"path,text\n{EXAMPLE},{phrase}\nquiet-0.wav,well {phrase}\n")
    Path("talk.csv").write_text(f"path,text\n{EXAMPLE},nothing of the kind\n")
    options = ("--model", "default", "--phrase", phrase, "--find", "--report", "r.html")
    _, records, _ = run_eval("wake.csv", "talk.csv", *options)
    assert [(x["misses"], x["miss_rate"], x["false_alarms"]) for x in records] == [
        (1, 50, 0),
        (0, None, 1),
    ]
    pooled = records[0]["pooled"]
    assert pooled["false_alarms_an_hour"] == pytest.approx(
        3600 / (2 * soundfile.info(EXAMPLE).duration + 0.2)
    )
    assert pooled["curve"][-1]["miss_rate"] == 50
    page = Path("r.html").read_text()
    assert re.search('aria-label="([^"]*)', page)[1].startswith("Misses against false alarms")
    assert "default misses 1 of 2 phrases" in page


def test_the_curve_trades_misses_for_false_alarms_as_the_threshold_falls():
    candidates = [
        *mark_hits(["hi"], [(0.6, "hi"), (0.9, "hi")]),
        *mark_hits([], [(0.8, "hi"), (0.1, "hi")]),
        *mark_hits(["hi", "bye", "bye"], [(0.5, "hi"), (0.5, "bye")]),
    ]
    assert KeywordSpotting(4, 0, 0, 0.5, candidates).curve == [(0.9, 75, 0), (0.5, 25, 4)]
