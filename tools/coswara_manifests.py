"""Manifests of Coswara's people counting from one to twenty, for the presets of the bundled models.

python tools/coswara_manifests.py Coswara-Data/Extracted_data SPEECH/sets

The text is the prompt, so a clip that does not sound like it is left out. Every fourth person is in
dev, where a clip is cut before "ten" into digits and other numbers.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import click

from asr_oracle.corpus import write_manifest
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.decoding.alignment import force_align
from asr_oracle.features import HOP_MS
from asr_oracle.model.file import read_model
from asr_oracle.model.model import Model
from asr_oracle.recipes.models.prompts import ONES, TEENS
from asr_oracle.training.align.labels import alignment_score, along
from asr_oracle.training.read.clips import load_clips

_PROMPT = (*ONES, *TEENS, "twenty")
_MOST_DOUBT = 3.0  # nats a step


def seconds_before_ten(model: Model, utterance: Utterance) -> float | None:
    clips = load_clips([utterance], on_error=lambda _, error: click.echo(error, err=True))
    if not clips or not clips[0].frames:
        return None
    logs = model.network.log_outputs(model.network.logits(clips[0].features))
    found = force_align(logs - 0.3 * model.log_priors, model.lexicon, _PROMPT)
    if not found or alignment_score(logs, found.units(model.lexicon)) > _MOST_DOUBT:
        return None
    spans = along(clips[0], found, model.lexicon).spans
    assert spans is not None
    step = (spans[len(ONES) - 1, 1] + spans[len(ONES), 0]) / 2
    return float(step * model.network.step * HOP_MS / 1000)


@click.command(help=__doc__)
@click.argument("coswara", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(coswara: Path, out: Path) -> None:
    model, sets, paths = read_model("english"), defaultdict(list), coswara.rglob("counting-*.*")
    if not (files := sorted(path for path in paths if path.suffix in (".wav", ".flac"))):
        raise click.ClickException(f"{coswara}: has no file such as ID/counting-normal.wav")
    in_dev = sorted({path.parent.name for path in files})[::4]
    for path in files:
        person = path.parent.name
        whole = Utterance(f"{person}-{path.stem}", path, _PROMPT, f"coswara-{person}")
        if (cut := seconds_before_ten(model, whole)) is None:
            continue
        if person in in_dev:
            sets["digits-dev"].append(replace(whole, words=ONES, end=cut))
            sets["mixed-dev"].append(replace(whole, words=_PROMPT[len(ONES) :], start=cut))
        else:
            sets["mixed-train"].append(whole)
    for name, utterances in sets.items():
        write_manifest(utterances, out / f"coswara-{name}.jsonl")
        people = len({each.speaker for each in utterances})
        click.echo(f"coswara-{name}: {len(utterances)} clips of {people} people")


if __name__ == "__main__":
    main()
