"""The symbols that belong to a numeral, as words, so that -5 is not 5 and $4.50 is not $450.

The text is in lower case and Unicode's form NFKC.
"""

import re
import unicodedata

UNITS = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "yen", "₹": "rupees", "¢": "cents"}
UNITS |= {"%": "percent", "‰": "permille", "°": "degrees"}
SEPARATORS = {".": "point", ":": "colon", "/": "slash", "^": "power", "-": "hyphen"}
SIGNS = {"-": "minus", "+": "plus", "±": "plus or minus"}
_OPERATORS = {"\N{MULTIPLICATION SIGN}": "times", "÷": "over", "^": "power", "/": "slash"}
_OPERATORS |= {"*": "times", "=": "equals", "&": "and"}
_BOUNDS = {"<": "less than", ">": "greater than", "≤": "at most", "≥": "at least"}
_SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}

_USUAL_FORMS = str.maketrans("\u066b\u00b7\u2044\u066a", "../%")
_CURRENCY = "[$¢-¥\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20c0]"
_PUNCTUATED = re.compile(r"(?<!\d)\d+(?:[.,]\d+)+")
_GROUPED_BY_POINTS = re.compile(  # 1.234.567 and 1.234,5; then telephone numbers
    r"[1-9]\d{0,2}(\.\d{3})+(\.\d{3}|,\d+)|(1\.)?\d{3}\.\d{3}\.\d{4}|0\d(\.\d\d){4}"
)
_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)\d+,\d+")
_AMOUNT = re.compile(  # not the 5 € 10 € of a list
    rf"(?<!\d)(?!(?<=\d )\S )(?P<currency>{_CURRENCY}) ?(?P<amount>\d+(?:[.,']\d+)*)"
    rf"(?:(?P<short>{'|'.join(_SCALES)})\b|(?P<scale> (?:hundred|thousand|[mb]illion|trillion))\b)?"
)
_UNIT = re.compile(rf"(?<=\d) ?({_CURRENCY}|[‰°]|%(?![a-z]))")
# A hyphen after a word, a number or a bracket joins: B-52, 412-268, 5%-10%.
_MINUS = re.compile(
    rf"""(?:(?<![^\s(\["'\u201c=:,;/^])[-\u2010-\u2013]|\u2212\ ?)(?={_CURRENCY}?\.?\d)"""
)
# Two numerals by themselves. More, as in 4-0-2 or 12 34-56, are groups of digits.
_PAIR = re.compile(
    r"(?<![\w.:,-])(?<!\d[ )])(?<!\d[,)] )(?<!\d - )(\d+(?:[.:]\d+)?)"
    r"(?: ?[-~\u2010-\u2015] ?|\.\.)(\d+(?:[.:]\d+)?)(?![.:,]?[ -]{0,3}\d)"
)
_DIGIT_GROUPS = re.compile(r"(?=.{7})(?!\d*0 \d*0$)\d+ \d+|0\d+ \d+|\d+ 0\d+")


def spell_symbols(text: str) -> str:
    """Every sign, unit and separator: "-$4.50" gives "minus 4 point 50 dollars"."""
    text = _PAIR.sub(_as_range, spell_signs(text))
    return re.sub(r"(?<=\d)[.:](?=\d)", lambda found: f" {SEPARATORS[found[0]]} ", text)


def _as_range(pair: re.Match[str]) -> str:
    """3-5 and 100-200 are two numbers each, but 412-268 and 04-15 are one."""
    is_one_number = _DIGIT_GROUPS.fullmatch(" ".join(pair.groups()))
    return pair[0] if is_one_number else f" {SEPARATORS['-']} ".join(pair.groups())


def spell_signs(text: str) -> str:
    """Signs and units, each where it is said. A decimal mark becomes a point, and stays."""
    text = _PUNCTUATED.sub(_with_decimal_point, text.translate(_USUAL_FORMS))
    text = re.sub(rf"(?<!\d)({_CURRENCY})([-+\u2212])", r"\2\1", text)
    text = _MINUS.sub(" minus ", text)
    text = re.sub(rf"[+±](?={_CURRENCY}?\.?\d)", lambda x: f" {SIGNS[x[0]]} ", text)
    text = re.sub(rf"(?<![<>-])[<>≤≥](?={_CURRENCY}?\d)", lambda x: f" {_BOUNDS[x[0]]} ", text)
    text = re.sub(r"(?<![\w.])(?=\.\d)", "0", text)
    text = _AMOUNT.sub(_with_currency_after, text)
    text = _UNIT.sub(lambda found: f" {_unit_name(found[1])} ", text)
    text = re.sub(r"(?<=\d)(?=[ap]\.?m\b)", " ", text)
    text = re.sub(r"(?<=\d)[ -](?=[1-9]/[2-8](?![\d/]))", " and ", text)  # 2 1/2 is not 21/2
    between = rf"(?<=\d) ?([{re.escape(''.join(_OPERATORS))}]) ?(?=\d| minus)"
    return re.sub(between, lambda found: f" {_OPERATORS[found[1]]} ", text)


def _with_decimal_point(found: re.Match[str]) -> str:
    if _GROUPED_BY_POINTS.fullmatch(found[0]):
        return found[0].translate(str.maketrans(".,", ",."))
    return found[0].replace(",", ".") if _DECIMAL_COMMA.fullmatch(found[0]) else found[0]


def _with_currency_after(found: re.Match[str]) -> str:
    scale = _SCALES.get(found["short"]) or found["scale"] or ""
    return f" {found['amount']} {scale} {_unit_name(found['currency'])} "


def _unit_name(symbol: str) -> str:
    return UNITS.get(symbol) or unicodedata.name(symbol, "").lower().removesuffix(" sign")
