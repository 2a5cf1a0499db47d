"""The models from which a preset may carry on, so that more data need not mean a new start."""

from itertools import product

from asr_oracle.errors import UsageError
from asr_oracle.files.arrays import digest
from asr_oracle.model.file import model_bytes, read_model
from asr_oracle.model.model import Model
from asr_oracle.recipes.engine import Config, Run
from asr_oracle.recipes.models.vocabulary import lexicon_of
from asr_oracle.training.align.tying import merged_units
from asr_oracle.training.oracles.head import STEP


def earlier_model(config: Config, table: str) -> Model | None:
    """The one that this table's `start` names."""
    if not (name := config[table]["start"]):
        return None
    model = read_model(name)
    kind = (list(model.lexicon.phones.items()), model.network.step, model.network.cues)
    if kind != (list(lexicon_of(()).phones.items()), STEP, 1):
        raise UsageError(
            f"{table}.start: {name} is not a model of these presets; give english, default or "
            "the file that a run made"
        )
    return model


def identity(model: Model | None) -> str:
    return digest(model_bytes(model)) if model else ""


def check_starts(run: Run) -> None:
    """The student's units must be the oracle's, or merge some of them."""
    config = run.config
    oracle, student = (earlier_model(config, table) for table in ("oracle", "student"))
    if (oracle or student) and config["study"]["hours"]:
        raise UsageError("study.hours: the study withholds transcripts, so it can have no start")
    if (oracle or student) and not (oracle and student and _is_coarser(student, oracle)):
        raise UsageError(
            "student.start and oracle.start go together, and oracle.start must be the same model, "
            "or the larger one that was made with it, as english is for default"
        )
    if student:
        run.record_inputs("a start", map(identity, (oracle, student)))


def _is_coarser(student: Model, oracle: Model) -> bool:
    merged = merged_units(oracle.lexicon, student.lexicon)
    return all(
        tuple(merged[list(oracle.lexicon.units_between(*triphone))])
        == tuple(student.lexicon.units_between(*triphone))
        for triphone in product(oracle.lexicon.phones, repeat=3)
    )
