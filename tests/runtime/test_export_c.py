import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from asr_oracle.acoustic.quantization import quantize
from asr_oracle.cli import main
from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.exporting.folders import write_folder
from asr_oracle.model.file import write_model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.recognizer import Recognizer

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
ODD_WORDS = ('say"so', "back\\slash", "??/", "صفر", "é1", "*/", "%s%n", "asr_word", "${words}")


def export(model, folder, *options):
    path = folder.with_suffix(".safetensors")
    write_model(model, path)
    return main(["export", str(path), "--to", "c", "--out", str(folder), *options])


def build(run, folder):
    """Unoptimized objects, which are quick to make and to link again."""
    run("make", "-C", folder, "--eval=all: $(patsubst %.c,%.o,$(wildcard *.c))", "all",
        f"CFLAGS={' '.join(STRICT)}", needs=["cc"])  # fmt: skip
    run("cc", *folder.glob("*.o"), "-o", folder / "decode")


@pytest.fixture(scope="module")
def digits(random_model, run, tmp_path_factory):
    model = random_model(words=(*DIGIT_NAMES, "forty", "double", "hundred"))
    folder = tmp_path_factory.mktemp("export") / "with space"
    assert export(model, folder) == 0
    build(run, folder)
    return Recognizer(quantize(model)), folder


@pytest.fixture(scope="module")
def odd(random_model, run, tmp_path_factory):
    """Shaped like the paper's models, with words and a card that C could mistake for code."""
    model = random_model([(100, (-6, -3, 0, 3, 6), "sigmoid")], 1, "sigmoid", ODD_WORDS)
    eager = DecoderSettings(prior_scale=0, word_penalty=-5)
    model = replace(model, decoder=eager, card={"description": "*/ #error /* ??/\n\\"})
    folder = tmp_path_factory.mktemp("export") / "odd"
    assert export(model, folder, "--name", "odd") == 0
    build(run, folder)
    return Recognizer(quantize(model)), folder


@pytest.mark.parametrize("length", [0, 100, 700, 16000])
def test_c_and_python_hear_the_same_digits(digits, babble, run, length):
    recognizer, folder = digits
    expected = recognizer.transcribe(babble[:length], sample_rate=8000).digits
    assert run(folder / "decode", "-", stdin=babble[:length].tobytes()) == expected + "\n"
    assert len(expected) >= length // 4000


def test_c_and_python_give_the_same_times_and_confidences(digits, babble, run):
    recognizer, folder = digits
    lines = run(folder / "decode", "--times", "-", stdin=babble.tobytes()).splitlines()
    words = recognizer.transcribe(babble, sample_rate=8000).words
    assert [line.split("\t")[3] for line in lines] == [each.word for each in words] != []
    for line, word in zip(lines, words, strict=True):
        figures = [float(each) for each in line.split("\t")[:3]]
        assert figures == pytest.approx([word.start, word.end, word.confidence], abs=1e-3)


def test_the_makefile_builds_the_program(digits, babble, run):
    recognizer, folder = digits
    run("make", "-B", "-C", folder, "CFLAGS=-O2 -Wall -Wextra -Werror")
    expected = recognizer.transcribe(babble, sample_rate=16000).digits
    printed = run(folder / "decode", "--raw-rate", 16000, "-", stdin=babble.tobytes())
    assert printed == expected + "\n" != "\n"


def test_any_vocabulary_stays_text(odd, babble, run):
    recognizer, folder = odd
    expected = recognizer.transcribe(babble, sample_rate=8000).text
    assert run(folder / "decode", "-", stdin=babble.tobytes()) == expected + "\n"
    assert set(expected.split()) == set(ODD_WORDS)


@pytest.mark.parametrize("compiler", ["cc -std=c99 -x c", "c++ -x c++"])
def test_a_program_for_the_first_release_still_works(digits, babble, run, tmp_path, compiler):
    recognizer, folder = digits
    source, program = Path(__file__).with_name("first_release.c"), tmp_path / "first"
    objects = sorted(folder.glob("asr_*.o"))
    run(*compiler.split(), source, "-x", "none", *STRICT[1:], "-I", folder, *objects, "-o", program)
    heard = recognizer.transcribe(babble, sample_rate=8000)
    expected = f"{heard.digits} {len(heard.words)} {len(heard.numbers)}\n"
    assert run(program, stdin=babble.tobytes()) == expected


