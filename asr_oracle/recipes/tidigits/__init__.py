"""The first paper's Table I, on TIDIGITS."""

from asr_oracle.recipes.engine import Run
from asr_oracle.recipes.tidigits.corpus import read_tidigits


def run(run: Run) -> None:
    config = run.config
    corpus = read_tidigits(run.corpus, config["split"], config["speakers"], config["split_seed"])
    digest = run.record_inputs("the corpus", corpus.fingerprint())

    # Only now, so that a wrong folder is refused at once and `prepare` needs no torch.
    from asr_oracle.recipes.paper.bench import Bench
    from asr_oracle.recipes.paper.table_one import run_table_one

    run_table_one(Bench(run, corpus, digest))
