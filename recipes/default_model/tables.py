"""The recipe's results as Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

from asr_oracle.recipes.default_model.figures import POOLED
from asr_oracle.recipes.default_model.speech import is_digit_set
from asr_oracle.recipes.default_model.study import PLAIN
from asr_oracle.recipes.speech.tables import markdown_table

Figures = Mapping[str, Any]


def results_markdown(models: Mapping[str, Figures], comparisons: Sequence[Figures]) -> str:
    default, sure = models["default"], models["default"]["confidence"]
    parts = [
        "# The default model on the test sets",
        "Errors are per cent, with 95% intervals over speakers. Oh and zero are one digit.",
        _errors(default, models.get("oracle")),
        _false_alarms(default["false_alarms"]),
        f"Of {sure['sure']} strings with a confidence of {sure['threshold']} or more, "
        f"{sure['sure_and_right']} are right. In all, {sure['right']} are right.",
    ]
    if PLAIN in models:
        parts += ["## What each part adds, on dev", _study(models, comparisons)]
    return "\n\n".join(parts) + "\n"


def _error(figures: Figures, measure: str = "word", with_interval: bool = True) -> str:
    if (accuracy := figures[f"{measure}_accuracy"]) is None:
        return ""
    high, low = (100 - each for each in figures[f"{measure}_accuracy_interval"])
    return f"{100 - accuracy:.1f}" + (f" ({low:.1f} to {high:.1f})" if with_interval else "")


def _sets(figures: Figures) -> dict[str, Figures]:
    digit_sets = {name: each for name, each in figures["sets"].items() if is_digit_set(name)}
    return digit_sets | {POOLED: figures} | figures["sets"]


def _errors(default: Figures, oracle: Figures | None) -> str:
    oracles = _sets(oracle) if oracle else {}
    return markdown_table(
        (
            "set",
            "strings",
            "digits",
            "digit error",
            "string error",
            "the untuned oracle's digit error",
        ),
        (
            (
                name,
                str(figures["utterances"]),
                str(figures["reference_words"]),
                _error(figures),
                _error(figures, "sentence"),
                _error(oracles[name], with_interval=False) if name in oracles else "",
            )
            for name, figures in _sets(default).items()
        ),
    )


def _share_with_digits(alarms: Figures) -> str:
    return f"{100 * alarms['with_digits'] / alarms['clips']:.1f}"


def _false_alarms(kinds: Mapping[str, Figures]) -> str:
    return markdown_table(
        ("audio with no number", "clips", "per cent that give a digit", "false numbers an hour"),
        (
            (name, str(each["clips"]), _share_with_digits(each), f"{each['numbers_an_hour']:.0f}")
            for name, each in kinds.items()
        ),
    )


def _study(models: Mapping[str, Figures], comparisons: Sequence[Figures]) -> str:
    p_values = {each["b"]: f"{each['p_value']:.1g}" for each in comparisons if each["a"] == PLAIN}
    sets = [name for name in _sets(models[PLAIN]) if not is_digit_set(name)]
    kinds = list(models[PLAIN]["false_alarms"])
    return markdown_table(
        ("student", *sets, *(f"false alarms: {kind}" for kind in kinds), "p"),
        (
            (
                name.removeprefix("study-").replace("-", " ").replace("_", " "),
                *(_error(_sets(models[name])[each], with_interval=False) for each in sets),
                *(_share_with_digits(models[name]["false_alarms"][kind]) for kind in kinds),
                p_values.get(name, ""),
            )
            for name in (PLAIN, *p_values)
        ),
    )
