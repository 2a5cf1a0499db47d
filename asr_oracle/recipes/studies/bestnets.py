"""Bestnets on spoken digits: experts for clean and noisy speech, and for adults and children."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from asr_oracle.corpus import iter_clips
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.evaluation.noise import add_noise
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.recipes.corpus import SPLITS, Corpus, Sets
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.paper.method import methods, readable
from asr_oracle.recipes.paper.report import Report, publish
from asr_oracle.recipes.paper.scoreboard import POOLED

NOISY = "-noisy"
CHILDREN = "ocean"  # its digit strings are all children's, and the other corpora are adults'


def run(run: Run, corpus: Corpus) -> None:
    corpus, sets, reports = readable(run, corpus), list(corpus.train), []
    if "noise" in run.config["experiments"]:
        noisy = readable(run, with_noisy_sets(run, corpus, run.config["snr_db"]), "noise/")
        domains = {"clean": sets, "noisy": [name + NOISY for name in sets]}
        reports.append(_experiment(run, noisy, "noise", domains))
    if "age" in run.config["experiments"]:
        domains = {"adults": [name for name in sets if name != CHILDREN], "children": [CHILDREN]}
        reports.append(_experiment(run, corpus, "age", domains))
    publish(*reports)


def _experiment(run: Run, corpus: Corpus, name: str, domains: Mapping[str, list[str]]) -> Report:
    """`domains` gives each domain's sets. The mixed network has all that the experts have."""
    for (domain, sets), split in product(domains.items(), SPLITS):
        if not corpus.pooled(split, sets):
            raise AsrOracleError(f"{run.corpus}: has no {split} speech for: {domain}")
    bestnets, mixed, rows = f"{name}-bestnets", f"{name}-mixed", []
    for method in methods(run, corpus, prefix=f"{name}/"):
        experts = [
            (method.trained(f"{domain}-expert", method.settings["oracle"], sets), method.pool(sets))
            for domain, sets in domains.items()
        ]
        taught = method.taught(bestnets, method.pool()).but(experts=experts)
        rows += [*(expert for expert, _ in experts), taught, method.baseline(mixed)]
    pairs = [
        (f"{domain}-expert", rival, domain) for rival in (mixed, bestnets) for domain in domains
    ]
    pairs += [(bestnets, mixed, where) for where in (POOLED, *domains)]
    test = {domain: corpus.pooled("test", sets) for domain, sets in domains.items()}
    title, draw = (
        f"Bestnets: {' and '.join(domains)}",
        partial(Report.plot, file=f"plot-{name}.png"),
    )
    return Report(run, corpus, title, rows, pairs, draw=draw, test=test)


def with_noisy_sets(run: Run, corpus: Corpus, snr_db: float) -> Corpus:
    """Every second training utterance gets white noise. Dev and test are there both ways."""
    folder = run.step_folder("noise/speech")
    splits: dict[str, Sets] = {split: {} for split in SPLITS}
    originals: list[Utterance] = []
    for split, sets in splits.items():
        for name, members in getattr(corpus, split).items():
            clean, noisy = (members[::2], members[1::2]) if split == "train" else (members, members)
            sets[name] = clean
            sets[name + NOISY] = [
                Utterance(each.id + NOISY, folder / f"{at}.flac", each.words, each.speaker)
                for at, each in enumerate(noisy, start=len(originals))
            ]
            originals += noisy

    def write(folder: Path) -> None:
        for at, (_, samples) in enumerate(iter_clips(originals)):
            mixed = add_noise(samples, snr_db)
            peak = np.abs(mixed).max(initial=1)
            soundfile.write(folder / f"{at}.flac", mixed / peak, SAMPLE_RATE)

    run.step("noise/speech", write, ["noisy speech", run.inputs, snr_db])
    description = f"{corpus.description}, half of them in white noise at {snr_db:g} dB"
    train, dev, test = splits.values()
    return replace(corpus, train=train, dev=dev, test=test, description=description)
