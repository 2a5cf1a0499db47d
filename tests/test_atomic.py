import pytest

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.atomic import replacing, write_atomically
from asr_oracle.files.outputs import claim


def test_text_is_written_as_utf8_into_a_new_folder(tmp_path):
    write_atomically(tmp_path / "new" / "a.txt", "zéro\n")
    assert [file.read_bytes() for file in (tmp_path / "new").iterdir()] == [b"z\xc3\xa9ro\n"]


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "a.png"
    path.write_text("old")
    with replacing(path) as partial:
        partial.write_text("new")
        assert path.read_text() == "old"
        assert partial.suffix == ".png"  # libraries choose a format by it
    assert path.read_text() == "new"


def test_a_private_file_is_private_while_it_is_written(tmp_path):
    (path := tmp_path / "a.txt").touch(0o600)
    with replacing(path) as partial:
        assert partial.stat().st_mode & 0o777 == 0o600


def test_what_is_left_beside_an_output_is_as_private_as_it_is(tmp_path):
    (out := tmp_path / "m.safetensors").touch(0o600)
    (usual := tmp_path / "usual").touch()
    beside = ["m.safetensors.resume", "m.history.csv", "m.labels/0", "mine.txt"]
    with claim(out, "model"):
        for name in beside:
            write_atomically(tmp_path / name, "0415592")
    modes = [(tmp_path / name).stat().st_mode & 0o777 for name in beside]
    assert modes == [0o600, 0o600, 0o600, usual.stat().st_mode & 0o777]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), AsrOracleError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(raised), replacing(path) as partial:
        partial.write_text("ne")
        raise failure
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["folder", "file/a.txt"])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(AsrOracleError, match=f"{name}: cannot write"):
        write_atomically(tmp_path / name, b"")
