"""Bestnets on spoken digits: experts for clean and noisy speech, and for adults and children."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from asr_oracle.corpus import iter_clips
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.evaluation.noise import add_noise
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.recipes.corpus import SPLITS, Corpus, Sets
from asr_oracle.recipes.engine import Run
from asr_oracle.recipes.open_digits import open_bench
from asr_oracle.recipes.paper.bench import Bench
from asr_oracle.recipes.paper.report import Report, write_reports
from asr_oracle.recipes.paper.scoreboard import POOLED
from asr_oracle.recipes.paper.trial import trials

NOISY = "-noisy"
CHILDREN = "ocean"  # its digit strings are all children's, and the other corpora are adults'


def run(run: Run) -> None:
    bench, reports = open_bench(run), []
    sets = list(bench.corpus.train)
    if "noise" in run.config["experiments"]:
        corpus = with_noisy_sets(run, bench.corpus, run.config["snr_db"], bench.digest)
        noisy = Bench(run, corpus, f"{bench.digest} at {run.config['snr_db']} dB", "noise/")
        domains = {"clean": sets, "noisy": [name + NOISY for name in sets]}
        reports.append(_experiment(noisy, "noise", domains))
    if "age" in run.config["experiments"]:
        domains = {"adults": [name for name in sets if name != CHILDREN], "children": [CHILDREN]}
        reports.append(_experiment(bench, "age", domains))
    write_reports(*reports)


def _experiment(bench: Bench, name: str, domains: Mapping[str, Sequence[str]]) -> Report:
    """`domains` gives each domain's sets. The mixed network has all that the experts have."""
    for domain, sets in domains.items():
        for split in SPLITS:
            if not bench.material(split, sets).clips():
                raise AsrOracleError(f"{bench.run.corpus}: has no {split} speech for: {domain}")
    test = {
        domain: [each for own in sets for each in bench.corpus.test.get(own, ())]
        for domain, sets in domains.items()
    }
    report = Report(bench, f"Bestnets: {' and '.join(domains)}", test)
    bestnets, mixed = f"{name}-bestnets", f"{name}-mixed"
    for trial in trials(bench, f"{name}/"):
        settings = trial.config["oracle"] | {"kind": "network"}
        experts = [
            trial.fit(f"{domain}-expert", settings, trial.labelled(sets), dev_sets=sets)
            for domain, sets in domains.items()
        ]
        first, second = (
            trial.taught(trial.pool(sets), expert)
            for sets, expert in zip(domains.values(), experts, strict=True)
        )
        report.add(*experts, trial.fit(bestnets, trial.config["otn"], first + second, *experts))
        report.add(trial.baseline(mixed))
    for rival in (mixed, bestnets):
        for domain in domains:
            report.compare([(f"{domain}-expert", rival)], [domain])
    report.compare([(bestnets, mixed)], [POOLED, *domains])
    report.plot(f"plot-{name}.png")
    return report


def with_noisy_sets(run: Run, corpus: Corpus, snr_db: float, digest: str) -> Corpus:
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

    run.step("noise/speech", write, ["noisy speech", digest, snr_db])
    description = f"{corpus.description}, half of them in white noise at {snr_db:g} dB"
    train, dev, test = splits.values()
    return replace(corpus, train=train, dev=dev, test=test, description=description)
