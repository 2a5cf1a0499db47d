"""A run of a recipe, and its folder: whose it is, its steps, and its results.

run.json has the recipe, its settings and a digest of its inputs.
"""

import hashlib
import inspect
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.outputs import claim
from asr_oracle.files.records import read_record, write_record
from asr_oracle.recipes.engine.recipe import Recipe, find_recipe, flatten
from asr_oracle.recipes.engine.settings import Settings, merge_settings
from asr_oracle.training.steps import Steps

_RESULTS_VERSION = 1
_METHOD = 2  # rises when the same settings come to mean other steps
# What users put in a new folder themselves, and no recipe writes: their --config and their log.
_BYSTANDERS = (".toml", ".log", ".out", ".err")


def run_recipe(
    name: str,
    out: Path,
    folder: Path | None = None,
    config_file: Path | None = None,
    assignments: Sequence[str] = (),
    reuse: Sequence[Path] = (),
) -> "Run":
    """Run a recipe into `out`, or carry on where an earlier run of it stopped."""
    recipe = find_recipe(name)
    settings = merge_settings(recipe, config_file, assignments)
    if folder is None and recipe.corpus:
        raise UsageError(f"recipe {recipe.name} needs CORPUS_FOLDER: {recipe.corpus}")
    if folder and not recipe.corpus:
        raise UsageError(f"recipe {recipe.name} makes its own data; leave out {folder}")
    if folder and not folder.is_dir():
        cause = "not a folder" if folder.exists() else "no such folder"
        raise AsrOracleError(f"{folder}: {cause}; recipe {recipe.name} needs {recipe.corpus}")
    with Run(recipe, settings, out, folder, reuse) as run:
        if run.is_of_an_earlier_method and (out / "results.json").exists():
            run.say("an earlier release finished this run; give another --out to run it anew")
        elif recipe.reader:  # first, so that a wrong folder is refused at once
            read = resolve_name(f"asr_oracle.recipes.{recipe.reader}")
            own = inspect.signature(read).parameters.keys() & settings.keys()
            corpus = read(folder, **{key: settings[key] for key in own})
            run.record_inputs("the corpus", corpus.fingerprint())
            resolve_name(f"asr_oracle.recipes.{recipe.run}")(run, corpus)
        else:
            resolve_name(f"asr_oracle.recipes.{recipe.run}")(run)
    return run


class Run(Steps, ExitStack):
    """What a recipe works with. Nothing is written until the first step or `path`."""

    def __init__(
        self,
        recipe: Recipe,
        config: Settings,
        out: Path,
        folder: Path | None = None,
        reuse: Sequence[Path] = (),
    ) -> None:
        ExitStack.__init__(self)
        Steps.__init__(self, out, lambda text: print(f"{recipe.name}: {text}", file=sys.stderr))
        self.recipe, self.config, self.corpus = recipe.name, config, folder or Path()
        self.failed_inputs = 0  # that the recipe reported, and did without
        self.planned, self._begun = 0, 0  # steps that it announces
        self.inputs: dict[str, str] = {}
        self._defaults, self._is_claimed = recipe.defaults, False
        self.encoder_caches.append(out / "steps/encoder")
        for other in reuse:
            if not _record_of(other):
                raise UsageError(f"{other}: not the folder of a run, so nothing can be reused")
            self.reuse(other)
        self._refuse_foreign_folder()

    @property
    def is_of_an_earlier_method(self) -> bool:
        record = _record_of(self.out)
        return bool(record) and record.get("method", 1) < _METHOD

    def announce(self, name: str) -> None:
        self._begun += 1
        self.say(f"step {self._begun} of {max(self.planned, self._begun)}: {name}")

    def record_inputs(self, name: str, inputs: Iterable[Path | str]) -> str:
        """Tie the run to these files' contents and these texts. Call it before the first step."""
        assert not self._is_claimed, "inputs must be recorded before anything is written"
        self.inputs[name] = hashlib.sha256(b"".join(map(_digest, inputs))).hexdigest()
        self._refuse_foreign_folder()
        return self.inputs[name]

    def path(self, name: str) -> Path:
        if not self._is_claimed:
            self._claim()
        return super().path(name)

    def write_results(
        self, models: Mapping[str, Any], comparisons: Sequence[Mapping[str, Any]], **more: Any
    ) -> None:
        """`models`: name -> eval's keys. `comparisons`: a, b, set, difference, p_value."""
        about = {"version": _RESULTS_VERSION, "recipe": self.recipe, "config": self.config}
        results = {**about, "models": models, "comparisons": comparisons, **more}
        text = json.dumps(results, indent=1, ensure_ascii=False)
        write_atomically(self.path("results.json"), text + "\n")

    def _claim(self) -> None:
        self.enter_context(claim(self.out, "folder"))
        self._is_claimed = True
        self._refuse_foreign_folder()
        if is_earlier := self.is_of_an_earlier_method:
            self.say(f"an earlier release began this run; its files move to {self.out / 'earlier'}")
            for path in (
                *self.out.glob("*.safetensors"),
                *self.out.glob("seed-*"),
                *self.out.glob("steps"),
            ):
                path.rename(self.path(f"earlier/{path.name}"))
        self.reuse(self.out / "earlier")  # those of its steps that have not changed
        if is_earlier or not _record_of(self.out):
            record = {"recipe": self.recipe, "config": self.config, "inputs": self.inputs}
            write_record(self.out / "run.json", record | {"method": _METHOD})
        for leftover in filter(Path.is_file, self.out.rglob(".*.partial.*")):
            leftover.unlink()

    def _refuse_foreign_folder(self) -> None:
        if self.out.exists() and not self.out.is_dir():
            raise UsageError(f"{self.out}: a file, but --out must be a folder")
        if conflict := self._conflict(_record_of(self.out)):
            raise UsageError(f"{self.out}: {conflict}; nothing was changed; give another --out")

    def _conflict(self, record: dict[str, Any]) -> str | None:
        if not record:
            found = sorted(p.name for p in self.out.glob("[!.]*") if p.suffix not in _BYSTANDERS)
            return f"holds {found[0]}, which no run of a recipe made" if found else None
        if record["recipe"] != self.recipe:
            return f"holds a run of another recipe, {record['recipe']}"
        if self.is_of_an_earlier_method:  # whose defaults were others
            return None
        theirs = self._defaults | flatten(record["config"])  # a setting may be newer than it
        for key, value in flatten(self.config).items():
            if theirs.get(key) != value:
                there, here = json.dumps(theirs.get(key)), json.dumps(value)
                return f"holds a run of another configuration ({key} is {there} there, {here} here)"
        changed = [name for name, own in self.inputs.items() if record["inputs"].get(name) != own]
        return f"holds a run on other inputs ({changed[0]} has changed)" if changed else None


def _digest(source: Path | str) -> bytes:
    if isinstance(source, str):
        return hashlib.sha256(source.encode(errors="surrogateescape")).digest()
    try:
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise AsrOracleError(f"{source}: cannot read: {error.strerror}") from error


def _record_of(folder: Path) -> dict[str, Any]:
    path, remedy = folder / "run.json", "remove its folder, or give another --out"
    return read_record(path, ("recipe", "config", "inputs"), remedy) if path.exists() else {}
