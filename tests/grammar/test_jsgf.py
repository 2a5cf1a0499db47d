import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar import GrammarSource, read_source
from asr_oracle.grammar.limits import MAX_BYTES

HEAD = "#JSGF V1.0;\ngrammar test;\n"


@pytest.mark.parametrize(
    ("rules", "said", "slots"),
    [
        ("(small | LARGE) {Size} tea", "large tea", {"Size": "LARGE"}),
        ("(yes | yeah) { answer = Yes }", "yeah", {"answer": "Yes"}),
        ("go {a='x y'} {b=\"z\"} {} {c=\\{\\}}", "go", {"a": "x y", "b": "z", "c": "{}"}),
        ("go {a={x\\}}", "go", {"a": "{x}"}),
        ("go north {way}", "go north", {"way": "north"}),
        ("(big (red {hue}) car) {thing}", "big red car", {"hue": "red", "thing": "big red car"}),
        ("go [please] {polite=yes}", "go", {}),
        ("go [please] {polite=yes}", "go please", {"polite": "yes"}),
        ("go <NULL> {kind=plain}", "go", {"kind": "plain"}),
        ("((ham | blue cheese) {top} [and])+", "ham and blue cheese", {"top": "ham, blue cheese"}),
        ("(go [<a>]) {all}", "go go go", {"all": "go go go"}),
        ('"New York" {city} | "say \\"go\\""', "new york", {"city": "New York"}),
        ("/* a; */ go // b;\n /** <c> */ on", "go on", {}),
        ("(1 | 20) {first} 5 {second}", "twenty five", {"first": "20", "second": "5"}),
        ("(set <number> <yes_no>) {all}", "set ten nope", {"all": "set 10 no"}),
        ("<number> {n}; <number> = one | lots", "lots", {"n": "lots"}),
        ("grammar | public | import", "public", {}),
        ("([go] | <NULL> | [up])* on {x}", "go up go on", {"x": "on"}),
        ('go { this.n = "25"; }', "go", {"n": "25"}),
        ("go {out.n=2; out.way='up'}", "go", {"n": "2", "way": "up"}),
        ("<number> {out.n = rules.number;}", "ten", {"n": "10"}),
        ("go {way:north}", "go", {"way": "north"}),
        ("<test.b>; <b> = go", "go", {}),
    ],
)
def test_tags_fill_slots(compiled, rules, said, slots):
    assert compiled(f"{HEAD}public <a> = {rules};")(said)[:2] == ("a", slots)


@pytest.mark.parametrize(
    "tagged", ["<NULL> {sure}", "{a { b}", "{http://x/?q=}", "{=x}", "{out.n = f(1);}", "{0..9}"]
)
def test_a_tag_that_fills_nothing_is_named(compiled, tagged):
    heard = compiled(f"{HEAD}public <a> = go on {tagged};")
    assert heard("go on").slots == {}
    assert "line 3: the tag {" in heard.warnings and "fills nothing" in heard.warnings


def test_a_package_s_grammar_is_found_in_its_folders(compiled, tmp_path):
    (tmp_path / "com/acme").mkdir(parents=True)
    (tmp_path / "com/acme/nums.gram").write_text("grammar com.acme.nums; public <n> = ten;")
    (tmp_path / "main.gram").write_text("import <com.acme.nums.n>; public <a> = take <n>;")
    assert compiled(read_source(tmp_path / "main.gram"))("take ten")


def test_a_thousand_optional_parts_in_a_row_are_refused(compiled):
    with pytest.raises(AsrOracleError, match="hundreds of optional parts in a row"):
        compiled(f"public <a> = start {'[red] [green] ' * 550};")


def test_right_recursion_may_pass_through_other_rules(compiled):
    heard = compiled(HEAD + "public <a> = stop | <b> | <c>; <b> = go and <a>; <c> = <a> | <VOID>;")
    assert heard("go and go and stop") and not heard("go and")


