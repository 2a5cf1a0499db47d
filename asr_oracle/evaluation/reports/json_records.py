"""An evaluation as JSON."""

from collections.abc import Iterator
from typing import Any

from asr_oracle.evaluation.results import SLOT_FATES, Condition, Experiment, Run


def records(experiment: Experiment) -> Iterator[dict[str, Any]]:
    """One object for each system, set and noise level."""
    for condition in experiment.conditions:
        overall = experiment.overall[condition.snr_db]
        for run, pooled in zip(condition.runs, overall.runs, strict=True):
            record: dict[str, Any] = {
                "model": run.system.name,
                "set": condition.name,
                "snr": condition.snr_db,
            }
            record |= _accuracy(condition, run) | _size_and_speed(condition, run) | _breakdown(run)
            record |= run.system.unpaired | _spotting(experiment, run)
            if overall is not condition:
                record["pooled"] = _accuracy(overall, pooled) | _spotting(experiment, pooled)
            yield record


def _accuracy(condition: Condition, run: Run) -> dict[str, Any]:
    return {
        **run.total.as_dict(),
        "wer": run.total.word_error if run.total.reference_words else None,
        **_commands(run),
        "utterances": len(run.results),
        "word_accuracy_interval": run.word_interval,
        "sentence_accuracy_interval": run.sentence_interval,
        "comparisons": [
            {
                "a": each.a.system.name,
                "b": each.b.system.name,
                "set": condition.name,
                **vars(each.test),
            }
            for each in condition.comparisons
            if run is each.a or run is each.b
        ],
    }


def _commands(run: Run) -> dict[str, Any]:
    if not run.commands:
        return {}
    return {
        "commands": len(run.commands),
        "command_accuracy": run.accuracy,
        "command_accuracy_interval": run.command_interval,
        "intent_accuracy": run.intent_accuracy,
        "by_slot": {
            name: {fate: counts[fate] for fate in SLOT_FATES}
            for name, counts in run.by_slot.items()
        },
    }


def _spotting(experiment: Experiment, run: Run) -> dict[str, Any]:
    if not experiment.metric.phrases:
        return {}
    names = ("misses", "miss_rate", "false_alarms", "false_alarms_an_hour")
    curve = [point._asdict() for point in run.spotting.curve]
    return {name: getattr(run.spotting, name) for name in names} | {"curve": curve}


def _size_and_speed(condition: Condition, run: Run) -> dict[str, Any]:
    if run.system.bytes is None:
        return {}
    return {
        "failed": condition.failed,
        "bytes": run.system.bytes,
        "parameters": run.system.parameters,
        "audio_seconds": round(run.audio_seconds, 3),
        "times_real_time": run.times_real_time,
    }


def _breakdown(run: Run) -> dict[str, Any]:
    return {
        "by_speaker": {name: score.as_dict() for name, score in run.by_speaker.items()},
        "by_length": {str(words): score.as_dict() for words, score in run.by_length.items()},
        "confusions": [
            {"reference": pair.reference, "hypothesis": pair.hypothesis, "count": count}
            for pair, count in run.confusions
        ],
    }
