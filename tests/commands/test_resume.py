import json
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asr_oracle import Alternative, Number, Transcript, Word
from asr_oracle.batch.decoding import Decoder
from asr_oracle.batch.journal import Journal

FORMATS = Path(__file__).parents[1] / "formats"
JOURNAL = Path("out.resume")


@pytest.fixture
def decoded(monkeypatch, record):
    """The files that get decoded, out of five. Ctrl-C comes as the fourth is first reached."""
    for at in range(5):
        record(f"calls/{at}.wav", times=1 + at % 2)
    seen, decode = [], Decoder.decode

    def noting(self, item, *rest):
        seen.append(Path(item.audio).stem)
        if len(seen) == 4:
            raise KeyboardInterrupt
        return decode(self, item, *rest)

    monkeypatch.setattr(Decoder, "decode", noting)
    return seen


@pytest.mark.parametrize("output_format", ["text", "json", "csv", "trn", "kaldi", "ctm"])
def test_a_stopped_batch_decodes_only_the_rest_and_ends_as_an_unbroken_one(
    run, decoded, output_format
):
    call = ["decode", "calls", "--format", output_format]
    Path("out").write_text("yesterday's results")
    assert run(*call, "--out", "out").status == 130
    assert Path("out").read_text() == "yesterday's results"
    assert run(*call, "--out", "out", "--resume").status == 0
    assert decoded[4:] == ["3", "4"]
    assert Path("out").read_text() == run(*call).out
    assert sorted(os.listdir()) == ["calls", "out"]  # noqa: PTH208


def test_changed_and_failed_files_are_decoded_again(run, decoded, record):
    Path("calls/0.wav").write_bytes(b"")
    run("decode", "calls", "--out", "out")
    record("calls/0.wav")
    record("calls/2.wav", times=3)
    assert run("decode", "calls", "--out", "out", "--resume").status == 0
    assert decoded[4:] == ["0", "2", "3", "4"]


def test_other_options_are_refused_and_the_work_is_kept(run, decoded):
    Path("choices").write_text("0415592\n")
    run("decode", "calls", "--out", "out", "--find", "--choices", "choices")
    kept = JOURNAL.read_bytes()
    Path("choices").write_text("0415593\n")
    result = run("decode", "calls", "--out", "out", "--resume", "--choices", "choices")
    assert result.status == 2
    assert "another --choices, --find;" in result.err
    assert JOURNAL.read_bytes() == kept


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"asr_oracle_resume": 99}\n', "newer release"),
        ('{"asr_oracle_resume": [\n', "damaged"),
        ("my curriculum vitae\n", "in the way"),
    ],
)
def test_a_resume_file_that_cannot_be_used_is_left_alone(run, record, content, cause):
    JOURNAL.write_text(content)
    result = run("decode", record("a.wav"), "--out", "out", "--resume")
    assert (result.status, JOURNAL.read_text()) == (1, content)
    assert cause in result.err


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(kept=st.floats(0, 1), garbage=st.sampled_from([b"", b"\0\0\n", b'["a", {}]\n', b"[1]\n"]))
def test_a_resume_file_cut_anywhere_gives_the_same_output(run, decoded, kept, garbage):
    call = ["decode", "calls", "--format", "json", "--out", "out"]
    decoded.clear()
    run(*call)
    header, body = JOURNAL.read_bytes().split(b"\n", 1)
    JOURNAL.write_bytes(header + b"\n" + body[: round(kept * len(body))] + garbage)
    assert run(*call, "--resume").status == 0
    assert Path("out").read_text() == run(*call[:-2]).out


def test_a_changed_line_is_decoded_again_and_the_others_are_kept(run, decoded, example):
    run("decode", "calls", "--out", "out")
    JOURNAL.write_text(JOURNAL.read_text().replace(f'"{example.digits}"', '"0415593"', 1))
    result = run("decode", "calls", "--out", "out", "--resume")
    assert "damaged in 1 of its lines" in result.err
    assert decoded[4:] == ["0", "3", "4"]
    assert Path("out").read_text() == run("decode", "calls").out


def test_changed_settings_in_the_file_are_damage(run, decoded):
    run("decode", "calls", "--out", "out")
    JOURNAL.write_text(JOURNAL.read_text().replace('"pause": 1.0', '"pause": 2.0'))
    assert "damaged" in run("decode", "calls", "--out", "out", "--resume", "--pause", 2).err


def test_a_run_of_version_1_is_carried_on(run, decoded):
    run("decode", "calls", "--out", "out")
    header, *lines = map(json.loads, JOURNAL.read_text().splitlines())
    old = [{"asr_oracle_resume": 1, "settings": header["settings"]}, *(x[:2] for x in lines)]
    JOURNAL.write_text("".join(json.dumps(each) + "\n" for each in old))
    assert "damaged" not in run("decode", "calls", "--out", "out", "--resume").err
    assert decoded[4:] == ["3", "4"]
    assert Path("out").read_text() == run("decode", "calls").out


def test_a_kill_leaves_no_worker_behind_and_the_batch_resumes(run, start, record, example):
    first = record("calls/000.wav", times=30)
    for at in range(1, 40):
        os.link(first, f"calls/{at:03}.wav")
    call = ["decode", "calls", "--model", "default", "--jobs", 2, "--out", "out"]
    killed = start(*call)
    while not JOURNAL.exists() or JOURNAL.read_bytes().count(b"\n") < 2:
        assert killed.poll() is None
        time.sleep(0.002)
    killed.kill()
    killed.communicate(timeout=60)  # the workers share its pipes
    assert not Path("out").exists()
    assert "of 40 are done already" in run(*call, "--resume").err
    expected = [f"calls/{at:03}.wav\t{30 * example.digits}" for at in range(40)]
    assert Path("out").read_text().splitlines() == expected


def test_out_writes_through_a_link(run, record, example):
    Path("latest").symlink_to("monday")
    run("decode", record("a.wav"), "--out", "latest")
    assert Path("latest").is_symlink()
    assert Path("monday").read_text() == f"{example.digits}\n"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_resume_file_of_each_version_opens(tmp_path, version):
    path = shutil.copy(FORMATS / f"decode-v{version}.resume", tmp_path)
    with Path(path).open("r+b") as file:
        file.readline()
        journal = Journal(file, [])
        assert journal.load(version) == 0
        transcript, apart = journal.entry("0123456789abcdef0123456789abcdef")
        assert (apart, transcript.written) == ((True, "07") if version > 2 else (False, ""))
        words = tuple(replace(word, written="") for word in transcript.words)
        assert replace(transcript, words=words, written="") == Transcript(
            "oh seven",
            "07",
            0.75,
            (Word("oh", 0.25, 0.5, 0.875, 1), Word("seven", 0.5, 1.0, 0.75, 1)),
            (Number("07", 0.25, 1.0, 0.75, 1),),
            (Alternative("oh seven", "07", 0.75),),
        )