def test_weights_are_relative_and_zero_is_never(compiled):
    heard = compiled(HEAD + "public <a> = /3.14e1/ red | / 3.14f / green | /0/ blue;")
    assert heard.cost("red") == 0 and heard.cost("green") == pytest.approx(math.log(10), abs=0.04)
    assert not heard("blue")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <a> = go\n<b> = on;", "line 3: the rule <a> is not ended with ;"),
        ("public <a> = go", "line 3: the rule <a> is not ended with ;"),
        ("public <a> = go\npublic <b> = on;", "line 3: the rule <a> is not ended with ;"),
        ("\npublic <a> = (go\n| on;", r"line 4: this \( is not closed with \)"),
        ("public <a> = go | | on;", 'line 3: expected a word.*found "\\|"'),
        ("public <a> = go\n<Size>; <size> = big;", "line 4: <Size> is not .* mean <size>"),
        ("public <a> = <digit>;", "did you mean <digits>"),
        ("public <a> = go;\n<b> = <c>;", "line 4: <c> is not defined"),
        ("public <a> = go;\n<a> = on;", "line 4: <a> is already defined on line 3"),
        ("public <a> = go |\n<a> on;", "line 4: <a> is used inside itself.*left or centre"),
        ("public <a> = go <b> on | up;\n<b> = <a>;", "line 4: <a> is used inside itself"),
        ("public <a> = /-1/ go | /2/ on;", "line 3: a weight is a number from 0 up"),
        ("public <a> = /0/ go | /0/ on;", "line 3: .* weight above 0"),
        ("public <a> = go /2/ | on;", "line 3: a weight stands before"),
        ("public <a> = go {x;", "line 3: this tag is never closed"),
        ("public <a> = go {x;\npublic <b> = up {y};", "line 3: this tag is not closed"),
        ("public <a> = go {x | up {y};", "line 3: this tag is not closed"),
        ("public <a> = (9..1);", "line 3: a range rises through whole numbers"),
        ("public <a> = (0.5..2);", "line 3: a range rises through whole numbers"),
        ("public <a> = (1...12);", r"line 3: a range .* as \(1..12\)"),
        ("public <a> = (1\u202612);", r"line 3: a range .* as \(1..12\)"),
        ("public <a> = turn on:ON;", 'line 3: .* has the marks ":ON"'),
        ("public <a> = go {x=\0};", "line 3: this tag holds a control character"),
        ('public <a> = "go;', "line 3: this quotation is not closed"),
        ("\n/* public <a> = go;", "line 4: this comment is never closed"),
        ("public <NULL> = go;", "line 3: a rule cannot be named <NULL>"),
        ("<a> = go;", "no public rule"),
        ("public <a> = <VOID> | <NULL>;", "nothing that can be said"),
        ("public <a> = go <a>;", "nothing that can be said"),
        ("public <a> = go\n你好;", 'line 4: "你好" is not spelt as English is.*--lexicon'),
        ("import <other.b>; public <a> = go;", "line 3: cannot import <other.b>"),
        (f"public <a> = {'(' * 51}go{')' * 51};", "line 3: brackets may be nested 50 deep"),
        (f"public <a> = {'x' * 101};", "line 3: .* more than 100 letters"),
    ],
)
def test_a_fault_is_reported_with_its_line_and_cause(compiled, rules, message):
    with pytest.raises(AsrOracleError, match=message):
        compiled(HEAD + rules)


def test_the_deepest_brackets_that_are_allowed_compile(compiled):
    body = "go"
    for depth in range(50):
        body = f"[on | up {body}] {{a{depth}}} + {{b{depth}}} + {{c{depth}}}"
    assert compiled(f"public <a> = {body};")("up on")


