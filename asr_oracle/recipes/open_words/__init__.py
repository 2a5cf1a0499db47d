"""The first paper's experiment on Speech Commands, with a pool like the paper's."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from asr_oracle.recipes.engine import Run
from asr_oracle.recipes.open_words.corpus import read_words

if TYPE_CHECKING:
    from asr_oracle.recipes.paper.bench import Bench


def run(run: Run) -> None:
    bench = open_bench(run)

    from asr_oracle.recipes.open_words.experiments import run_experiments

    run_experiments(bench)


def size(run: Run) -> None:
    resolve_name("asr_oracle.recipes.studies.otn:size")(run, open_bench)


def chain(run: Run) -> None:
    resolve_name("asr_oracle.recipes.studies.otn:chain")(run, open_bench)


def open_bench(run: Run) -> "Bench":
    corpus = read_words(run.corpus, run.config["most_clips"])
    digest = run.record_inputs("the corpus", corpus.fingerprint())

    # Only now, so that a wrong folder is refused at once and `prepare` needs no torch.
    from asr_oracle.recipes.paper.bench import Bench

    return Bench(run, corpus, digest, words=list(corpus.train))
