from pathlib import Path
from typing import Any

import click

from asr_oracle.cli.messages import note
from asr_oracle.cli.training_options import PATH, source_options


@click.command("label")
@source_options
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The label store to write.")
def command(out: Path, **sources: Any) -> int:
    """Have an oracle label every frame of a pool, for `distill --labels`.

    If it is stopped, the same command carries on.
    """
    from asr_oracle.training import processes
    from asr_oracle.training.commands import run_label
    from asr_oracle.training.label.store import SKIPPED_NAME

    store = run_label(out, **sources).store
    if processes.rank() != 0 or not store:
        return 0
    if store.skipped:
        note(f"Clips skipped: {store.skipped}, all listed in {out / SKIPPED_NAME}.")
    note(f"Wrote {out}: {store.summary}.")
    return 1 if store.skipped else 0