def test_rules_that_multiply_or_nest_without_bound_are_refused(compiled):
    doubling = "".join(f"<r{n}> = <r{n + 1}> <r{n + 1}>;" for n in range(60))
    with pytest.raises(AsrOracleError, match="too large"):
        compiled(f"public {doubling} <r60> = go;")
    chain = "".join(f"<r{n}> = go <r{n + 1}>;" for n in range(300))
    with pytest.raises(AsrOracleError, match="rules may be nested 200 deep"):
        compiled(f"public {chain} <r300> = go;")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(1000 * MAX_BYTES)
    with pytest.raises(AsrOracleError, match="larger than the limit"):
        read_source(tmp_path / "big")


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("ISO8859-5 en_US", "iso8859-5"), ("", "utf-8-sig"), ("UTF-8", "utf-16"), ("en", "utf-8")],
)
def test_the_header_may_name_the_encoding(compiled, tmp_path, header, encoding):
    text = f"#JSGF V1.0 {header};\r\ngrammar a;\r\npublic <да> = yes;\r\n"
    (tmp_path / "a.gram").write_bytes(text.encode(encoding))
    assert compiled(read_source(tmp_path / "a.gram"))("yes").intent == "да"


@pytest.fixture
def importing(compiled, tmp_path):
    folder = tmp_path / "grammars"
    folder.mkdir()
    (folder / "hues.gram").write_text("grammar a.hues; public <hue> = red | <b>; <b> = <more.hue>;")
    (folder / "more.jsgf").write_text("import <hues.*>; public <hue> = green;\n<bad> = <hue>;")
    (tmp_path / "secret.gram").write_text("public <word> = swordfish;")
    (folder / "link.gram").symlink_to(tmp_path / "secret.gram")

    def importing(text):
        (folder / "main.gram").write_text(HEAD + text)
        return compiled(read_source(folder / "main.gram"))

    return importing


@pytest.mark.parametrize(
    "text",
    [
        "import <hues.hue>; import <hues.hue>; public <a> = <hue>;",
        "import <a.hues.*>; import <more.*>; public <a> = <hues.hue>;",
        "public <a> = <a.hues.hue>;",
    ],
)
def test_public_rules_are_imported_from_files_beside_the_grammar(importing, text):
    heard = importing(text)
    assert heard("red") and heard("green") and heard.grammar.intents == ("a",)
    stored = GrammarSource.from_bytes(heard.grammar.source.to_bytes())
    assert type(heard)(stored)("green") and "grammars" not in repr(stored)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import <hues.b>;", "has no public rule <b>"),
        ("import <hues.*>; import <more.*>;", "<hue> is in both"),
        ("import <../secret.word>;", "cannot import"),
        ("import <link.word>;", "cannot import"),
    ],
)
def test_an_import_reaches_nothing_private_and_nothing_outside(importing, text, message):
    with pytest.raises(AsrOracleError, match=f"main.gram line 3: .*{message}"):
        importing(text + "public <a> = <hue>;")


def test_text_alone_never_opens_a_file(compiled, importing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "grammars")
    with pytest.raises(AsrOracleError, match="cannot import"):
        compiled("import <hues.hue>; public <a> = <hue>;")


PIECES = [*'()[]|*+;=<>{}/"\\\n', "public ", "import ", "<a>", "<b>", "<digits>", "<NULL>", "<x.y>"]
PIECES += [
    " go ",
    " 12 ",
    "{x}",
    "{x=1}",
    "/2/",
    "//",
    "/*",
    "*/",
    "$",
    ".5",
    "-",
    "\ud800",
    "é",
    "٣",
]


@settings(max_examples=200)
@given(
    st.sampled_from(["", HEAD, "public <a> = go ", "<b> = [on <a>]; public <a> = "]),
    st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
)
def test_any_text_gives_a_grammar_or_a_message(compiled, start, rest):
    with contextlib.suppress(AsrOracleError):
        grammar = compiled(start + rest + ";").grammar
        assert grammar.interpret(grammar.sample(np.random.default_rng(0))) is not None
