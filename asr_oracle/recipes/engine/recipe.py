"""Finding recipes. Each is a TOML file of settings, named as the file is, or else as its folder.

Two of its tables, `[recipe]` and `[allowed]`, are not settings; docs/recipes.md describes them.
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
    allowed: dict[str, dict[str, Any]]
    description: str = ""
    run: str = ""  # "module:function"
    corpus: str = ""  # what CORPUS_FOLDER must be; empty if the recipe makes its own data
    retired: Iterable[str] = ()  # settings, or whole tables, that no longer do anything
    rebuilt: bool = False  # its steps are not those of format 1 of the run folder


def all_recipes() -> list[Recipe]:
    paths = [path for path in _FOLDER.rglob("*.toml") if "description" in _tables(path)[0]]
    return sorted(map(read_recipe, paths), key=lambda recipe: recipe.name)


def find_recipe(name: str) -> Recipe:
    return look_up(name, {recipe.name: recipe for recipe in all_recipes()}, "recipe", "recipes")


def read_recipe(path: Path) -> Recipe:
    about, defaults, allowed = _with_ancestors(path)
    package = ".".join(path.parent.parts[len(_FOLDER.parts) :])
    about["run"] = f"asr_oracle.recipes.{about.get('run', f'{package}:run')}"
    name = path.parent.name if path.stem == "recipe" else path.stem
    return Recipe(name.replace("_", "-"), defaults, allowed, **about)


def _tables(path: Path) -> list[dict[str, Any]]:
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    about, allowed = tables.pop("recipe", {}), tables.pop("allowed", {})
    return [about, flatten(tables), allowed]


def _with_ancestors(path: Path) -> list[dict[str, Any]]:
    own = _tables(path)
    if parent := own[0].pop("extends", None):
        return [old | new for old, new in zip(_with_ancestors(path.parent / parent), own)]  # noqa: B905
    return own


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
