"""The first paper's Table I, on open corpora."""

from typing import TYPE_CHECKING

from asr_oracle.recipes.engine import Run
from asr_oracle.recipes.open_digits.corpus import read_open_corpora

if TYPE_CHECKING:
    from asr_oracle.recipes.paper.bench import Bench


def run(run: Run) -> None:
    bench = open_bench(run)

    from asr_oracle.recipes.paper.table_one import run_table_one

    run_table_one(bench)


def open_bench(run: Run) -> "Bench":
    corpus = read_open_corpora(run.corpus)
    digest = run.record_inputs("the corpus", corpus.fingerprint())

    # Only now, so that a wrong folder is refused at once and `prepare` needs no torch.
    from asr_oracle.recipes.paper.bench import Bench

    return Bench(run, corpus, digest)
