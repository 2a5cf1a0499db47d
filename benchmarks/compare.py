"""The bundled models beside other recognizers, on the same audio and one core.

    python benchmarks/compare.py SPEECH coffee.jsgf --cache runs/peers --docs docs

It prints a table of errors and one of speed, memory and start-up. With --docs they go into
results.md there, and a plot into peers.png. The peers take ten CPU-minutes the first time, and
come with the extra `peers`.
"""

import os
from pathlib import Path

import click
import compare_accuracy
import compare_speed
from peer_systems import PEERS
from reporting import MODELS, section_of


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("grammar", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=MODELS, show_default=True)
@click.option(
    "--peer",
    "peers",
    multiple=True,
    type=click.Choice(PEERS),
    default=["PocketSphinx", "Whisper tiny"],
    show_default=True,
    help="For the errors and the plot.",
)
@click.option("--only", type=click.Choice(["accuracy", "speed"]))
@click.option("--cache", type=Path, default="runs/peers", show_default=True)
@click.option("--retime", is_flag=True, help="Time PocketSphinx in this run, not from the cache.")
@click.option("--every", default=1, metavar="N", help="Take only every Nth clip of each sample.")
@click.option("--seconds", default=4.0, show_default=True, help="The CPU time of a timed command.")
@click.option("--docs", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(
    speech: Path,
    grammar: Path,
    models: tuple[str, ...],
    peers: tuple[str, ...],
    only: str | None,
    cache: Path,
    retime: bool,
    every: int,
    seconds: float,
    docs: Path | None,
) -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    page = docs and docs / "results.md"
    if only != "speed":
        with section_of(page, "compare.py accuracy"):
            results = compare_accuracy.compare(speech, every, models, peers, cache)
        if docs:
            compare_accuracy.plot(results, docs / "peers.png")
    if only != "accuracy":
        with section_of(page, "compare.py speed"):
            compare_speed.compare(
                speech, grammar, every, models, None if retime else cache, seconds
            )


if __name__ == "__main__":
    main()
