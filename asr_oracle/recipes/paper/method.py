"""The first paper's three models, as configs for the pipeline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from asr_oracle.corpus import read_clip
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError, warn
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.files.arrays import digest
from asr_oracle.recipes.corpus import SPLITS, Corpus, Names, Sets, pooled
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.engine.settings import Settings
from asr_oracle.training.align.lexicons import derive_lexicon
from asr_oracle.training.config import OWN, Config, Fit, Mix
from asr_oracle.training.read.clips import cap_frames, frames_in, name_of

# Copies make up for too little speech. More than so many frames of them would only take time.
MOST_COPIED_FRAMES = 1_000_000
ENSEMBLE_MEMBERS = 3
_BUFFER_FRAMES = 2_000_000


def readable(run: Run, corpus: Corpus, folder: str = "") -> Corpus:
    """What can be read of the corpus, with each utterance's duration. Its manifests are written."""
    listed = [(split, each) for split in SPLITS for each in corpus.pooled(split)]
    for split, each in listed:
        if each.words is None and split != "train":
            raise AsrOracleError(f"{name_of(each)}: a {split} utterance needs a transcript")
        if unknown := [word for word in each.words or () if word not in corpus.words]:
            raise AsrOracleError(
                f'{name_of(each)}: "{unknown[0]}" is not in the lexicon of this recipe; '
                "`asr-oracle train` takes any words"
            )

    def seconds_of(utterance: Utterance) -> float | str:
        try:
            return len(read_clip(utterance)) / SAMPLE_RATE
        except AsrOracleError as error:
            return str(error)

    def measure(_: Path) -> list[float | str]:
        return [seconds_of(each) for _, each in listed]

    origin = [run.inputs, digest([(split, each.id) for split, each in listed])]
    found = dict(
        zip((x for _, x in listed), run.step(f"{folder}read", measure, origin), strict=True)
    )
    failures = {each: cause for each, cause in found.items() if isinstance(cause, str)}

    def usable(name: str, own: list[Utterance]) -> list[Utterance]:
        if own and failures.keys() >= set(own):
            raise AsrOracleError(f"no recording of the set {name} can be read: {failures[own[0]]}")
        return [replace(each, duration=found[each]) for each in own if each not in failures]

    train, dev, test = ({k: usable(k, v) for k, v in getattr(corpus, x).items()} for x in SPLITS)
    for cause in failures.values():
        warn(f"{cause}; it is left out")
    run.failed_inputs += len(failures)
    corpus = replace(corpus, train=train, dev=dev, test=test)
    corpus.write_manifests(run.path(f"{folder}train.jsonl").parent)
    return corpus


