"""english.toml, which has all that is known of English numbers."""

import tomllib
from pathlib import Path

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

RULES: str = _DATA["rules"]
WRITES: dict[str, str] = _DATA["writes"]
ORDINAL_ENDINGS: list[str] = _DATA["ordinal_endings"]
SIGNS: dict[str, list[str]] = _DATA["signs"]
CURRENCIES: dict[str, list[str]] = _DATA["currencies"]
