"""A run's folder: whose it is, which steps are finished, and its results.

run.json       the recipe, its settings and a digest of its inputs
steps/NAME/    what a step keeps; done.json appears last, with its result and its files' checksums
results.json
"""

import hashlib
import json
import shutil
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.outputs import claim
from asr_oracle.files.records import DamagedFileError, file_checksum, read_record, write_record
from asr_oracle.recipes.engine.recipe import Recipe, flatten
from asr_oracle.recipes.engine.settings import Config

_RESULTS_VERSION = 1
_DONE = "done.json"
# What users put in a new folder themselves, and no recipe writes: their --config and their log.
_BYSTANDERS = (".toml", ".log", ".out", ".err")


class Run(ExitStack):
    """What a recipe works with. Nothing is written until the first step or `path`."""

    def __init__(
        self,
        recipe: Recipe,
        config: Config,
        out: Path,
        corpus: Path | None = None,
        reuse: Sequence[Path] = (),
    ) -> None:
        super().__init__()
        self.recipe, self.config, self.out = recipe.name, config, out
        self.corpus = corpus or Path()
        self.failed_inputs = 0  # that the recipe reported, and did without
        self._about, self._is_claimed = recipe, False
        self._inputs: dict[str, str] = {}
        self._reusable: dict[str | None, Path] = {}
        for folder in reuse:
            if not _record_of(folder):
                raise UsageError(f"{folder}: not the folder of a run, so nothing can be reused")
            for done in sorted(folder.glob(f"steps/**/{_DONE}")):
                self.offer(done.parent)
        self._refuse_foreign_folder()

    @property
    def is_outdated(self) -> bool:
        """Whether the folder holds this recipe as an earlier release ran it, in other steps."""
        return self._about.rebuilt and _record_of(self.out).get("version") == 1

    def record_inputs(self, name: str, inputs: Iterable[Path | str]) -> str:
        """Tie the run to these files' contents and these texts. Call it before the first step."""
        assert not self._is_claimed, "inputs must be recorded before anything is written"
        self._inputs[name] = hashlib.sha256(b"".join(map(_digest, inputs))).hexdigest()
        self._refuse_foreign_folder()
        return self._inputs[name]

    def path(self, name: str) -> Path:
        """Where an output goes. Its folder exists."""
        if not self._is_claimed:
            self._claim()
        (self.out / name).parent.mkdir(parents=True, exist_ok=True)
        return self.out / name

    def step_folder(self, name: str) -> Path:
        return self.path(f"steps/{name}/{_DONE}").parent

    def step(self, name: str, work: Callable[[Path], Any], depends_on: Any = None) -> Any:
        """Call `work(folder)` unless it finished before, and return its result, through JSON.

        A step that was killed finds its folder as it left it. `depends_on` is all that decides
        the result; a step that gives it is copied from a reused run where it was the same.
        """
        folder, text = self.step_folder(name), json.dumps(depends_on, sort_keys=True)
        signature = None if depends_on is None else hashlib.sha256(text.encode()).hexdigest()
        if signature and signature in self._reusable and not (folder / _DONE).exists():
            theirs, skip = self._reusable[signature], shutil.ignore_patterns(_DONE)
            shutil.copytree(theirs, folder, ignore=skip, dirs_exist_ok=True)
            write_atomically(folder / _DONE, (theirs / _DONE).read_bytes())
        if (folder / _DONE).exists():
            try:
                return _result_of(folder)
            except DamagedFileError as error:
                warnings.warn(str(error), AsrOracleWarning, stacklevel=2)
                shutil.rmtree(folder)
        self.say(name)
        start = time.process_time()
        done = {"signature": signature, "result": work(self.step_folder(name))}
        done["cpu_seconds"] = round(time.process_time() - start, 2)
        checkpoints = set(folder.rglob("checkpoint.safetensors"))
        kept = sorted(path for path in set(folder.rglob("*")) - checkpoints if path.is_file())
        done["files"] = {path.relative_to(folder).as_posix(): file_checksum(path) for path in kept}
        write_record(folder / _DONE, done)
        for path in checkpoints:
            path.unlink()
        return json.loads(json.dumps(done["result"]))

    def offer(self, folder: Path) -> None:
        """Let later steps with the same data and settings copy this finished one."""
        with suppress(DamagedFileError):
            self._reusable[read_record(folder / _DONE, ("signature",), "")["signature"]] = folder

    def say(self, message: str) -> None:
        print(f"{self.recipe}: {message}", file=sys.stderr, flush=True)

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
        if is_outdated := self.is_outdated:
            self.say(f"an earlier release began this run; its files move to {self.out / 'earlier'}")
            for path in [*self.out.glob("*.safetensors"), *self.out.glob("steps")]:
                path.rename(self.path(f"earlier/{path.name}"))
        elif _record_of(self.out).get("version") == 1 and not (self.out / "results.json").exists():
            self.say("an earlier release began this run; its finished steps stay as it made them")
        if is_outdated or not _record_of(self.out):
            record = {"recipe": self.recipe, "config": self.config, "inputs": self._inputs}
            write_record(self.out / "run.json", record)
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
        if self.is_outdated:
            return None
        theirs = self._about.defaults | flatten(record["config"])  # a setting may be newer than it
        for key, value in flatten(self.config).items():
            if theirs.get(key) != value:
                there, here = json.dumps(theirs.get(key)), json.dumps(value)
                return f"holds a run of another configuration ({key} is {there} there, {here} here)"
        changed = [name for name, own in self._inputs.items() if record["inputs"].get(name) != own]
        return f"holds a run on other inputs ({changed[0]} has changed)" if changed else None


def _result_of(folder: Path) -> Any:
    done = read_record(folder / _DONE, ("result",), "starting again")
    for name, checksum in done.get("files", {}).items():
        if not (folder / name).is_file() or file_checksum(folder / name) != checksum:
            raise DamagedFileError(f"{folder / name}: damaged; starting again")
    return done["result"]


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
