"""What the runtime's benchmarks share: their audio, and their tables."""

import io
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from asr_oracle.corpus import read_utterances
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.files.atomic import write_atomically
from asr_oracle.model.file import read_model

CORPORA = ("an4", "fsdd", "commands", "ocean")
MODELS = ("english-large", "english", "default")


def read_sets(speech: Path, *names: str) -> list[Utterance]:
    return [each for name in names for each in read_utterances(speech / f"sets/{name}.jsonl")]


def read_digit_sets(speech: Path) -> list[Utterance]:
    """The four English digit test sets."""
    return read_sets(speech, *(f"{name}-digits-test" for name in CORPORA))


def has_dictation(model: str) -> bool:
    return read_model(model).language_model is not None


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"{title}:\n")
    for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


@contextmanager
def section_of(page: Path | None, name: str) -> Iterator[None]:
    """What is printed also replaces the page's lines between <!-- NAME --> and <!-- end -->."""
    section = re.compile(rf"(?<=<!-- {re.escape(name)} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    if page and not section.search(page.read_text("utf-8")):
        raise SystemExit(f"{page}: has no lines <!-- {name} --> and <!-- end -->")
    printed = io.StringIO()
    try:
        with redirect_stdout(printed):
            yield
    finally:
        print(printed.getvalue(), end="")
    if page:
        text = section.sub(lambda _: printed.getvalue(), page.read_text("utf-8"), count=1)
        write_atomically(page, text)
