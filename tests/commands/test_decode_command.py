import json
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

from asr_oracle.audio import resample
from asr_oracle.audio.pcm_reader import read_plain_clip
from asr_oracle.batch import decoding
from asr_oracle.display.plot import word_posteriors
from asr_oracle.model.file import read_model


def test_one_file_gives_its_digits_or_words_and_nothing_else(run, example):
    result = run("decode", "--example")
    assert (result.status, result.out, result.err) == (0, f"{example.digits}\n", "")
    assert run("decode", example.path, "--words").out == f"{example.text}\n"


def test_files_folders_and_manifests_are_decoded_in_order_each_after_its_path(run, record, example):
    for name in ("z.wav", "calls/b.wav", "calls/a/no-suffix", "named-like-a-manifest.csv"):
        record(name)
    Path("list.csv").write_text("Path;Sentence\nz.wav;wrong words\n")
    lines = run("decode", "./z.wav", "calls", "list.csv", "named-like-a-manifest.csv").out
    paths = ["./z.wav", "calls/a/no-suffix", "calls/b.wav", "z.wav", "named-like-a-manifest.csv"]
    assert lines.splitlines() == [f"{path}\t{example.digits}" for path in paths]
    assert run("decode", "calls/a").out == f"calls/a/no-suffix\t{example.digits}\n"
    assert run("decode", "list.csv").out == f"z.wav\t{example.digits}\n"


def test_a_list_of_paths_is_a_manifest(run, record, example):
    names = [record("calls/b, again.wav"), record("calls/a.WAV")]
    Path("list.txt").write_text(f'# Monday\n{names[0]}\n\n"{names[1]}"\n')
    assert run("decode", "list.txt").out == "".join(f"{x}\t{example.digits}\n" for x in names)


@pytest.mark.parametrize("table", ["call,agent\n17,ann\n", "id,start\n17,9:30\n", ""])
def test_a_folder_is_decoded_though_its_metadata_names_no_recording(run, record, example, table):
    record("calls/17.wav")
    Path("calls/metadata.csv").write_text(table)
    result = run("decode", "calls")
    assert (result.status, result.out) == (0, f"calls/17.wav\t{example.digits}\n")
    assert result.err.startswith("asr-oracle: warning: calls/metadata.csv")


def test_an_output_named_for_another_format_draws_a_warning(run, record):
    assert "add --format json" in run("decode", record("a.wav"), "--out", "a.jsonl").err
    assert run("decode", "a.wav", "--out", "a.jsonl", "--format", "json").err == ""
    assert run("decode", "a.wav", "--out", "a.txt").err == ""


def test_numbers_may_be_typed_with_a_decimal_comma_and_a_dash(run, record, example):
    options = "--find", "--pause", "2,75", "--length", "13\N{EN DASH}15"
    assert run("decode", record("a.wav", 2, pause=1.5), *options).out == f"{example.digits * 2}\n"


def test_files_of_one_name_get_different_ids(run, record):
    result = run("decode", record("ann/1.wav"), record("bob/1.wav"), "--format", "json")
    assert [each["id"] for each in result.objects] == ["ann-1", "bob-1"]


def test_a_manifests_segment_is_decoded_alone_with_times_from_the_files_start(run, record, example):
    second = example.seconds + 2
    row = {"audio_filepath": record("long.wav", times=3), "offset": second, "duration": second - 1}
    Path("parts.jsonl").write_text(json.dumps(row))
    (heard,) = run("decode", "parts.jsonl", "--format", "json").objects
    assert heard["digits"] == example.digits
    assert second < heard["numbers"][0]["start"] < second + 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_gets_one_line_and_does_not_stop_the_batch(run, record, example, jobs):
    Path("empty.wav").touch()
    Path("no audio").mkdir()
    Path(record("cut.wav")).write_bytes(Path("cut.wav").read_bytes()[:-1001])
    sources = ["gone.wav", "empty.wav", "no audio", "cut.wav", "x" * 300, record("good.wav")]
    result = run("decode", *sources, "--format", "json", "--jobs", jobs)
    assert result.status == 1
    assert [each["audio"] for each in result.objects] == sources
    failed = ["error" in each for each in result.objects]
    assert failed == [True, True, True, False, True, False]
    assert result.objects[3]["digits"] == result.objects[5]["digits"] == example.digits
    lines = result.err.splitlines()
    kinds = ["error", "error", "error", "warning", "error"]
    assert [line.split(": ")[1:3] for line in lines] == [
        *map(list, zip(kinds, sources, strict=False))
    ]


def test_jobs_keep_the_order_when_the_first_file_is_the_slowest(run, record):
    for at in range(20):
        record(f"calls/{at:02}.wav", times=40 if at == 0 else 1 + at % 3)
    alone = run("decode", "calls", "--format", "json")
    assert len(alone.objects) == 20
    assert run("decode", "calls", "--format", "json", "--jobs", 3).out == alone.out


