import warnings

import pytest

from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError
from asr_oracle.grammar import GrammarSource, grammar_for, read_source


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "lights on\nwhat's the time\nroom 12",
        "\r\n  Lights   ON!\r\n\r\nWhat\u2019s the time?\r\nRoom\u00a012.\r\nlights on\r\n",
        "1. Lights on\n2) What's the time\n(3) Room 12\n",
        "a) Lights on\nb) What's the time\nc) Room 12\n",
        "lights on // the hall\nwhat's the time   # a clock\nroom 12\t# or [13]\n",
        "Commands:\n- lights on\n* what's the time\n\u2022 room \u0661\u0662\n",
        "Phrase\n```\nlights on \U0001f469\u200d\U0001f527\nwhat's the time\nroom 12\n```",
        "Kitchen voice commands\n\nlights on\nwhat's the time\nroom 12\n",
        "My kitchen,,\n,,\nphrase,,\nlights on,,\nwhat's the time,,\nroom 12,,\n",
        "Kitchen\n=======\nLights:\n- Lights on\n\nOthers:\n- What's the time\n- Room 12\n",
        "1\tlights on\n2\twhat's the time\n3\troom 12\n",
        'sep=;\n"1";"Lights, on"\n"2";"what\'s the time"\n"3";"room 12"\n',
        "# the hall\nlights on,,\n-----\n// more\nwhat's the time,,\n,,\n\u201croom 12\u201d,,\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_typed(compiled, tmp_path, text, encoding):
    (tmp_path / "list.txt").write_bytes(text.encode(encoding))
    heard = compiled(read_source(tmp_path / "list.txt"))
    assert heard.grammar.intents == ("lights on", "what's the time", "room 12")
    assert heard("room twelve") == ("room 12", {}, "12")


def test_numbers_that_may_be_part_of_the_phrases_are_kept_with_a_warning(compiled):
    heard = compiled("1 minute\n2 minutes")
    assert heard("two minutes").intent == "2 minutes" and "only number the lines" in heard.warnings
    assert compiled("1\n2")("two").intent == "2"


@pytest.mark.parametrize(
    "text", ["stop it\n\nlights on\nlights off", "Stop it\n\nGo on\n\nGo back", "list commands\ngo"]
)
def test_a_first_phrase_is_not_taken_for_a_title(compiled, text):
    assert len(compiled(text).grammar.intents) == len([*filter(None, text.split("\n"))])


def test_a_hyphen_stays_in_a_word_but_parts_a_number(compiled):
    heard = compiled("Wi-Fi on\ntwenty-one")
    assert heard("wi-fi on") and heard("twenty one") == ("twenty-one", {}, "21")


@pytest.mark.parametrize("line", ["call <digits>", "yes | no", "[please] go", "to (1..9)"])
def test_syntax_in_a_plain_list_is_not_taken_for_words(compiled, line):
    with pytest.raises(AsrOracleError, match=r"line 2: .* need a JSGF file"):
        compiled(f"stop\n{line}")


def test_a_second_column_is_not_taken_for_more_words(compiled):
    with pytest.raises(AsrOracleError, match="line 1: a list has one column"):
        compiled("phrase,intent\nlights on,switch")


@pytest.mark.parametrize(
    "text", ["yes, no, agent", "yes;no", "lights on\tON\nstop\tOFF", "go,start", "yes # agreed"]
)
def test_a_line_that_may_hold_more_than_a_phrase_is_named(compiled, text):
    assert "line 1: all of" in compiled(text).warnings


def test_punctuation_and_initials_stay_in_their_phrases(compiled):
    heard = compiled("A. Smith\nB. Jones\nyes, please\nroom 1,200\npress #")
    assert heard.grammar.intents == ("a smith", "b jones", "yes please", "room 1,200", "press #")
    assert not heard.warnings


@pytest.mark.parametrize("text", ['<?xml version="1.0"?>\n<grammar/>', "#ABNF 1.0;\n$a = go;"])
def test_a_grammar_in_another_format_is_not_taken_for_phrases(compiled, text):
    with pytest.raises(AsrOracleError, match="XML and ABNF grammars are not read"):
        compiled(text)


