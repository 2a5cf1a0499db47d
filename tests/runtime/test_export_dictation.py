"""Exported dictation and the text of numbers among other words, beside Python."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.audio import read_audio
from asr_oracle.cli import main
from asr_oracle.decoding.written import Span, written_forms

EXAMPLES = Path(asr_oracle.__file__).parent / "grammar" / "examples"
NUMBER = EXAMPLES.parents[1] / "example.wav"
FLAGS = "-O0 -pedantic -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"


@pytest.fixture(scope="module")
def sentences(tmp_path_factory):
    """Three commands with numbers in them: two in one breath, and one after a pause."""
    timer, amount, date = (
        read_audio(EXAMPLES / f"{name}.flac", sample_rate=16000)
        for name in ("timer", "amount", "date")
    )
    audio = np.concatenate([timer, amount, np.zeros(32000), date])
    samples = np.rint(32767 * audio[: len(audio) // 16 * 16]).astype("<i2")
    soundfile.write(path := tmp_path_factory.mktemp("audio") / "said.wav", samples, 16000)
    return samples, path


@pytest.fixture(scope="module")
def dictating(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    assert main(["export", "english", "--to", "c", "--dictation", "--out", str(folder)]) == 0
    run("make", "-C", folder, f"CFLAGS=-DASR_PORTABLE_ONLY {FLAGS}", needs=["cc"])
    return folder


def printed(capsys, *arguments):
    capsys.readouterr()
    assert main(["decode", *map(str, arguments)]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("flags", [[], ["--find"]])
def test_c_writes_what_decode_writes(dictating, sentences, run, capsys, flags):
    samples, path = sentences
    expected = printed(capsys, path, "--model", "english", "--dictation", *flags)
    program = [dictating / "decode", "--raw-rate", 16000, *flags, "-"]
    assert run(*program, stdin=samples.tobytes()) == expected
    assert "for 25 minutes" in expected


def test_c_has_pythons_events_in_dictation(dictating, sentences, run):
    stream = asr_oracle.load_model("english").stream(16000, dictation=True, events=True)
    stream.feed(sentences[0])
    stream.finish()
    program = [dictating / "decode", "--raw-rate", 16000, "--events", "-"]
    lines = run(*program, stdin=sentences[0].tobytes()).splitlines()
    events = [[each.kind, each.text] for each in stream.take_events()]
    assert [[*line.split("\t"), ""][1:3] for line in lines] == events != []


def test_c_and_python_write_any_sentence_alike(dictating, run, tmp_path):
    others = [
        "a",
        "the",
        "no",
        "of",
        "day",
        "point",
        "point",
        "second",
        "second",
        "first",
        "timer",
        "room",
    ]
    numbers = {"one": "1", "twenty": "20", "hundred": "100", "forty two": "42", "oh ninety": "090"}
    random, lines, expected = np.random.default_rng(0), [], []
    for _ in range(3000):
        words, spans, line = [], [], []
        for part in random.choice([*others, *numbers, *numbers], random.integers(0, 8)).tolist():
            first, *rest = part.split()
            if part in numbers:
                spans.append(Span(len(words), len(words) + 1 + len(rest), numbers[part]))
            line += [f"{first} {numbers.get(part, '-')} {1 + len(rest)}"]
            line += [f"{word} - 0" for word in rest]
            words += part.split()
        lines.append(f"{len(words)} {' '.join(line)}\n")
        expected.append(" ".join(filter(None, written_forms(words, spans))))
    sources = [Path(__file__).with_name("write_sentences.c"), dictating / "asr_written.c"]
    run("cc", *FLAGS.split(), "-I", dictating, *sources, "-o", tmp_path / "write")
    assert run(tmp_path / "write", stdin="".join(lines).encode()).splitlines() == expected


def in_node(run, folder, samples, **options):
    pytest.importorskip("ziglang")
    asr_oracle.export("english", "web", folder, **options)
    script = f"""
        import {{ readFileSync }} from "node:fs";
        import {{ load }} from "{(folder / "recognizer.mjs").as_uri()}";
        console.log(JSON.stringify((await load()).transcribe(readFileSync(0), 16000)));"""
    return json.loads(run("node", "--input-type=module", "-e", script, stdin=samples.tobytes()))


def as_json(capsys, *arguments):
    record = json.loads(printed(capsys, "--model", "english", "--format", "json", *arguments))
    return {key: value for key, value in record.items() if key not in ("audio", "id")}


def test_webassembly_gives_the_json_of_decode(sentences, run, capsys, tmp_path):
    expected = as_json(capsys, sentences[1], "--dictation")
    assert in_node(run, tmp_path, sentences[0], dictation=True) == expected
    assert len(expected["numbers"]) > 1


def test_a_wake_phrase_a_list_a_typed_slot_and_free_text_reach_both_forms(run, tmp_path):
    wake, timer, amount = (
        read_audio(path, sample_rate=16000)
        for path in (NUMBER, EXAMPLES / "timer.flac", EXAMPLES / "amount.flac")
    )
    quiet = np.zeros(32000)
    audio = np.concatenate([timer, quiet, wake, timer, quiet, wake, amount, quiet])
    samples = np.rint(32767 * audio).astype("<i2")
    options = {
        "grammar": "#JSGF V1.0; grammar g;"
        "public <pay> = (pay | send | transfer) <dictation> {what};"
        "public <set> = set (a | the) <thing> {thing} for <duration> {seconds};",
        "lists": {"thing": ["Timer", "alarm"]},
        "wake": "zero four one five five nine two",
    }
    matches = asr_oracle.load_model("english").transcribe(samples, 16000, **options).matches
    assert [each.intent for each in matches] == ["set", "pay"]
    assert matches[0].slots == {"thing": "Timer", "seconds": "1500"}
    assert "dollars" in matches[1].slots["what"]
    asr_oracle.export("english", "c", tmp_path / "c", **options)
    run("make", "-C", tmp_path / "c", "CFLAGS=-O1 -Wall -Wextra -Werror", needs=["cc"])
    lines = run(tmp_path / "c" / "decode", "--raw-rate", 16000, "-", stdin=samples.tobytes())
    expected = [[x.text, x.intent, *map("=".join, x.slots.items())] for x in matches]
    assert [line.split("\t") for line in lines.splitlines()] == expected
    heard = in_node(run, tmp_path / "web", samples, **options)["matches"]
    assert [[x["text"], x["intent"], *map("=".join, x["slots"].items())] for x in heard] == expected


def test_a_space_parts_numbers_that_other_words_part_and_not_a_pause(run, capsys, tmp_path):
    number = read_audio(NUMBER)
    words = read_audio(EXAMPLES / "menu.flac")
    audio = np.concatenate([number, words, number, np.zeros(16000), number])
    samples = np.rint(32767 * audio).astype("<i2")
    soundfile.write(tmp_path / "a.wav", samples, 8000)
    asr_oracle.export("english", "c", tmp_path / "c")
    run("make", "-C", tmp_path / "c", "CFLAGS=-DASR_PORTABLE_ONLY", needs=["cc"])
    expected = printed(capsys, tmp_path / "a.wav", "--model", "english")
    assert run(tmp_path / "c" / "decode", "-", stdin=samples.tobytes()) == expected
    assert expected == "0415592 04155920415592\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["default", "--to", "c"], "no language model"),
        (["english", "--to", "c", "--grammar", "menu"], "goes with no grammar"),
        (["english", "--to", "onnx"], "c and web take them"),
    ],
)
def test_dictation_that_cannot_be_is_refused(tmp_path, capsys, arguments, cause):
    assert main(["export", *arguments, "--dictation", "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
