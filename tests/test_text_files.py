import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.text import iter_lines, numbered_lines, read_text

readers = pytest.mark.parametrize("read", [read_text, lambda path: "".join(iter_lines(path))])


@readers
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *((name, "zéro ثمانية 三") for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")),
        ("cp1252", "zéro, “fünf”, José"),
        ("cp1251", "четыре пять ноль"),
        ("cp1256", "ثمانية واحد صفر"),
    ],
)
def test_text_is_the_same_however_it_was_saved(tmp_path, read, encoding, words, newline):
    text = f"path;text\na.wav;{words}\nb.wav;{words}\n"
    (tmp_path / "a.csv").write_bytes(text.replace("\n", newline).encode(encoding))
    assert read(tmp_path / "a.csv") == text


@readers
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["don\u2019t\n", "£20\n£50\n", "€5", "é", "José\n", "Ñ\n", "über\nÄÖÜ", "“on”", "a"]
)
def test_the_shortest_file_comes_out_right(tmp_path, read, encoding, text):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read(tmp_path / "a.txt") == text


@pytest.mark.parametrize("text", ["àéîõü", "ÄÖÜß äöüß", "€€€€\n" * 9, "yes" + "\N{EM DASH}" * 40])
def test_a_row_of_accents_or_marks_is_no_other_script(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode("cp1252"))
    assert read_text(tmp_path / "a.txt") == text


def test_colour_codes_are_named_with_their_line(tmp_path):
    (tmp_path / "a.txt").write_text("open the garage\n\x1b[32mlights out\x1b[0m\n")
    with pytest.raises(AsrOracleError, match=r"a\.txt line 2: holds a terminal's colour codes"):
        read_text(tmp_path / "a.txt")


@readers
@pytest.mark.parametrize("padding", [0, 1, 2, 1 << 20])
def test_other_scripts_may_start_after_a_megabyte(tmp_path, read, padding):
    text = "a" * padding + "三四五\n" * 110_000
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read(tmp_path / "a.txt") == text


@readers
def test_what_is_not_text_is_refused_by_name(tmp_path, read):
    (tmp_path / "a.csv").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(AsrOracleError, match=r"a\.csv: not a text file"):
        read(tmp_path / "a.csv")
    with pytest.raises(AsrOracleError, match=r"b\.csv: cannot read: No such file"):
        read(tmp_path / "b.csv")


@given(st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"])))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    path.write_bytes(f"utterance {words}\n".encode())
    assert read_text(path) == f"utterance {words}\n"


def test_lines_keep_the_numbers_that_an_editor_shows():
    assert list(numbered_lines("a\n\n \n\ufeff b\u2028c \n")) == [(1, "a"), (4, "b\u2028c")]
