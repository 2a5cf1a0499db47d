from typing import Any

import click

from asr_oracle.cli.messages import note
from asr_oracle.cli.options import grammar_options
from asr_oracle.cli.training_options import PATH, source_options, training_options


@click.command("distill")
@source_options
@click.option("--labels", type=PATH, metavar="DIR", help="A store that `label` wrote.")
@training_options
@grammar_options
def command(grammar: dict[str, Any], **given: Any) -> int:
    """Train a small model, the OTN, to imitate an oracle on unlabelled audio.

    With a pretrained oracle, such as openai/whisper-base, default learns its transcripts of the
    pool; in another --language, a new model learns your phrases.

    Otherwise, with a grammar it needs no audio: it writes a model of 64 KB that carries the
    grammar. With a pool too, that model first learns from english, or from --oracle.

    If it is stopped, the same command carries on.
    """
    from asr_oracle.training import commands

    job = commands.run(given.pop("out"), commands.distill_config, note, **given, **grammar)
    return 1 if job.problems.failures else 0
