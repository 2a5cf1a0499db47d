"""A hypothesis's numbers, spelled as its reference spells them.

A numeral does not say how it was spoken, so it matches any words for the same number. Nor does a
reference of digits alone. Other words are compared as they are: "four two" is not "forty two".
The reference never changes, so all recognizers are scored on the same words.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from asr_oracle.corpus.digit_words import DIGIT_WORDS, spell_numerals
from asr_oracle.corpus.symbols import SEPARATORS
from asr_oracle.evaluation.numbers import find_numbers, has_numerals, is_number_word, read_number
from asr_oracle.evaluation.quantities import find_quantities, readings
from asr_oracle.evaluation.wer import align_words

Words = tuple[str, ...]


def respell(heard: Words, reference: Words, digits: str = "", as_numerals: bool = False) -> Words:
    """`digits` are those that `decode` wrote, if it did. `as_numerals` suits a count of letters."""
    in_numerals = has_numerals(reference)
    wants_digits = in_numerals or DIGIT_WORDS.issuperset(reference)
    if not (wants_digits or has_numerals(heard)):
        return heard
    if DIGIT_WORDS.issuperset(reference) and not in_numerals:  # digits that were said hold no range
        heard = tuple(word for word in heard if word != SEPARATORS["-"])

    def as_digits(words: Words, digits: str) -> Words:
        spelled = spell_numerals(digits)
        return spelled if as_numerals and in_numerals else _keeping_zeros(spelled, words)

    def as_said(words: Words) -> Words:
        """So that a numeral is as long as the word that it meets."""
        if not as_numerals or in_numerals:
            return words
        return tuple(
            str(pair.reference if pair.kind == "correct" else pair.hypothesis)
            for pair in align_words(reference, words)
            if pair.hypothesis is not None
        )

    def digit_by_digit(words: Words) -> Words:
        respelled = list(words)
        for start, end, digits in reversed(find_numbers(words)):
            if all(_is_cardinal(word) or word == "a" for word in words[start:end]):
                respelled[start:end] = as_digits(words[start:end], digits)
        return tuple(respelled)

    if DIGIT_WORDS.issuperset(reference) and not (as_numerals and has_numerals(heard)):
        if all(map(_is_cardinal, heard)):
            return as_said(as_digits(heard, digits or read_number(heard)) or heard)
        if len(digits) == len(heard) and not find_numbers(heard):
            return as_said(as_digits(heard, digits))  # digits of another language
    return as_said(with_twins(heard, reference, digit_by_digit if wants_digits else tuple))


def with_twins(
    heard: Words, reference: Words, otherwise: Callable[[Words], Words] = tuple
) -> Words:
    """Each number in the reference's words for it, where one of the two is in numerals."""
    said: dict[Hashable, deque[Words]] = defaultdict(deque)
    for quantity in find_quantities(reference):
        for start, end, key in readings(reference, quantity):
            said[key].append(reference[start:end])
    respelled: list[str] = []
    done = 0
    for quantity in find_quantities(heard):
        for start, end, key in readings(heard, quantity):
            twin = said[key].popleft() if said[key] and start >= done else ()
            if twin == heard[start:end] or (twin and has_numerals(twin + heard[start:end])):
                break
        else:
            start, end = max(quantity.start, done), quantity.end
            twin = otherwise(heard[start:end])
        respelled += [*heard[done:start], *twin]
        done = end
    return (*respelled, *heard[done:])


def _is_cardinal(word: str) -> bool:
    return is_number_word(word) and not word.endswith("ties")


def _keeping_zeros(digits: Words, heard: Words) -> Words:
    """A zero or an oh that was heard stays what it was. Those of "forty" may match either."""
    if DIGIT_WORDS.issuperset(heard):
        return heard
    return tuple(
        pair.hypothesis if pair.kind == "correct" and pair.hypothesis else pair.reference
        for pair in align_words(digits, heard)
        if pair.reference is not None
    )