CHANGES = {
    "quiet": lambda x: x / 300,
    "integer scale": lambda x: x * 32768,
    "clipped": lambda x: np.clip(3 * x, -1, 1),
    "offset": lambda x: x / 4 + 0.5,
    "inverted channel": lambda x: np.stack([x, -x], axis=1),
    "silent channel": lambda x: np.stack([0 * x, x], axis=1),
    "digital silence around": lambda x: np.pad(x, 40000),
}


@pytest.mark.parametrize("change", CHANGES)
def test_level_offset_and_channels_do_not_change_the_digits(run, tmp_path, example, change):
    samples = CHANGES[change](resample(example.samples, 8000, 44100))
    soundfile.write(path := tmp_path / "a.wav", samples, 44100, "FLOAT")
    assert run("decode", path).out == f"{example.digits}\n"


@pytest.mark.parametrize(
    "samples", [np.zeros(0), np.ones(20) / 2, np.zeros(40000), np.ones(40000) / 2]
)
def test_hearing_nothing_is_a_success(run, tmp_path, samples):
    soundfile.write(path := tmp_path / "a.wav", samples, 16000)
    result = run("decode", path, "--plot", tmp_path / "a.png")
    assert (result.status, result.out, result.err) == (0, "\n", "")


def test_channels_can_be_decoded_apart(run, tmp_path, example):
    first, second = np.pad(example.samples, (0, 4000)), np.pad(example.samples, (4000, 0))
    soundfile.write(path := tmp_path / "call.wav", np.stack([second, 0 * first, first], 1), 8000)
    (heard,) = run("decode", path, "--channel", "each", "--format", "json").objects
    found = [(each["digits"], each["channel"]) for each in heard["numbers"]]
    assert found == [(example.digits, 2), (example.digits, 0)]
    rows = run("decode", path, "--channel", "each", "--format", "csv", "--words").out.splitlines()
    assert [row.split(",")[-2:] for row in rows[1:]] == [[at, f'"{example.text}"'] for at in "20"]
    assert run("decode", path, "--channel", 1).out == "\n"
    missing = run("decode", path, "--channel", 3)
    assert missing.status == 1
    assert "call.wav: there is no channel 3" in missing.err


def test_expectations_hold_for_the_file_or_with_find_for_each_number(run, record, example):
    path = record("two.wav", times=2)
    assert run("decode", path).out == 2 * example.digits + "\n"
    assert run("decode", path, "--find", "--length", "6-8").out == f"{example.digits}\n" * 2
    assert run("decode", path, "--find", "--pause", 5).out == 2 * example.digits + "\n"
    assert run("decode", path, "--find", "--pattern", "9.*").out == "\n"
    assert [run("decode", "--example", "--length", x).out for x in (6, 7)] == ["\n", "0415592\n"]
    Path("accounts.txt").write_text("0415593\n8888888\n")
    assert run("decode", "--example", "--choices", "accounts.txt").out == "\n"
    forcing = ("--choices", "accounts.txt", "--sensitivity", 1)
    assert run("decode", "--example", *forcing).out == "0415593\n"


def test_ctm_names_channels_by_number_unless_letters_are_asked_for(run, tmp_path, example):
    soundfile.write(path := tmp_path / "a.wav", np.stack([example.samples] * 2, 1), 8000)
    for option, names in (([], {"1", "2"}), (["--ctm-channels", "letters"], {"A", "B"})):
        lines = run("decode", path, "--channel", "each", "--format", "ctm", *option).out
        assert {line.split()[1] for line in lines.splitlines()} == names


@pytest.mark.parametrize("output_format", ["text", "json", "csv", "trn", "kaldi", "ctm"])
def test_no_format_sends_a_names_escapes_to_a_terminal(run, record, monkeypatch, output_format):
    record("calls/a\x1b[2J\x9b\x07.wav")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = run("decode", "calls", "--format", output_format).out
    assert "[2J" in shown
    assert not {*shown} & {*"\x1b\x9b\x07"}


def test_windows_gets_no_more_processes_than_it_allows(monkeypatch):
    def in_processes(work, decoder, tasks, jobs, most_waiting):
        yield [jobs]

    monkeypatch.setattr("asr_oracle.batch.workers.in_processes", in_processes)
    monkeypatch.setattr(decoding, "sys", SimpleNamespace(platform="win32"))
    assert list(decoding.decode_all(None, [decoding.Input("a.wav")] * 99, 80)) == [61]


def test_a_manifest_gives_channels_milliseconds_and_codings(run, record, example):
    late = np.pad(example.samples, (40000, 0))
    both = np.stack([np.resize(example.samples, len(late)), late], 1)
    soundfile.write("call.wav", both, 8000)
    Path("m.csv").write_text("path,channel,start_ms,end_ms\ncall.wav,B,0,4900\ncall.wav,B,4900,\n")
    assert run("decode", "m.csv").out == f"call.wav\t\ncall.wav\t{example.digits}\n"
    soundfile.write("call.bin", example.samples, 8000, "ALAW", format="RAW")
    Path("wav.scp").write_text("a sox -t al call.bin -t wav - |\n")
    assert run("decode", "wav.scp").out == f"call.bin\t{example.digits}\n"


