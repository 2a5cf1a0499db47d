from pathlib import Path
from typing import Any

import click

from asr_oracle.cli.messages import note
from asr_oracle.cli.options import grammar_options
from asr_oracle.cli.training_options import PATH, device_option, init_option, source_options


@click.command("label")
@source_options
@init_option
@device_option
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The label store to write.")
@grammar_options
def command(out: Path, grammar: dict[str, Any], **sources: Any) -> int:
    """Have an oracle label every frame of a pool, for `distill --labels`.

    A pretrained oracle, such as openai/whisper-base, writes transcripts that you can correct.

    If it is stopped, the same command carries on.
    """
    from asr_oracle.training import processes
    from asr_oracle.training.commands import run_label
    from asr_oracle.training.label.store import SKIPPED_NAME

    job = run_label(out, note, **sources, **grammar)
    if processes.rank() != 0 or not (store := job.store):
        return 1 if job.problems.failures and processes.rank() == 0 else 0
    if store.skipped:
        note(f"Clips skipped: {store.skipped}, all listed in {out / SKIPPED_NAME}.")
    note(f"Wrote {out}: {store.summary}.")
    return 1 if store.skipped else 0
