"""The answer in words: which recognizer is best, by how much, and whether that is real."""

from asr_oracle.evaluation.results import Comparison, Condition, Experiment, Run


def summaries(experiment: Experiment) -> list[list[str]]:
    """For each noise level, a headline and the sentences that back it."""
    return [
        _ranking(experiment, condition)
        + (_trade(condition) if experiment.metric.phrases else [])
        + _caveats(experiment, condition)
        for condition in experiment.overall.values()
    ]


def _caveats(experiment: Experiment, condition: Condition) -> list[str]:
    """Whoever reads a report has not seen the warnings."""
    runs = (
        run
        for each in experiment.conditions
        if each.snr_db == condition.snr_db
        for run in each.runs
    )
    worst = {x.system.label: x.caveat for x in sorted(runs, key=lambda x: x.error) if x.caveat}
    reasons = " ".join(f"For {label}, {caveat}." for label, caveat in worst.items())
    return [f"But this may mislead. {reasons}"] if reasons else []


def _trade(condition: Condition) -> list[str]:
    return [
        f"{run.system.label} misses {run.spotting.misses} of {run.spotting.phrases} phrases, with "
        f"{run.spotting.false_alarms_an_hour:.1f} false alarms an hour "
        f"({run.spotting.false_alarms} in {run.spotting.hours:.2f} hours)."
        for run in condition.ranked[:2]
    ]


def _ranking(experiment: Experiment, condition: Condition) -> list[str]:
    best, *others = condition.ranked
    sets = [each for each in experiment.conditions if each.snr_db == condition.snr_db]
    together = f"the {len(sets)} sets together" if len(sets) > 1 else condition.label
    where = condition.title.replace(condition.label, together, 1)
    kind = experiment.error_name(best)
    if not others:
        low, high = best.error_interval
        return [
            f"{best.system.label} has {best.error:.2f}% {kind} on {where}.",
            f"The 95% interval is {low:.1f} to {high:.1f}%, from {_size(best)}.",
        ]

    second, name = others[0], best.system.label
    comparison = condition.comparison(best, second)
    if best.error == second.error:
        return [
            f"{name} and {second.system.label} tie on {where}.",
            f"Each has {best.error:.2f}% {kind}, in {_size(best)}.",
        ]
    fewer = 100 * (1 - best.error / second.error)
    by_how_much = (
        f"It has {best.error:.2f}% {kind} against {second.error:.2f}% for {second.system.label}"
        f"{', the next best' * (len(others) > 1)}: {fewer:.0f}% fewer errors, in {_size(best)}."
    )
    if comparison.winner is best:
        headline, finding = f"{name} is best on {where}.", "The difference is real"
    else:
        headline = f"{name} leads on {where}, but that may be chance."
        finding = "The test cannot tell them apart"
    unsettled = [
        x.system.label for x in others[1:] if condition.comparison(best, x).winner is not best
    ]
    exceptions = [
        f"On {each.title}, {winner.system.label} is better than {name}."
        for each in sets
        for pair in each.comparisons
        if best.system in (pair.a.system, pair.b.system)
        and (winner := pair.winner)
        and winner.system != best.system
    ]
    return [
        headline,
        by_how_much,
        f"{finding} ({_evidence(comparison)}).",
        *[f"Its lead over {' and '.join(unsettled)} may be chance."] * bool(unsettled),
        *exceptions,
    ]


def _evidence(comparison: Comparison) -> str:
    test = comparison.test
    p_value = f"p = {test.p_value:.3f}" if test.p_value >= 0.001 else "p < 0.001"
    return f"{p_value}, paired by {test.unit}"


def _size(run: Run) -> str:
    judged = [x.utterance for x in run.results if x.command or not run.commands]
    names = {each.speaker for each in judged}
    utterances, speakers = len(judged), 0 if None in names else len(names)
    size = f"{utterances:,} utterance{'s' * (utterances != 1)}"
    return size + f" of {speakers:,} speaker{'s' * (speakers != 1)}" * bool(speakers)