def test_nbest_gives_distinct_readings_best_first(run, example):
    (heard,) = run("decode", "--example", "--nbest", 3, "--format", "json").objects
    readings = [each["digits"] for each in heard["alternatives"]]
    assert readings[0] == example.digits
    assert len(set(readings)) == 3
    assert run("decode", "--example", "--nbest", 3).out.split() == readings


def test_standard_input_takes_a_file_or_raw_samples(start, example):
    raw = (resample(example.samples, 8000, 16000) * 32767).astype("<i2").tobytes()
    expected = (f"{example.digits}\n".encode(), b"")
    assert start("decode", "-").communicate(example.path.read_bytes()) == expected
    assert start("decode", "-", "--raw-rate", 16000).communicate(raw) == expected


def test_a_name_that_is_not_utf8_comes_out_as_it_went_in(run, record, example):
    name = record(os.fsdecode(b"calls/caf\xe9.wav"))
    assert run("decode", "calls").out == f"{name}\t{example.digits}\n"
    assert run("decode", "calls", "--format", "json").objects[0]["audio"] == name


def test_the_plot_lights_the_row_of_each_word_spoken_and_no_echo_of_it(example):
    model = read_model(Path(__file__).parents[1] / "formats" / "default-v1.safetensors")
    said = set(example.text.split())
    names, posteriors = word_posteriors(model, example.samples, list(said), {})
    lit = {name for name, row in zip(names, posteriors, strict=True) if (row > 0.5).sum() > 4}
    assert said <= lit
    assert ("eight" in names, "eight" in lit, "fourteen" in names) == (True, False, False)


def test_the_plot_of_tied_units_lights_the_phones_spoken(example):
    names, posteriors = word_posteriors(read_model("english"), example.samples, [], {})
    lit = {name for name, row in zip(names, posteriors, strict=True) if (row > 0.5).sum() > 2}
    assert {"F", "AY", "N", "UW"} <= lit
    assert lit.isdisjoint({"SH", "CH", "JH", "OY"})


def test_a_plot_is_drawn_whatever_the_name(run, record, example):
    result = run("decode", record("$\\nosuch$ 电话.wav"), "--plot", "plots/a.png")
    assert (result.status, result.out, result.err) == (0, f"{example.digits}\n", "")
    assert imread("plots/a.png")[:, :, :3].std() > 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give a recording"),
        (["a.wav", "--length", "four"], "--length"),
        (["a.wav", "b.wav", "--pattern", "("], "pattern"),
        (["a.wav", "--format", "xml"], "--format"),
        (["a.wav", "--channel", "left"], "--channel"),
        (["a.wav", "--raw-rate", "8"], "sample rate"),
        (["a.wav", "--pause", "nan"], "pause"),
        (["a.wav", "--resume"], "needs --out"),
        (["a.wav", "--out", "a.wav"], "would be overwritten"),
        (["--out", "a.wav", "b.wav"], "a.wav: is a recording"),
        (["a.wav", "--plot", "a.doc"], "a plot is a"),
        (["a.wav", "b.wav", "--plot", "a.png"], "one recording"),
        (["a.wav", "b.wav", "--format", "srt"], "one recording"),
        (["-", "-"], "only once"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(run, record, arguments, cause):
    record("a.wav")
    result = run("decode", *arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_a_damaged_model_gets_one_line(run, record):
    Path("model.safetensors").write_bytes(b"junk" * 50)
    result = run("decode", record("a.wav"), record("b.wav"), "--model", "model.safetensors")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "model.safetensors: damaged" in result.err


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_closed_pipe_and_ctrl_c_end_quietly(start, record, jobs):
    sources = ["--model", "default", *[record("a.wav", times=10)] * 2000]
    closed = start("decode", *sources, "--jobs", jobs)
    closed.stdout.readline()
    closed.stdout.close()
    assert (closed.stderr.read(), closed.wait()) == (b"", 141)
    interrupted = start("decode", *sources, "--jobs", jobs)
    interrupted.stdout.readline()
    os.killpg(interrupted.pid, signal.SIGINT)
    assert (interrupted.communicate()[1], interrupted.wait()) == (b"", 130)


def test_clips_keep_their_order_among_other_files(run, record, example):
    soundfile.write("b.flac", np.tile(example.samples, 2), 8000)
    sources = [*[record("a.wav")] * 17, "b.flac", "missing.wav", "a.wav", "b.flac"]
    result = run("decode", *sources, "--model", "default")
    digits = {"a.wav": example.digits, "b.flac": 2 * example.digits}
    assert result.out.splitlines() == [f"{x}\t{digits[x]}" for x in sources if x in digits]
    assert "missing.wav: no such file" in result.err


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("cut", [0, 1, 2000])
def test_a_clip_in_a_batch_gives_what_it_gives_alone(run, tmp_path, example, rate, cut):
    soundfile.write(path := tmp_path / "a.wav", resample(example.samples, 8000, rate), rate)
    path.write_bytes(path.read_bytes()[: -cut or None])
    assert (read_plain_clip(str(path)) is None) == bool(cut)
    alone = run("decode", path, "--model", "default", "--format", "json")
    batch = run("decode", path, path, "--model", "default", "--format", "json")
    assert (batch.out, batch.err) == (2 * alone.out, 2 * alone.err)
