"""Which sources a run's settings draw on, and whether the corpus has them."""

import warnings

from asr_oracle.errors import AsrOracleWarning, UsageError
from asr_oracle.recipes.default_model.speech import NOISE, Sources
from asr_oracle.recipes.engine import Config
from asr_oracle.training.default_model.bank import REVOICED


def engines_of(config: Config) -> list[str]:
    return [name for name, count in config["prompts"].items() if count or config["sentences"][name]]


def is_revoiced(config: Config) -> bool:
    is_heard = config["whole"][REVOICED] or config["joined"][REVOICED]
    return bool(is_heard and config["voices"]["hours"])


def check_sources(config: Config, train: Sources) -> None:
    """Before the long steps, each of which draws from a table of weights."""
    present = sorted(train.keys() - {NOISE})
    tables = {"whole": config["whole"]}
    if is_revoiced(config):
        tables |= {f"voices.{key}": config["voices"][key] for key in ("heard", "said", "speakers")}
    for name, weights in tables.items():
        if not any(weights.get(source) for source in present):
            raise UsageError(
                f"[{name}] gives no weight to any of the corpus's sources ({', '.join(present)}); "
                "name a manifest as one of its keys, such as an4-digits-train.jsonl"
            )
    for source in present:
        if source not in config["whole"]:
            message = f"{source}: the student will not hear it, as [whole] has no such source"
            warnings.warn(message, AsrOracleWarning, stacklevel=2)
