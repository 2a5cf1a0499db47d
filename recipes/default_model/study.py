"""What each part adds: short runs that each lack one, judged on dev and on held-out speech."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from fnmatch import fnmatch
from typing import Any

from asr_oracle.decoders.settings import DecoderSettings
from asr_oracle.recipes.default_model import judging
from asr_oracle.recipes.default_model.figures import comparison, summary
from asr_oracle.recipes.default_model.school import School
from asr_oracle.recipes.default_model.sources import is_revoiced
from asr_oracle.recipes.default_model.speech import OTHER
from asr_oracle.recipes.default_model.synthesis import ENGINES
from asr_oracle.recipes.default_model.tuning import Tuner
from asr_oracle.recipes.engine import Config

PLAIN = "study-plain"
_SWITCHED_OFF = {
    "oracle": ["student.oracle"],
    "joined": ["joined.*"],
    "synthetic": [f"*.{engine}*" for engine in ENGINES],
    **{engine: [f"*.{engine}*"] for engine in ENGINES},
    "other_speech": ["whole.*-other", "whole.arabic-digits"],
    "no_speech": ["whole.noise", "whole.music"],
    "new_throats": ["surroundings.child", "surroundings.accent"],
    **{part: [f"surroundings.{part}"] for part in ("room", "noise", "telephone")},
}


def _without(patterns: Sequence[str], config: Config) -> Config:
    changed = deepcopy(config)
    for name in ("student", "whole", "joined", "surroundings"):
        for pattern in patterns:
            changed[name] |= {key: 0 for key in changed[name] if fnmatch(f"{name}.{key}", pattern)}
    return changed


def _students(config: Config) -> dict[str, Config]:
    """Only one hears revoiced speech, which would bring back each source and the oracle."""
    short = deepcopy(config)
    short["student"] |= {"hours": config["study"]["hours"], "epochs": 1}
    students = {PLAIN: _without(["*.revoiced"], short)}
    if is_revoiced(config):
        students["study-with-revoiced"] = short
    for part in config["study"]["without"]:
        students[f"study-without-{part}"] = _without(_SWITCHED_OFF[part], students[PLAIN])
    return students


def run_study(
    school: School, config: Config, decoder: DecoderSettings
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Each student's figures over all its seeds, and its paired test against the plain one."""
    unheard = [replace(clip, source=name) for clip, name in school.held_out.items()]
    trials = judging.fair(school.dev) + school.made_up_dev + unheard
    others = [clip for clip in trials if clip.source == OTHER]
    rate = config["tuning"]["false_alarms"] / 100
    outcomes: dict[str, list[judging.Outcome]] = defaultdict(list)
    for name, settings in _students(config).items():
        for seed in range(config["seed"], config["seed"] + config["study"]["seeds"]):
            student = school.teach(f"{name}-{seed}", settings | {"seed": seed}, hears_all=False)
            outcomes[name] += judging.hear(Tuner(student, others, rate).model(decoder), trials)
    comparisons = [
        comparison((PLAIN, name), outcomes[PLAIN], heard, "dev")
        for name, heard in outcomes.items()
        if name != PLAIN
    ]
    return {name: summary(heard) for name, heard in outcomes.items()}, comparisons
