"""The whole method in a minute, on speech that it synthesizes."""

from asr_oracle.recipes.demo.corpus import read_synthesized, synthesize
from asr_oracle.recipes.engine import Run


def run(run: Run) -> None:
    from asr_oracle.recipes.paper.bench import Bench  # the synthesizer is of use without torch
    from asr_oracle.recipes.paper.table_one import run_table_one

    speakers, strings = run.config["speakers"], run.config["strings_per_speaker"]
    digest = run.record_inputs("the speech", [repr((speakers, strings))])
    rows = run.step("speech", lambda folder: synthesize(folder, speakers, strings))
    run_table_one(Bench(run, read_synthesized(run.step_folder("speech"), rows), digest))