def test_phrases_join_a_grammar_and_need_words(compiled):
    heard = compiled(GrammarSource("public <go> = go on;", phrases=("Hey, Robot",)))
    assert heard.grammar.intents == ("go", "hey robot")
    with pytest.raises(AsrOracleError, match='"!" has no words'):
        compiled(GrammarSource(phrases=("!",)))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("yes\nno\nup\ndown\nleft\nright\non\noff\nstop\ngo", ""),
        ("turn right\nturn write", 'too alike to be told apart: "turn right" and "turn write"'),
        ("ice cream\ni scream", "too alike"),
        ("public <a> = call (tom | ann | dom) {who} [now];", "too alike"),
        ("public <a> = call (tom | dom);", ""),
        ("eye\nstop", 'too short to be told from other sounds: "eye"'),
        ("public <a> = go; public <b> = go <VOID>;", 'no sentence can give "b"'),
        ("public <x> = go on; public <y> = <x>;", '<x> hides <y> in "go on"'),
        ("public <x> = go [on]; public <y> = go on [now];", '<x> hides <y> in "go on"'),
        ("public <a> = dial [to] <digits> {n};", '"to" may be "two"'),
        ("public <a> = dim to <number> {n} | set for <time> {t} | spell <letters> {l};", ""),
    ],
)
def test_phrases_that_are_too_alike_or_too_short_are_named(compiled, text, warning):
    warned = compiled(text).warnings
    assert warning in warned and bool(warned) == bool(warning)


class AnyEnglish:
    """Stands in for a model."""

    lexicon = grammar = language_model = None


def test_a_grammar_is_compiled_and_warned_of_once_until_its_file_changes(tmp_path):
    model, path = AnyEnglish(), tmp_path / "list.txt"
    path.write_text("go\nsmart mirror")
    with warnings.catch_warnings(action="error"):
        first = grammar_for(model, path)
        with pytest.warns(AsrOracleWarning, match=r'too short to be spotted .*: "go";'):
            assert grammar_for(model, path, find=True) is first
        assert grammar_for(model, str(path), find=True) is first
    path.write_text("stop")
    assert grammar_for(model, path).intents == ("stop",)


HOUSE = "public <go> = go to <room> {room}; <room> = hall; public <stop> = stop;"


def test_a_list_fills_a_rule_from_python_or_from_a_file(tmp_path):
    (tmp_path / "rooms.csv").write_text("Room\r\n1. Kid's Room\r\n\r\n2. Studio 54\r\n")
    with pytest.warns(AsrOracleWarning, match='"Room" is taken as a heading'):
        from_file = grammar_for(AnyEnglish(), HOUSE, lists={"room": tmp_path / "rooms.csv"})
    given = {"room": ["Kid's Room", "Studio 54"], "stop": ["halt"]}
    for grammar in (from_file, grammar_for(AnyEnglish(), HOUSE, lists=given)):
        found = grammar.find(["go", "to", "hall", "go", "to", "studio", "fifty", "four"])
        assert [meant.slots for *_, meant in found] == [{"room": "Studio 54"}]
    assert grammar.find(["stop", "halt"]) == [(1, 2, ("stop", {}, ""))]
    assert GrammarSource.from_bytes(grammar.source.to_bytes()).lists == grammar.source.lists


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"grammar": HOUSE, "lists": {"rooms": ["hall"]}}, "it uses no rule <rooms>"),
        ({"grammar": HOUSE, "lists": {"room": ["a | b"]}}, "the list <room>: .* not plain words"),
        ({"grammar": HOUSE, "lists": ["hall"]}, "lists go by their rules' names"),
        ({"phrases": ["go"], "lists": {"room": ["hall"]}}, "only a JSGF grammar has rules"),
        ({"wake": "computer"}, "give a grammar or a phrase to follow it"),
        ({"grammar": HOUSE, "wake": ""}, "the wake phrase: .* has no words"),
        ({"grammar": HOUSE, "wake_timeout": 3}, "needs a wake phrase"),
    ],
)
def test_a_list_or_a_wake_phrase_that_cannot_be_used_is_refused(arguments, cause):
    with pytest.raises(AsrOracleError, match=cause):
        grammar_for(AnyEnglish(), **arguments)


def test_wrong_arguments_are_explained():
    assert grammar_for(AnyEnglish()) is None
    assert grammar_for(AnyEnglish(), phrases="lights on").intents == ("lights on",)
    assert grammar_for(AnyEnglish(), "#JSGF V1.0; public <a> = go;").intents == ("a",)
    for arguments in ({"phrases": [1]}, {"grammar": ["go"]}, {"lexicon": "a.dict"}):
        with pytest.raises(UsageError):
            grammar_for(AnyEnglish(), **arguments)
    with pytest.raises(AsrOracleError, match=r"no such grammar file; .* amount, date, menu, timer"):
        grammar_for(AnyEnglish(), "timers")
