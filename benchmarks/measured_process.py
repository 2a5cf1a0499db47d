"""Run a command, and measure its time and peak memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

# What the installed `asr-oracle` script does.
ASR_ORACLE = (sys.executable, "-c", "import sys; from asr_oracle.cli import main; sys.exit(main())")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # peak resident set, in millions of bytes


def measure(command: Sequence[object]) -> Cost:
    """A child's peak starts at its parent's size, so a small process in between is its parent."""
    printed = subprocess.check_output([sys.executable, "-S", __file__, *map(str, command)])
    return Cost(*json.loads(printed))


if __name__ == "__main__":
    began = time.perf_counter()
    process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print([time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6])
    sys.exit(os.waitstatus_to_exitcode(status))
