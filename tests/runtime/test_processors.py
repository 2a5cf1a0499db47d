"""Other processors, and the bare-metal example, under QEMU."""

import platform
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle._native import lib
from asr_oracle.acoustic.quantization import quantize
from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.audio import resample
from asr_oracle.exporting.c_folder import export_c
from asr_oracle.model.file import read_model

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "cortex_m4"


@pytest.fixture(scope="module")
def exported(random_model, samples, tmp_path_factory):
    """A folder of C, and the hash of the scores that the portable kernels give here."""
    model, folder = quantize(random_model()), tmp_path_factory.mktemp("arm")
    export_c(model, folder)
    samples.tofile(folder / "floats.raw")
    expected, scores = 0, Acoustics(model, lib.ASR_PORTABLE).scores(resample(samples, 16000, 8000))
    for bits in scores.view(np.uint32).ravel().tolist():
        expected = (expected * 31 + bits) % 2**32
    return folder, expected


@pytest.fixture
def on_the_board(run):
    def make(**settings):
        settings = [f"{name}={value}" for name, value in settings.items()]
        tools = ("arm-none-eabi-gcc", "qemu-system-arm")
        return run("make", "-sB", "-C", EXAMPLE, "run", *settings, needs=tools)

    return make


def build_hasher(run, folder, *compiler):
    parts = ("decimator", "frontend", "kernels_*", "model", "network", "processor")
    sources = [path for part in parts for path in folder.glob(f"asr_{part}.c")]
    flags = ["-static", "-std=c99", "-O1", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    run(*compiler, *flags, "-I", folder, HERE / "hash_scores.c", *sources, "-o", folder / "hasher")
    return folder / "hasher"


@pytest.mark.parametrize("architecture", ["armv8-a", "armv8.2-a+dotprod"])
def test_neon_gives_the_portable_kernels_bits(exported, samples, run, architecture):
    folder, expected = exported
    program = build_hasher(run, folder, "aarch64-linux-gnu-gcc", f"-march={architecture}")
    printed = run("qemu-aarch64", "-cpu", "max", program, stdin=samples.tobytes())
    assert printed == f"{expected} {lib.ASR_NEON}"


def test_32_bit_risc_v_gives_the_portable_kernels_bits(exported, samples, run):
    folder, expected = exported
    target = ["--specs=picolibc.specs", "-march=rv32imac", "-mabi=ilp32", "-nostartfiles"]
    layout = "-Wl,--entry=board_reset,--no-relax,--defsym=__flash_size=1M,--defsym=__ram_size=1M"
    board = ["-I", EXAMPLE, HERE / "risc_v_board.c"]
    program = build_hasher(run, folder, "riscv64-unknown-elf-gcc", *target, layout, *board)
    assert run("qemu-riscv32", program, stdin=samples.tobytes()) == f"{expected} {lib.ASR_PORTABLE}"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a compiler for x86-64")
def test_only_the_instructions_that_a_processor_has_are_used(exported, samples, run):
    folder, expected = exported
    program = build_hasher(run, folder, "cc")
    for cpu, kernels in {
        "Haswell,-f16c,-fma,-bmi1,-bmi2,-movbe": lib.ASR_AVX2,
        "Haswell,-popcnt,-sse4.2": lib.ASR_PORTABLE,
        "Haswell,-xsave": lib.ASR_PORTABLE,
        "SandyBridge": lib.ASR_PORTABLE,
        "qemu64": lib.ASR_PORTABLE,
    }.items():
        printed = run("qemu-x86_64", "-cpu", cpu, program, stdin=samples.tobytes())
        assert printed == f"{expected} {kernels}", cpu


# Arduino's builder takes no flags from a library, and its own allow fused multiply-adds.
@pytest.mark.parametrize("flags", [{}, {"EXACT": "-std=gnu11 -DARDUINO"}], ids=["make", "Arduino"])
def test_the_cortex_m4_gives_the_portable_kernels_bits(exported, on_the_board, flags):
    folder, expected = exported
    audio = folder / "floats.raw"
    printed = on_the_board(MODEL=folder, MAIN=HERE / "hash_scores.c", AUDIO=audio, **flags)
    assert printed == f"{expected} {lib.ASR_DSP}"


def test_the_boards_timer_counts_instructions(exported, on_the_board):
    folder, _ = exported
    main = HERE / "count_loop.c"
    printed = on_the_board(MODEL=folder, MAIN=main, SOURCES=f"{main} board.c", AUDIO=main)
    assert int(printed) == pytest.approx(2_000_000, abs=80)


def test_the_default_model_decodes_on_a_small_cortex_m4(on_the_board, tmp_path):
    footprint = export_c(read_model("default"), tmp_path)
    audio, _ = soundfile.read(Path(asr_oracle.__file__).with_name("example.wav"), dtype="int16")
    audio.tofile(tmp_path / "speech.raw")
    printed = on_the_board(MODEL=tmp_path, AUDIO=tmp_path / "speech.raw")
    figures = dict(line.split(": ") for line in printed.splitlines())
    assert figures["heard"] == asr_oracle.load_model("default").transcribe(audio, 8000).digits != ""
    assert int(figures["flash bytes"]) <= 96 * 1024
    assert int(figures["RAM bytes"]) < 32 * 1024
    measured = int(figures["flash bytes"]), int(figures["RAM bytes"])
    assert footprint == pytest.approx(measured, rel=0.05)
