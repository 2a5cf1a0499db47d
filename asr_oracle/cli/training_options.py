"""The options that `train`, `label` and `distill` share."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from asr_oracle.cli.options import Command

PATH = click.Path(path_type=Path)
init_option = click.option("--init", metavar="MODEL", help="Start from this model.")
device_option = click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="Where to run networks."
)

_TRAINING = (
    click.option(
        "--dev",
        type=PATH,
        multiple=True,
        metavar="MANIFEST",
        help="Transcribed audio of other speakers, to choose the checkpoint and tune the decoder.",
    ),
    click.option(
        "--hidden",
        type=click.IntRange(min=1),
        multiple=True,
        metavar="N",
        help="Use the paper's MLP; each --hidden adds a layer of N nodes.",
    ),
    init_option,
    click.option(
        "--epochs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Train for at most N epochs. The default depends on the data.",
    ),
    click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="The seed."),
    device_option,
    click.option("--out", type=PATH, required=True, metavar="FILE", help="The model to write."),
)
_SOURCES = (
    click.option(
        "--oracle",
        multiple=True,
        metavar="MODEL",
        help="The model that labels the pool, or a Whisper or CTC model on Hugging Face.",
    ),
    click.option(
        "--language",
        metavar="CODE",
        help="The pool's, for a pretrained oracle. Any but en needs a grammar or phrases.",
    ),
    click.option(
        "--pool",
        type=PATH,
        multiple=True,
        metavar="MANIFEST|FOLDER",
        help="Audio to label. Transcripts are not needed, and not read.",
    ),
    click.option(
        "--expert",
        "experts",
        type=(str, PATH),
        multiple=True,
        metavar="MODEL POOL",
        help="A domain expert, and the pool that it alone labels.",
    ),
    click.option(
        "--copies",
        type=click.IntRange(0, 100),
        metavar="N",
        help="Augmented copies of the pool in an epoch: up to 24 by default; 0 for it as it is.",
    ),
)


def _with(options: Sequence[Callable[[Command], Command]], command: Command) -> Command:
    return functools.reduce(lambda made, option: option(made), reversed(options), command)


def training_options(command: Command) -> Command:
    return _with(_TRAINING, command)


def source_options(command: Command) -> Command:
    return _with(_SOURCES, command)
