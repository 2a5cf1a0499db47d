"""Fit the constants of asr_oracle/decoding/match_weights.py, and the models' settings under them.

    python tools/fit_match_weights.py SETS coffee.jsgf english english-large
    python tools/fit_match_weights.py SETS coffee.jsgf default

The models of one run must all have a language model, or all lack one. Only dev sets are read.
"""

from pathlib import Path

import click

from asr_oracle.decoding.match_weights import weights_for
from asr_oracle.model.file import read_model
from asr_oracle.recipes.models.tuning import DevSets
from asr_oracle.training.tuning.matches import fit_settings, fit_weights, hear


@click.command(help=__doc__)
@click.argument("sets", type=click.Path(exists=True, path_type=Path))
@click.argument("orders_grammar", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1, required=True)
def main(sets: Path, orders_grammar: Path, names: tuple[str, ...]) -> None:
    models = list(map(read_model, names))
    hearings = [[hear(m, each) for each in DevSets(m, sets).trials(orders_grammar)] for m in models]
    weights = fit_weights([each for own in hearings for each in own], weights_for(models[0]))
    print(weights)
    for name, model, own in zip(names, models, hearings, strict=True):
        settings = fit_settings(own, model.decoder, weights).as_json()
        print(name, {key: settings[key] for key in settings if key.startswith(("match", "spot"))})


if __name__ == "__main__":
    main()