def test_two_models_link_into_one_program(digits, odd, run, tmp_path):
    (tmp_path / "both.c").write_text("""
        #include "asr_recognizer.h"
        #include "odd_recognizer.h"
        int main(void) {
            return asr_recognizer_finish(0) != ASR_ERROR_NULL
                || odd_recognizer_finish(0) != ODD_ERROR_NULL;
        }""")
    first, second = digits[1], odd[1]
    parts = [tmp_path / "both.c", *first.glob("asr_*.o"), *second.glob("odd_*.o")]
    run("cc", *STRICT, "-I", first, "-I", second, *parts, "-o", tmp_path / "both")
    run(tmp_path / "both")


def test_the_runtime_has_no_heap_no_globals_and_only_prefixed_symbols(odd, run):
    listing = run("nm", "--format=sysv", *odd[1].glob("odd_*.o"))
    rows = [
        [cell.strip() for cell in line.split("|")] for line in listing.splitlines() if "|" in line
    ]
    assert not [row for row in rows if re.fullmatch(r"\.data(\.rel|\.rel\.local)?|\.bss", row[-1])]
    foreign = {row[0] for row in rows if row[2].isupper() and not row[0].startswith(("odd_", "_"))}
    assert {"memset"} <= foreign <= {"memcmp", "memcpy", "memmove", "memset", "strlen"}


@pytest.mark.parametrize("kernels", ["-DASR_TUNED", "-DASR_PORTABLE_ONLY"])
def test_the_runtime_is_clean_under_the_sanitizers(digits, run, tmp_path, kernels):
    folder, program = digits[1], tmp_path / "abuse"
    flags = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    sources = [Path(__file__).with_name("abuse.c"), *folder.glob("asr_*.c")]
    run("cc", *STRICT, *flags, kernels, "-I", folder, *sources, "-o", program)
    run(program)


@pytest.mark.parametrize(
    ("arguments", "audio", "status", "message"),
    [
        ([], b"", 2, "usage"),
        (["--help"], b"", 2, "usage"),
        (["--raw-rate", "44100", "-"], b"", 2, "or 16000"),
        (["--sensitivity", "2", "-"], b"", 2, "usage"),
        (["-", "--sensitivity"], b"", 2, "usage"),
        (["missing.raw"], b"", 1, "missing.raw"),
        (["-"], b"RIFF" + bytes(400), 1, "not raw audio"),
    ],
)
def test_the_program_explains_a_wrong_call(digits, arguments, audio, status, message):
    done = subprocess.run([digits[1] / "decode", *arguments], input=audio, capture_output=True)
    assert (done.returncode, done.stdout) == (status, b"")
    assert message in done.stderr.decode()


@pytest.mark.parametrize("name", ["", "9lives", "my-model", "é", "a;b", "_x", "x" * 40, "report"])
def test_a_name_that_c_cannot_use_is_refused(random_model, tmp_path, capsys, name):
    assert export(random_model(), tmp_path / "c", "--name", name) == 2
    assert f"the name {name!r}" in capsys.readouterr().err
    assert not (tmp_path / "c").exists()


def test_an_earlier_export_is_replaced_and_an_edited_file_is_not(random_model, tmp_path, capsys):
    folder = tmp_path / "c"
    assert export(random_model(), folder) == export(random_model(seed=1), folder) == 0
    (folder / "main.c").write_text(edited := (folder / "main.c").read_text() + "/* mine */")
    before = (folder / "asr_model.c").read_text()
    assert export(random_model(seed=2), folder) == 1
    assert "main.c: has been changed since an earlier export" in capsys.readouterr().err
    assert (folder / "main.c").read_text() == edited
    assert (folder / "asr_model.c").read_text() == before


def test_a_file_that_only_an_earlier_release_wrote_goes_and_a_copy_stays(random_model, tmp_path):
    folder = tmp_path / "c"
    assert export(random_model(), folder, "--name", "asr_two") == 0
    write_folder(folder, {"asr_gone.c": "old", "asr_edited.c": "old"})
    (folder / "asr_edited.c").write_text("mine")
    (folder / "asr_app.c").write_text((folder / "main.c").read_text())
    assert export(random_model(), folder) == 0
    left = [(folder / f"asr_{name}.c").exists() for name in ("gone", "edited", "app", "two_model")]
    assert left == [False, True, True, True]


@pytest.mark.parametrize(
    ("shape", "reason"),
    [({"layers": [(8, (0,), "relu")] * 64}, "65 layers"), ({"words": ("a\0b",)}, "NUL")],
)
def test_a_model_that_c_cannot_hold_is_refused(random_model, tmp_path, capsys, shape, reason):
    assert export(random_model(**shape), tmp_path / "c") == 1
    assert re.search(f"c.safetensors: cannot be exported to c: .*{reason}", capsys.readouterr().err)
    assert not (tmp_path / "c").exists()
