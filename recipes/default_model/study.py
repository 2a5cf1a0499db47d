"""What each part adds: short runs that each lack one, judged on dev and on held-out speech."""

from copy import deepcopy
from dataclasses import replace
from fnmatch import fnmatch
from typing import Any

from asr_oracle.decoders.settings import DecoderSettings
from asr_oracle.recipes.default_model import judging
from asr_oracle.recipes.default_model.figures import comparison, summary
from asr_oracle.recipes.default_model.school import School
from asr_oracle.recipes.default_model.speech import OTHER
from asr_oracle.recipes.default_model.synthesis import ENGINES
from asr_oracle.recipes.default_model.tuning import Tuner
from asr_oracle.recipes.engine import Config

COMPLETE = "study-complete"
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


def without(part: str | None, config: Config) -> Config:
    """The settings of a short run that lacks this part.

    All lack the revoiced speech, which would bring back every source and the oracle's labels.
    """
    changed = deepcopy(config)
    changed["student"] |= {"hours": config["study"]["hours"], "epochs": 1}
    for pattern in ["*.revoiced", *(_SWITCHED_OFF[part] if part else ())]:
        for name in ("student", "whole", "joined", "surroundings"):
            table = changed[name]
            table |= {key: 0 for key in table if fnmatch(f"{name}.{key}", pattern)}
    return changed


def run_study(
    school: School, config: Config, decoder: DecoderSettings
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Each student's figures, and its paired test against the complete one on all trials."""
    unheard = [replace(clip, source=name) for clip, name in school.held_out.items()]
    trials = judging.fair(school.dev) + unheard
    others, outcomes = [clip for clip in trials if clip.source == OTHER], {}
    for part in (None, *config["study"]["without"]):
        name = f"study-without-{part}" if part else COMPLETE
        student = school.teach(name, without(part, config), hears_all=False)
        student = Tuner(student, others, config["tuning"]["false_alarms"] / 100).model(decoder)
        outcomes[name] = judging.hear(student, trials)
    comparisons = [
        comparison((COMPLETE, name), outcomes[COMPLETE], heard, "dev")
        for name, heard in outcomes.items()
        if name != COMPLETE
    ]
    return {name: summary(heard) for name, heard in outcomes.items()}, comparisons
