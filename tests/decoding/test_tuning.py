from dataclasses import replace

import numpy as np
import pytest

from asr_oracle._native import lib
from asr_oracle.corpus.digit_words import DIGIT_NAMES
from asr_oracle.decoding.decoder import PHRASE, WORD, Decoder, decode
from asr_oracle.decoding.request import Request
from asr_oracle.grammar import GrammarSource, compile_grammar
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning import Example, Trial, tune
from asr_oracle.training.tuning.confidence import calibrate_confidence
from asr_oracle.training.tuning.dev import Dev
from asr_oracle.training.tuning.matches import evidence_of
from asr_oracle.training.tuning.vad import onsets


def noisy_examples(tones, seed, count):
    rng = np.random.default_rng(seed)
    for at in range(count):
        words = tuple(rng.choice(DIGIT_NAMES, 3)) if at % 5 else ("hello", "and", "goodbye")
        said = " _ ".join(words) if at % 5 else "* _ *"
        yield tones.scores(f"_ {said} _", seed + at, noise=rng.uniform(2, 7)), words


def judged(model, examples):
    """For each example, whether its digits are right, and its confidence."""
    task = Request(model).task
    results = []
    for scores, words in examples:
        events = decode(task, scores)
        digits = "".join(str(DIGIT_NAMES.index(word)) for word in words if word in DIGIT_NAMES)
        results.append(("".join(event.digits for event in events) == digits, events[-1].confidence))
    return np.array(results).T


@pytest.fixture(scope="module")
def tuned(tones):
    untuned = replace(tones.model, decoder=DecoderSettings(word_penalty=150))
    return tune(untuned, list(noisy_examples(tones, 0, 60)))


def test_tuning_rescues_useless_penalties(tones, tuned):
    right, _ = judged(tuned, noisy_examples(tones, 1000, 100))
    assert right.mean() > 0.6
    assert 3 <= tuned.decoder.word_penalty <= 48


def test_calibrated_confidence_keeps_its_promise_on_new_clips(tones, tuned):
    dev = Dev(tuned, [Example(*each) for each in noisy_examples(tones, 2000, 600)])
    model = replace(tuned, decoder=calibrate_confidence(dev, tuned.decoder))
    right, confidence = judged(model, noisy_examples(tones, 3000, 600))
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.04)
    assert right[confidence >= 0.9].mean() >= 0.9
    assert (confidence[right == 1] >= 0.9).mean() > 0.5
    assert right[confidence < 0.5].mean() < 0.5


def test_without_examples_nothing_changes(tones):
    assert tune(tones.model, []).decoder == tones.model.decoder


def test_tuning_waits_as_long_as_the_promise_of_400_ms_allows(tones, tuned):
    search = Decoder(Request(tuned).task)
    scores = np.concatenate([scores for scores, _ in noisy_examples(tones, 500, 40)])
    delays = [
        0.02 * (step + 1 - event.end)
        for step, row in enumerate(scores)
        for event in search.feed(row[None])
        if event.kind == WORD
    ]
    assert 0.2 < np.median(delays) < 0.38


def test_a_model_without_fillers_keeps_a_safe_word_penalty_on_little_dev(tones_of):
    plain = tones_of("one two three", fillers=False)
    model = tune(plain.model, [(plain.scores("_ one two _"), ("one", "two"))])
    assert model.decoder.word_penalty == 48


def test_running_speech_is_held_to_a_rate_of_false_alarms(tones):
    rng = np.random.default_rng(0)
    sentences = [
        (tones.scores("* _ * * " * 6, seed, noise=rng.uniform(4, 7)), ("hello",))
        for seed in range(12)
    ]
    examples = [*noisy_examples(tones, 0, 15), *sentences]

    def rate(allowed):
        model = tune(tones.model, examples, false_alarms=allowed)
        return Dev(model, [Example(*each) for each in sentences]).tally(model.decoder).false_alarms

    untuned = Dev(tones.model, [Example(*each) for each in sentences]).tally(tones.model.decoder)
    assert rate(100) <= 100 < untuned.false_alarms


def commands(house, seed, count):
    rng = np.random.default_rng(seed)
    for at in range(count):
        said = ("turn on", "call the agent", "turn fan", "call one two")[at % 4]
        yield Example(house.scores(f"_ {said} _", seed + at, rng.uniform(1, 4)), said.split())


@pytest.mark.parametrize("spots", [False, True])
def test_trials_teach_a_match_from_a_near_miss(house, spots):
    source = GrammarSource(phrases=("turn on", "call the agent"))
    grammar = compile_grammar(source, house.lexicon)
    eager = {"match_garbage_penalty": 6, "match_fit_scale": 0.25, "spotting_bias": 7}
    model = replace(house.model, decoder=replace(house.model.decoder, **eager))

    def rates(model):
        task = Request(model, grammar, find=spots).task
        found = [len(decode(task, each.scores)) > 1 for each in commands(house, 999, 200)]
        return np.reshape(found, (-1, 2, 2)).mean(axis=(0, 2))

    assert rates(model)[1] > 0.4
    hits, false_alarms = rates(
        tune(model, [], [Trial(grammar, list(commands(house, 0, 200)), spots)])
    )
    assert hits > 0.9 > 0.1 > false_alarms


def test_the_evidence_that_is_fitted_is_what_the_decoder_weighs(house):
    grammar = compile_grammar(GrammarSource(phrases=("call the agent",)), house.lexicon)
    whole, word = np.linspace(-0.4, 0.4, 22).reshape(2, 11)
    task = Request(house.model, grammar).task
    task = task.changed(whole_weights=[*whole], word_weights=[*word], least_log_odds=-99)
    *words, match, _ = decode(task, house.scores("* call * the agent * * * * *", noise=3))
    evidence = evidence_of(task, words, match)
    assert (match.kind, all(evidence[0, :5]), evidence.shape) == (PHRASE, True, (4, 11))
    against = np.exp(evidence[0] @ whole) + np.exp(evidence[1:] @ word).sum()
    assert match.fit == pytest.approx(-np.log(against), abs=1e-3)


@pytest.mark.parametrize("rule", [(2, 8), (6, 1), (9, 10)])
def test_the_start_of_speech_that_is_fitted_is_the_decoder_s(tones, rule):
    bias, onset = rule
    settings = replace(tones.model.decoder, speech_bias=bias, speech_onset=onset)
    task = Request(replace(tones.model, decoder=settings), takes_turns=True).task
    scores = np.rint(tones.scores("_ _ _ * * _", noise=3))
    first = decode(task, scores)[0]
    [[steps]] = onsets([scores[:, 1:].max(axis=1) - scores[:, 0]], np.array([rule]))
    assert (first.kind, first.start) == (lib.ASR_EVENT_SPEECH_START, steps)
