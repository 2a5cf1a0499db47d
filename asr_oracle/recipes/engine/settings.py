"""A run's settings: the recipe's defaults, then --config, then each --set, all checked."""

import json
import math
import tomllib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asr_oracle.errors import AsrOracleWarning, UsageError
from asr_oracle.files.text import read_text
from asr_oracle.recipes.engine.recipe import Recipe, flatten, nearest

Config = dict[str, Any]  # nested as in the TOML file: config["otn"]["hidden"]


def merge_settings(recipe: Recipe, config_file: Path | None, assignments: Sequence[str]) -> Config:
    changes = [] if config_file is None else _read_config(config_file)
    for assignment in assignments:
        spelling, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment}: write it as KEY=VALUE")
        changes.append((f"--set {assignment}", spelling.strip(), text.strip()))

    settings = dict(recipe.defaults)
    for origin, spelling, value in changes:
        if (key := _known_key(recipe, spelling, origin)) is None:
            message = f"{origin}: the setting {spelling} is retired, and has no effect"
            warnings.warn(message, AsrOracleWarning, stacklevel=2)
            continue
        default, allowed = recipe.defaults[key], recipe.allowed.get(key, {})
        try:
            settings[key] = _converted(value, default, allowed)
        except (ValueError, OverflowError):
            raise UsageError(
                f"{origin}: {key} must be {_expectation(default, allowed)}, "
                f"not {json.dumps(value, default=str, ensure_ascii=False)}"
            ) from None
    return _nested(settings)


def _read_config(path: Path) -> list[tuple[str, str, Any]]:
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not TOML: {error}") from error
    # An edited copy of a recipe.toml is a fair --config, so its two other tables are passed over.
    settings = {key: value for key, value in tables.items() if key not in ("recipe", "allowed")}
    return [(str(path), key, value) for key, value in flatten(settings).items()]


def _known_key(recipe: Recipe, spelling: str, origin: str) -> str | None:
    """None for a retired setting."""
    key = spelling.lower().replace("-", "_")
    for known in recipe.defaults:
        if known.replace("-", "_") == key:
            return known
    if any(f"{key}.".startswith(f"{old.replace('-', '_')}.") for old in recipe.retired):
        return None
    # A right name outside its table is nearer than any likeness of letters.
    namesakes = [known for known in recipe.defaults if known.endswith(f".{key}")]
    suggestion = '" or "'.join(namesakes) or nearest(key, recipe.defaults)
    raise UsageError(
        f'{origin}: recipe {recipe.name} has no setting "{spelling}"; did you mean "{suggestion}"?'
    )


def _converted(value: Any, default: Any, allowed: dict[str, Any]) -> Any:
    """`value`, which may be text as typed, as the type of `default`. Raises ValueError."""
    if isinstance(default, list):
        if isinstance(value, str):
            value = value.strip("[]").replace(",", " ").split()
        items = value if isinstance(value, list) else [value]
        if default and not items:
            raise ValueError
        return [_converted(item, default[0] if default else "", allowed) for item in items]
    if isinstance(value, str):
        value = value.strip("\"'")
        if value.lower() in allowed.get("words", ()):
            return value.lower()
    if isinstance(default, bool):
        return ["false", "true"].index(str(value).lower()) == 1
    if isinstance(default, str):
        if "words" in allowed or not isinstance(value, str):
            raise ValueError
        return value
    number = float(str(value))
    if not (math.isfinite(number) and _lowest(default, allowed) <= number):
        raise ValueError
    if number > allowed.get("max", math.inf) or (isinstance(default, int) and number % 1):
        raise ValueError
    return type(default)(number)


def _lowest(default: float, allowed: dict[str, Any]) -> float:
    """Unless the recipe says otherwise, a count starts at 1 and an amount at 0."""
    if default < 0:
        return allowed.get("min", -math.inf)
    return allowed.get("min", 1 if isinstance(default, int) and default else 0)


def _expectation(default: Any, allowed: dict[str, Any]) -> str:
    if isinstance(default, list):
        return f"a list with commas, each item {_expectation((default or [''])[0], allowed)}"
    if isinstance(default, bool):
        return "true or false"
    kinds = list(allowed.get("words", ()))
    if not isinstance(default, str):
        kind, lowest = (
            "a whole number" if isinstance(default, int) else "a number",
            _lowest(default, allowed),
        )
        kind += f" from {lowest}" if math.isfinite(lowest) else ""
        kinds.insert(0, kind + (f" up to {allowed['max']}" if "max" in allowed else ""))
    return " or ".join(kinds) or "text"


def _nested(settings: dict[str, Any]) -> Config:
    config: Config = {}
    for dotted, value in settings.items():
        *tables, key = dotted.split(".")
        table = config
        for name in tables:
            table = table.setdefault(name, {})
        table[key] = value
    return config