@dataclass(frozen=True)
class Method:
    """One seed's models, which share its labelled frames. Another seed draws other frames."""

    corpus: Corpus
    settings: Settings
    seed: int
    prefix: str = ""  # of their steps' names

    def varied(self, **changes: Any) -> "Method":
        """With other settings. A table keeps its other keys."""
        own = self.settings
        changes = {k: own[k] | new if isinstance(new, dict) else new for k, new in changes.items()}
        return replace(self, settings=own | changes)

    def plain(self) -> "Method":
        """As the paper trained: sigmoids, back-propagation, and the oracle's exact outputs."""
        own = self.settings["plain"]
        bare = dict.fromkeys(("weight_decay", "dropout", "sequence_epochs"), 0)
        bare |= {"learning_rate": own["learning_rate"], "epochs": own["epochs"]}
        targets = {"temperature": 1, "path_share": 0, "priors": "oracle"}
        network = {"activation": "sigmoid", "output": "sigmoid", "optimizer": "sgd"}
        return self.varied(
            network=network | {"batch_frames": own["batch_frames"]},
            augmentation={"enabled": False},
            oracle=bare,
            baseline=bare,
            otn=bare | targets | {"epochs": own["otn_epochs"]},
        )

    @cached_property
    def labelled(self) -> Sets:
        """The utterances whose transcripts are used: equal shares of the sets, if they last."""
        sets = {k: [each for each in own if each.words] for k, own in self.corpus.train.items()}
        if not any(sets.values()):
            raise AsrOracleError("no training utterance has a transcript")
        if (left := self.settings["labelled_frames"]) == "all":
            return sets
        for at, name in enumerate(sorted(sets, key=lambda name: frames_in(sets[name]))):
            share = left // (len(sets) - at)
            sets[name] = cap_frames(sets[name], share, self.seed) if share > 0 else []
            left -= frames_in(sets[name])
        return sets

    def baseline(self, name: str = "baseline", **changes: Any) -> Config:
        return self.trained(name, self.settings["baseline"] | changes)

    def oracle(self, name: str = "oracle", **changes: Any) -> Config:
        table = self.settings["oracle"] | changes
        config = self.trained(name, table)
        if table["kind"] == "encoder":
            head = self.settings["encoder"]
            network = {"kind": "encoder", "encoder": head["name"], "hidden": ()}
            return config.but(network=network, fit=Fit(epochs=head["epochs"]))
        members = [
            (config.but(name=f"{config.name}-member-{at + 1}", seed=self.seed + 1000 * at), ())
            for at in range(ENSEMBLE_MEMBERS if table["kind"] == "ensemble" else 0)
        ]
        return config.but(network={"kind": table["kind"]}, experts=members)

    def trained(self, name: str, table: Settings, sets: Names = None) -> Config:
        """On the labelled frames, with at least as many augmented copies as the pool has."""
        speech = pooled(self.labelled, sets)
        config = self._config(name, table, speech, max(self._copies()))
        return config.but(train={OWN: speech}, dev=pooled(self.corpus.dev, sets))

    def otn(self, oracle: Config, name: str = "otn", frames: int = 0, **changes: Any) -> Config:
        """On all the training speech, or about so many `frames` of it."""
        pool = self.pool()
        pool = cap_frames(pool, frames, self.seed) if frames else pool
        config = self.taught(name, pool, **changes).but(oracle=oracle, pool={OWN: pool})
        is_mixed = self.settings["otn"]["true_label_weight"]
        return config.but(train={OWN: pooled(self.labelled)}) if is_mixed else config

    def pool(self, sets: Names = None) -> list[Utterance]:
        return [replace(each, words=None) for each in pooled(self.corpus.train, sets)]

    def taught(self, name: str, pool: list[Utterance], **changes: Any) -> Config:
        """An OTN but for its oracles. A small pool gets as many copied frames as the baseline."""
        table, (labelled, copies) = self.settings["otn"] | changes, self._copies()
        copies = max(copies, labelled * frames_in(pooled(self.labelled)) / frames_in(pool))
        targets = {key: table[key] for key in ("path_share", "priors")}
        return self._config(name, table, pool, copies).but(
            targets=targets | {"transcript_share": table["true_label_weight"]},
            augmentation={"oracle_hears": self.settings["pool"]["oracle_hears"]},
            fit={key: table[key] for key in ("temperature", "top_class_only") if key in table},
        )

    def _copies(self) -> tuple[Any, Any]:
        """Of the labelled frames, and of the pool."""
        given, settings = self._overrides(), self.settings
        labelled = given.get("labelled_copies", settings["labelled_copies"])
        pool = given.get("pool_copies", settings["pool"]["jittered_copies"])
        return (labelled, pool) if given else (0, 0)

    def _overrides(self) -> Settings:
        table = self.settings["augmentation"]
        return {key: own for key, own in table.items() if table["enabled"] and own != "own"}

    def _config(self, name: str, table: Settings, speech: list[Utterance], copies: float) -> Config:
        """Every network gets the same care: the epoch and the penalties that decode dev best."""
        table, shared = table | self._overrides(), self.settings["network"]
        copies = copies and 1 + min(copies, MOST_COPIED_FRAMES / frames_in(speech))
        network = {key: shared[key] for key in ("offsets", "activation", "output")}
        network |= {"hidden": [table["hidden"]], "dropout": table["dropout"], "step": 1}
        fit = {key: table[key] for key in ("sequence_epochs", "learning_rate", "weight_decay")}
        fit |= {key: shared[key] for key in ("optimizer", "least_epoch_frames")}
        fit |= {"epochs": table["epochs"] + fit["sequence_epochs"], "batch": shared["batch_frames"]}
        has_strings = self.corpus.token == "digit"
        mix = Mix(whole={OWN: 5}, joined={OWN: 3 * has_strings})
        return Config().but(
            name=f"{self.prefix}seed-{self.seed}/{name}",
            seed=self.seed,
            dev=self.corpus.pooled("dev"),
            test=self.corpus.pooled("test"),
            lexicon=derive_lexicon(self.corpus.words),
            network=network,
            alignment={"speech": pooled(self.labelled), "checks_transcripts": False},
            augmentation={"copies": copies, "mix": mix, "buffer_frames": _BUFFER_FRAMES},
            fit=fit,
            tuning={"strings": "doubled" if has_strings else "none"},
        )


def methods(
    run: Run, corpus: Corpus, seeds: int | None = None, prefix: str = ""
) -> Iterator[Method]:
    for seed in range(run.config["seeds"] if seeds is None else seeds):
        method = Method(corpus, run.config, seed + 1, prefix)
        yield method.plain() if run.config["method"] == "plain" else method
