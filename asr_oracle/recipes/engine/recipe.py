"""Finding recipes. Each is a TOML file of settings, named as the file is, or else as its folder.

Its table `[recipe]` has the fields of `Recipe`, and `extends`: a file to start from.
"""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from asr_oracle.errors import UsageError
from asr_oracle.files.shipped import shipped_folder

_FOLDER = shipped_folder("recipes")
_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Recipe:
    name: str
    defaults: dict[str, Any]  # by dotted key; a default also gives its setting's type
    description: str = ""
    run: str = ""  # "module:function" in this package, which takes the Run and any corpus
    reader: str = ""  # the same, for the corpus: it takes the folder, and settings by their names
    corpus: str = ""  # what CORPUS_FOLDER must be; empty if the recipe makes its own data


def all_recipes() -> list[Recipe]:
    recipes = (each for each in map(read_recipe, _FOLDER.rglob("*.toml")) if each.description)
    return sorted(recipes, key=lambda recipe: recipe.name)


def find_recipe(name: str) -> Recipe:
    return look_up(name, {recipe.name: recipe for recipe in all_recipes()}, "recipe", "recipes")


def read_recipe(path: Path) -> Recipe:
    about, defaults = _tables(path)
    name = path.parent.name if path.stem == "recipe" else path.stem
    return Recipe(name.replace("_", "-"), defaults, **about)


def _tables(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    about = tables.pop("recipe", {})
    inherited, defaults = (
        _tables(path.parent / about.pop("extends")) if "extends" in about else ({}, {})
    )
    return inherited | {"description": ""} | about, defaults | flatten(tables)


def flatten(tables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"otn": {"hidden": 100}} -> {"otn.hidden": 100}"""
    flat: dict[str, Any] = {}
    for key, value in tables.items():
        is_table = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if is_table else {prefix + key: value}
    return flat


def look_up(name: str, known: dict[str, _Found], kind: str, kinds: str) -> _Found:
    spelling = name.lower().replace("_", "-")
    if spelling not in known:
        raise UsageError(
            f'there is no {kind} "{name}"; the nearest is "{nearest(spelling, known)}". '
            f"The {kinds} are {', '.join(known)}"
        )
    return known[spelling]


def nearest(word: str, candidates: Iterable[str]) -> str:
    return get_close_matches(word, list(candidates), n=1, cutoff=0)[0]
