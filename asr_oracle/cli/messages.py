"""Errors, warnings and notes: one line each, on standard error."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from asr_oracle.display.printable import printable


def note(message: object) -> None:
    line = printable(message)
    if _a_bar_is_showing():
        sys.modules["tqdm"].tqdm.write(line, file=sys.stderr)
    else:
        print(line, file=sys.stderr)


def _a_bar_is_showing() -> bool:
    """tqdm.write redraws every bar, even one that is still waiting out its delay."""
    bars = sys.modules["tqdm"].tqdm._instances if "tqdm" in sys.modules else ()
    return any(bar.last_print_t >= bar.start_t + bar.delay for bar in bars if not bar.disable)


def report_error(message: object) -> None:
    note(f"asr-oracle: error: {message}")


def report_warning(message: object) -> None:
    note(f"asr-oracle: warning: {message}")


def note_no_number(recordings: Sequence[str], options: Mapping[str, Any]) -> None:
    """So that a blank result does not look like a fault. One line serves a whole batch."""
    first = "standard input" if recordings[0] == "-" else recordings[0]
    others = f" and {len(recordings) - 1:,} more" if recordings[1:] else ""
    is_choosy = any(map(options.get, ("length", "pattern", "choices", "check", "min_confidence")))
    lack = "no number that fits" if is_choosy else "no number"
    note(f"asr-oracle: {first}{others}: heard speech but {lack}; --dictation gives every word")


def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    """Takes the place of `warnings.showwarning`."""
    report_warning(message)
