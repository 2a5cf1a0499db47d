"""What gets built, run as an installed copy is: away from the checkout, without the extras."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "asr_oracle": "asr_oracle",
    "decoders": "asr_oracle/shipped/decoders",
    "recipes": "asr_oracle/shipped/recipes",
}
# -S keeps an editable install from standing in for the wheel. The last line lists the imports.
BASE_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(["torch", "scipy", "sklearn", "matplotlib", "sounddevice"]))
from asr_oracle.cli import main
status = main(sys.argv[1:])
print(*{name.partition(".")[0] for name, module in sys.modules.items() if module})
sys.exit(status)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The unpacked wheel, built from the sdist, so that a file which either lacks is missed."""
    folder = tmp_path_factory.mktemp("package")
    source = folder / "source"

    def built_or_linked(parent, names):
        left_out = shutil.ignore_patterns("*.so", "__pycache__")(parent, names)
        return left_out | {name for name in names if Path(parent, name).is_symlink()}

    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=built_or_linked)
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source]
    quickly = os.environ | {"CFLAGS": "-g0"}  # no debugging information
    subprocess.run(build, check=True, cwd=folder, env=quickly)
    (wheel,) = folder.glob("*-cp311-abi3-*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "site")
    return folder / "site"


def call(installed, *arguments):
    libraries = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(installed), *libraries])}
    command = [sys.executable, "-S", "-c", BASE_INSTALL, *arguments]
    return subprocess.run(
        command, cwd=installed.parent, env=environment, capture_output=True, text=True
    )


def test_the_wheel_holds_every_file_of_the_package_and_no_other_package(installed):
    source = installed.parent / "source"
    for name, home in FOLDERS.items():
        files = [path.relative_to(source / name) for path in (source / name).rglob("*.*")]
        missing = [path for path in files if not (installed / home / path).exists()]
        assert [path for path in missing if "__pycache__" not in path.parts] == []
    assert [path.name for path in installed.iterdir() if not path.suffix] == ["asr_oracle"]


def test_the_wheel_decodes_its_example_and_imports_nothing_slow(installed):
    result = call(installed, "decode", "--example")
    digits, imported = result.stdout.splitlines()
    assert (digits, result.stderr, result.returncode) == ("0415592", "", 0)
    slow = {"av", "tqdm", "soxr", "multiprocessing", "rapidfuzz", "jinja2"}
    assert slow.isdisjoint(imported.split())


@pytest.mark.parametrize("model", ["default", "paper-oracle", "paper-otn", "paper-baseline"])
def test_the_wheel_holds_the_bundled_models(installed, model):
    result = call(installed, "info", model)
    assert result.returncode == 0
    assert model == "default" or "TIDIGITS" in result.stdout


def test_every_command_gives_help_without_the_extras(installed):
    from asr_oracle.cli import COMMANDS

    for command in COMMANDS:
        assert call(installed, command, "--help").stdout.startswith(f"Usage: asr-oracle {command}")


def test_training_without_its_extra_gets_one_line(installed):
    result = call(installed, "train", "--train", "clips.csv", "--out", "model.safetensors")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "training needs the extra 'train'" in result.stderr
