"""A run's settings: the recipe's defaults, then --config, then each --set, all checked."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from asr_oracle.errors import UsageError
from asr_oracle.files.text import read_text
from asr_oracle.model.network import Activation, OutputKind
from asr_oracle.recipes.engine.recipe import Recipe, flatten, nearest
from asr_oracle.training import config as types

Settings = dict[str, Any]  # nested as in the TOML file: settings["otn"]["hidden"]

_Copies = Annotated[int, Field(ge=0, le=100)]
_Decibels = Annotated[float, Field(ge=-20, le=60)]
# A key of one recipe, a whole key, or any part of one: its type, or that of its items.
_TYPES: dict[Any, Any] = {
    ("tidigits", "split"): Literal["standard", "paper"],
    ("tidigits", "speakers"): Literal["all", "adults", "children"],
    ("open-words", "experiments"): Literal["table", "plain", "pool", "labels"],
    ("bestnets-speech", "experiments"): Literal["noise", "age"],
    "augmentation.epochs": types.Count | Literal["own"],
    "augmentation.weight_decay": types.Amount | Literal["own"],
    "augmentation.dropout": types.Dropout | Literal["own"],
    "augmentation": _Copies | Literal["own"],
    "augmentation.enabled": bool,
    "split": Literal["standard"],
    "method": Literal["best", "plain"],
    "optimizer": Literal["adamw", "sgd"],
    "priors": Literal["oracle", "pool"],
    "oracle_hears": Literal["copy", "original"],
    "oracles": Literal["ensemble", "mixture", "forest"],
    "kind": types.Kind,
    "device": types.Device,
    "activation": Activation,
    "output": OutputKind,
    "dropout": types.Dropout,
    "offsets": Annotated[int, Field(ge=-100, le=100)],
    "transcripts": Annotated[float, Field(gt=0, le=1)],
    "units": Annotated[int, Field(ge=79)],  # the states of English phones
    "words": Annotated[int, Field(ge=0, le=40_000)],
    "fonts": Annotated[int, Field(ge=1, le=79)],
    "clusters": Annotated[int, Field(ge=2, le=32)],
    "expert_layers": Annotated[int, Field(ge=1, le=8)],
    **dict.fromkeys(("labelled_frames", "pool_frames"), types.Count | Literal["all"]),
    **dict.fromkeys(("labelled_copies", "jittered_copies", "plain.seeds"), _Copies),
    "augmentation.labelled_copies": _Copies | Literal["own"],
    **dict.fromkeys(("snr_db", "lowest_snr_db"), _Decibels),
    **dict.fromkeys(("hidden", "last_hidden", "sizes"), types.Nodes),
    **dict.fromkeys(("prompts", "pairs", "triples", "inner", "sequence_epochs"), types.Whole),
    **dict.fromkeys(
        ("learning_rate", "learning_rates", "temperature", "student.hours"), types.Positive
    ),
    **dict.fromkeys(
        ("path_share", "true_label_weight", "oracle_share", "surroundings"),
        types.Share,
    ),
    "accent": types.Amount,
}


def merge_settings(recipe: Recipe, file: Path | None, assignments: Sequence[str]) -> Settings:
    changes = [] if file is None else _read_config(file)
    for assignment in assignments:
        spelling, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment}: write it as KEY=VALUE")
        changes.append((f"--set {assignment}", spelling.strip(), text.strip()))
    flat, settings = dict(recipe.defaults), Settings()
    for origin, spelling, value in changes:
        key = _known_key(recipe, spelling, origin)
        try:
            flat[key] = _checked(recipe, key, value)
        except ValidationError as error:
            raise UsageError(f"{origin}: {types.explained(error, key)}") from None
    for dotted, value in flat.items():
        table, (*tables, key) = settings, dotted.split(".")
        for name in tables:
            table = table.setdefault(name, {})
        table[key] = value
    return settings


def _read_config(path: Path) -> list[tuple[str, str, Any]]:
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not TOML: {error}") from error
    tables.pop("recipe", None)  # an edited copy of a recipe.toml is a fair --config
    return [(str(path), key, value) for key, value in flatten(tables).items()]


def _known_key(recipe: Recipe, spelling: str, origin: str) -> str:
    key = spelling.lower().replace("-", "_")
    for known in recipe.defaults:
        if known.replace("-", "_") == key:
            return known
    # A right name outside its table is nearer than any likeness of letters.
    namesakes = [known for known in recipe.defaults if known.endswith(f".{key}")]
    suggestion = '" or "'.join(namesakes) or nearest(key, recipe.defaults)
    raise UsageError(
        f'{origin}: recipe {recipe.name} has no setting "{spelling}"; did you mean "{suggestion}"?'
    )


def _checked(recipe: Recipe, key: str, value: Any) -> Any:
    """`value` may be text as typed. Unless `_TYPES` says more, it is of its default's type."""
    default = recipe.defaults[key]
    example = default[0] if isinstance(default, list) else default
    usual = {int: types.Count if example else types.Whole, float: types.Amount}
    names = ((recipe.name, key), key, *reversed(key.split(".")))
    kind = next((_TYPES[x] for x in names if x in _TYPES), usual.get(type(example), type(example)))

    def as_meant(item: Any) -> Any:
        if not isinstance(item, str | bool):
            return item
        item = str(item).strip("\"'")
        with suppress(ValueError):  # such as 2e4
            return item if kind is str else float(item)
        return item.lower()

    if isinstance(default, list):
        items = value.strip("[]").replace(",", " ").split() if isinstance(value, str) else value
        value = list(map(as_meant, items if isinstance(items, list) else [items]))
        whole: Any = Annotated[list[kind], Field(min_length=1)]  # type: ignore[valid-type]
    else:
        value, whole = as_meant(value), kind
    return TypeAdapter(whole, config=ConfigDict(allow_inf_nan=False)).validate_python(value)
