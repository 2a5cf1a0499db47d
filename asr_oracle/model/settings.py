"""The decoder's tunable numbers, which a model carries with it."""

from dataclasses import asdict, dataclass
from typing import Any

_MOST = 1e30  # the C adds settings up in single precision


@dataclass(frozen=True)
class DecoderSettings:
    """Penalties, beams and leads are in the units of frame scores: natural-log likelihood.

    The background is all other speech: the language model if there is one, and the garbage model.
    """

    prior_scale: float = 1.0  # a frame's score is log(output) - prior_scale * log(prior)
    word_penalty: float = 30.0  # the word insertion penalty, for the model's own words
    number_word_penalty: float = 0.0  # more, for a word such as "forty" or "double"
    filler_penalty: float = 0.0  # for each word, phone or stretch of the background
    switch_penalty: float = 0.0  # for each change between own words and the background
    opening_penalty: float = 0.0  # in its place at the start: a lone word is rather a known one
    state_bonus: float = 0.0  # for each state of an own word, or short words would be preferred
    language_weight: float = 3.0  # times the language model's negative log probabilities

    # For each step.
    garbage_penalty: float = 0.0  # below the best unit; with none, the filler phones loop instead
    silence_bonus: float = 0.0
    cue_weight: float = 0.0  # times the number cue

    beam: float = 200.0  # beyond the penalties that a word pays as it starts
    commit_lead: float = 20.0  # the lead over all rivals that makes a word final 200 ms on

    # The logistic behind confidence, which decoder_numbers.c spells out.
    word_bias: float = 0.0
    margin_weight: float = 2.5
    fit_weight: float = 0.5
    gap_bias: float = 1.0
    language_bias: float = -1.0
    least_word_confidence: float = 0.0  # below it, a lone word counts as other speech

    # With a grammar. The biases add to the log odds of a match, which decoder_matches.c spells out.
    match_garbage_penalty: float = 3.0  # for each step, below the best unit
    match_fit_scale: float = 1.0  # of the evidence that is in nats
    match_bias: float = 0.0
    spotting_bias: float = 0.0  # in its place, where matches are sought among other speech

    # Voice activity detection, which decoder_endpointing.c spells out.
    speech_bias: float = 2.0
    speech_onset: float = 8.0

    @property
    def are_valid(self) -> bool:
        numbers = self.as_json().values()
        return all(type(x) in (int, float) and abs(x) < _MOST for x in numbers) and self.beam > 0

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
