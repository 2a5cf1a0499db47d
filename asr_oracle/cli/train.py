from typing import Any

import click

from asr_oracle.cli.messages import note
from asr_oracle.cli.training_options import PATH, training_options


@click.command("train")
@click.option(
    "--train",
    "data",
    type=PATH,
    multiple=True,
    required=True,
    metavar="MANIFEST|FOLDER",
    help="Transcribed audio: a manifest, or a folder with one folder for each word.",
)
@click.option(
    "--lexicon",
    type=PATH,
    metavar="FILE",
    help="Pronunciations, as in CMUdict, and what words write, as in `sifr = 0`. None is needed.",
)
@click.option(
    "--other",
    type=PATH,
    multiple=True,
    metavar="POOL",
    help="Speech with none of the words, which the model learns to pass over.",
)
@click.option(
    "--encoder",
    metavar="HUB_NAME",
    help="Make an oracle for `distill` on a pretrained encoder, such as openai/whisper-base.",
)
@training_options
def command(**given: Any) -> int:
    """Train a model from transcribed audio, or adapt one with --init.

    If it is stopped, the same command carries on.
    """
    from asr_oracle.training import commands

    job = commands.run(given.pop("out"), commands.train_config, note, **given)
    return 1 if job.problems.failures else 0
