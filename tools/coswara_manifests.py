"""A manifest of Coswara's people counting from one to twenty, for the bundled models' presets.

python tools/coswara_manifests.py Coswara-Data/Extracted_data SPEECH/sets

The text is the prompt; a preset drops the clips that do not sound like it. All are for training, as
the bundled models may have heard any of these people.
"""

from pathlib import Path

import click

from asr_oracle.corpus import write_manifest
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.recipes.models.prompts import ONES, TEENS

_PROMPT = (*ONES, *TEENS, "twenty")


@click.command(help=__doc__)
@click.argument("coswara", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(coswara: Path, out: Path) -> None:
    paths = sorted(x for x in coswara.rglob("counting-*.*") if x.suffix in (".wav", ".flac"))
    if not paths:
        raise click.ClickException(f"{coswara}: has no file such as ID/counting-normal.wav")
    clips = [
        Utterance(f"{x.parent.name}-{x.stem}", x, _PROMPT, f"coswara-{x.parent.name}")
        for x in paths
    ]
    write_manifest(clips, out / "coswara-mixed-train.jsonl")
    click.echo(f"{len(clips)} clips of {len({each.speaker for each in clips})} people")


if __name__ == "__main__":
    main()
