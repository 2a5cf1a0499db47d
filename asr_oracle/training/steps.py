"""Work that a stopped run does not do again.

steps/NAME/ has what a step keeps. Its done.json appears last, with a signature of all that decided
it, its result and its files' checksums. A step that was stopped finds its folder as it left it.
"""

import hashlib
import json
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from asr_oracle.errors import warn
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.records import DamagedFileError, file_checksum, read_record, write_record
from asr_oracle.training import processes

CHECKPOINT_NAME = "checkpoint.safetensors"
_DONE = "done.json"


class Steps:
    def __init__(self, out: Path, say: Callable[[str], None] = lambda _: None) -> None:
        self.out, self.say = out, say
        self.encoder_caches: list[Path] = []  # the first is written to
        self._reusable: dict[str, Path] = {}

    def path(self, name: str) -> Path:
        """Where an output goes. Its folder exists."""
        (self.out / name).parent.mkdir(parents=True, exist_ok=True)
        return self.out / name

    def step_folder(self, name: str) -> Path:
        return self.path(f"steps/{name}/{_DONE}").parent

    def reuse(self, out: Path) -> None:
        """Lets steps with the same signature copy those that are finished there."""
        self.encoder_caches.append(out / "steps/encoder")
        for done in sorted(out.glob(f"steps/**/{_DONE}")):
            with suppress(DamagedFileError):
                self._reusable[read_record(done, ("signature",), "")["signature"]] = done.parent

    def step(self, name: str, work: Callable[[Path], Any], depends_on: Any) -> Any:
        """Calls `work(folder)` unless it finished before, and returns its result, through JSON.

        Under torchrun every process works, and the first alone is to write.
        """
        folder, text = self.step_folder(name), json.dumps(depends_on, sort_keys=True)
        signature = hashlib.sha256(text.encode()).hexdigest()
        done = processes.from_first(None if processes.rank() else self._finished(folder, signature))
        if done is None:
            start = time.process_time()
            done = {"signature": signature, "result": work(self.step_folder(name))}
            done["cpu_seconds"] = round(time.process_time() - start, 2)
            if processes.rank() == 0:
                kept = {path for path in folder.rglob("*") if path.name != CHECKPOINT_NAME}
                files = {path.relative_to(folder).as_posix(): path for path in sorted(kept)}
                sums = {name: file_checksum(path) for name, path in files.items() if path.is_file()}
                write_record(folder / _DONE, done | {"files": sums})
                (folder / CHECKPOINT_NAME).unlink(missing_ok=True)
            processes.wait_for_all()
        self._reusable[signature] = folder
        return json.loads(json.dumps(done["result"]))

    def _finished(self, folder: Path, signature: str) -> dict[str, Any] | None:
        if not (folder / _DONE).exists():
            if (theirs := self._reusable.get(signature, folder)) == folder:
                return None
            skip = shutil.ignore_patterns(_DONE)
            shutil.copytree(theirs, folder, ignore=skip, dirs_exist_ok=True)
            write_atomically(folder / _DONE, (theirs / _DONE).read_bytes())
        try:
            done = read_record(folder / _DONE, ("signature", "result"), "starting again")
            if done["signature"] != signature:
                raise DamagedFileError(f"{folder}: its inputs have changed; starting again")
            for name, checksum in done.get("files", {}).items():
                if not (folder / name).is_file() or file_checksum(folder / name) != checksum:
                    raise DamagedFileError(f"{folder / name}: damaged; starting again")
        except DamagedFileError as error:
            warn(str(error))
            shutil.rmtree(folder)
            return None
        return done
