"""From a corpus as it is published to manifests: train.jsonl, dev.jsonl and test.jsonl."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.outputs import claim
from asr_oracle.recipes.corpus import Corpus
from asr_oracle.recipes.engine.recipe import look_up
from asr_oracle.recipes.open_digits.corpus import read_open_corpora
from asr_oracle.recipes.open_digits.publishers import ARABIC, ENGLISH
from asr_oracle.recipes.open_words.corpus import read_words
from asr_oracle.recipes.tidigits.corpus import read_tidigits

READERS: dict[str, Callable[[Path], Corpus]] = {
    "tidigits": read_tidigits,
    "open-digits": read_open_corpora,
    "open-words": read_words,
    **{
        name: partial(read_open_corpora, publishers=[publisher])
        for publisher in (*ENGLISH, ARABIC)
        for name in (publisher.name, *publisher.aliases)
    },
}


def prepare(name: str, folder: Path, out: Path) -> Corpus:
    read = look_up(name, READERS, "corpus", "corpora")
    if not folder.is_dir():
        raise AsrOracleError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}")
    corpus = read(folder)
    with ExitStack() as held:
        for name in corpus.test if len(corpus.test) > 1 else ():
            held.enter_context(claim(out / f"test-{name}.jsonl", "manifest"))
        corpus.write_manifests(out)
    return corpus
