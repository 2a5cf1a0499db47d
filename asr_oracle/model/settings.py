"""The decoder's tunable numbers, which a model carries with it."""

from dataclasses import asdict, dataclass, fields, replace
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

    # With a grammar.
    match_penalty: float = 6.0  # for each match
    match_word_penalty: float = 4.0
    branching_penalty: float = 4.0  # times the logarithm of the number of words that may come next
    match_state_bonus: float = 0.75
    match_discount: float = 4.0  # a step, for other speech
    spotting_discount: float = 3.0  # the same with find
    long_sentence_discount: float = 1.0  # more, where only long sentences match
    match_silence_bonus: float = -0.5  # a step
    match_switch_penalty: float = 4.0  # for each stretch of other speech around a match
    hesitation_penalty: float = 12.0  # for each one within it
    giving_up_penalty: float = 40.0  # for the beginning of a match that is not finished
    match_beam: float = 60.0
    # Confidence, which decoder_matches.c spells out: a bias and a weight for the margin, and
    # the weights of the evidence, followed by the least log odds that are accepted.
    match_margin_weights: tuple[float, ...] = (0.0, 3.0)
    alone_weights: tuple[float, ...] = (-3.0, -2.0, -1.0, 3.5, 2.0, 0.0, -6.0, -1.2, -2.2, -0.5)
    spotting_weights: tuple[float, ...] = (-4.5, -2.0, -2.0, 4.5, 2.0, 0.0, -7.0, -2.5, 0.0, 0.0)

    # Voice activity detection, which decoder_endpointing.c spells out.
    speech_bias: float = 2.0
    speech_onset: float = 8.0

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), list):  # as JSON gives it
                object.__setattr__(self, field.name, tuple(value))

    @property
    def are_valid(self) -> bool:
        numbers: list[Any] = []
        for field in fields(self):
            value, default = getattr(self, field.name), field.default
            if not isinstance(default, tuple):
                numbers.append(value)
            elif isinstance(value, tuple) and len(default) in (0, len(value)):
                numbers += value
            else:
                return False
        return all(type(x) in (int, float) and abs(x) < _MOST for x in numbers) and self.beam > 0

    def for_long_sentences(self) -> "DecoderSettings":
        return replace(
            self,
            match_discount=self.match_discount + self.long_sentence_discount,
            spotting_discount=self.spotting_discount + self.long_sentence_discount,
        )

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
