"""The decoder's tunable numbers, which a model carries with it."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

_MOST = 1e30  # the C adds settings up in single precision
_IN_VERSION_1 = 13  # of the fields below, from the top


@dataclass(frozen=True)
class DecoderSettings:
    """Penalties, beams and leads are in the units of frame scores: natural-log likelihood.

    A file leaves out the later settings that it does not change, so their defaults are a part of
    the format.
    """

    prior_scale: float = 1.0  # a frame's score is log(output) - prior_scale * log(prior)
    word_penalty: float = 30.0  # for each word
    number_word_penalty: float = 0.0  # more, for a word such as "forty" or "double"
    filler_penalty: float = 0.0  # for each filler phone, or each stretch of other speech
    switch_penalty: float = 0.0  # for each change between words and fillers
    paused_switch_penalty: float = 1000.0  # the same across a short pause, where this is less
    opening_penalty: float = 0.0  # for fillers that come first: a lone word is rather a known one
    beam: float = 200.0  # beyond the penalties that a word pays as it starts
    commit_lead: float = 20.0  # the lead over all rivals that makes a word final 200 ms on
    # The logistic behind confidence, which decoder_numbers.c spells out.
    word_bias: float = 0.0
    margin_weight: float = 2.5
    fit_weight: float = 0.5
    gap_bias: float = 1.0

    state_bonus: float = 0.0  # for each state of a word, or short words would be preferred
    accent_penalty: float = 6.0  # for a word that is said as only an accent has it
    foresight: float = 1.0  # a word is begun only if the beam could bear its first step so often

    # If set, words are judged as decoder_words.c spells out: the weights of their evidence,
    # and each word's log odds against what sounds like it in running speech.
    word_weights: tuple[float, ...] = (0.0,) * 9
    word_odds: tuple[float, ...] = ()

    # For each step.
    other_speech_discount: float = 0.0  # if set, the best unit less this stands for the fillers
    silence_bonus: float = 0.0
    score_range: float = 250.0  # no unit scores further than this below the best
    cue_weight: float = 0.0  # times the number cue, within its floor and ceiling
    cue_floor: float = -6.0
    cue_ceiling: float = 2.0

    # Amid a model's common words, as talk.py spells out.
    talk_language_weight: float = 3.0  # times the negative log probability of a common word
    talk_own_word_penalty: float = 5.0  # more, if it is one of the model's own
    talk_string_penalty: float = 8.0  # in place of word_penalty
    talk_opening_penalty: float = 6.0  # for a sentence that begins with a common word
    talk_leaving_penalty: float = 22.0  # for one after a string
    talk_entering_penalty: float = 16.0  # for a string within a sentence
    talk_cue_weight: float = 0.15
    talk_beam: float = 52.0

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

    # The start of speech, which decoder_turns.c spells out.
    speech_bias: float = 2.0
    speech_onset: float = 8.0
    speech_limit: float = 3.0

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
        return {
            name: value
            for at, (name, value) in enumerate(asdict(self).items())
            if at < _IN_VERSION_1 or value != getattr(DecoderSettings, name)
        }
