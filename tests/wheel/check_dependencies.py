"""Check that the base install resolves to wheels alone, on every Python and platform that we claim.

It needs uv and the package index, and installs nothing.
"""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parents[2] / "pyproject.toml"
OLDEST_MACOS = {"MACOSX_DEPLOYMENT_TARGET": "14.0"}  # for which PyAV builds on Apple silicon
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
)


def claimed_pythons():
    classifiers = tomllib.loads(PROJECT.read_text())["project"]["classifiers"]
    return [each.split()[-1] for each in classifiers if "Python :: 3." in each]


def resolves(python, platform):
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary", ":all:"]
    command += ["--python-version", python, "--python-platform", platform, PROJECT]
    result = subprocess.run(command, env=os.environ | OLDEST_MACOS, capture_output=True, text=True)
    if result.returncode:
        print(f"Python {python} on {platform}:\n{result.stderr}", file=sys.stderr)
    return result.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(5) as pool:  # it mostly waits for the index
        results = list(
            pool.map(lambda each: resolves(*each), product(claimed_pythons(), PLATFORMS))
        )
    print(f"Every dependency has a wheel for {sum(results)} of {len(results)} targets")
    sys.exit(not results or not all(results))
