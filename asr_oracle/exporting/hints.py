"""What an exported page tells its visitors: what it can hear, and things to say."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from asr_oracle.decoding.expectations import expectations_of
from asr_oracle.exporting.c_model import CModel, Listening
from asr_oracle.grammar import Grammar
from asr_oracle.grammar.typed_words import typed_words
from asr_oracle.language.spoken_numbers import Kind

_MOST_EXAMPLES = 4
_MOST_NAMED = 8
_DRAWN = 300
_USUAL_WORDS = 5  # in a command
_EXAMPLE_TAG = re.compile(r"@example[ \t]+([^\n*@]+)")  # of JSGF's documentation comments
_SENTENCE = "my room number is two hundred and twelve"
_DIGITS = "4073185296"


def what_it_hears(c_model: CModel, listening: Listening) -> str:
    if listening.dictation:
        return "It writes down what you say in English, with numbers as digits."
    if (grammar := c_model.grammar) and listening.grammar is None:  # expectations with letters
        heard = f"codes of letters and digits{_conditions(listening)}"
    elif grammar:
        heard = f"these commands: {_listed(list(map(_as_words, grammar.intents)))}"
    elif c_model.hears_digits:
        heard = f"numbers{_conditions(listening)}"
    else:
        heard = f"these words: {_listed(c_model.words)}"
    if grammar and grammar.source.wake:
        return f'After "{grammar.source.wake[0]}" it hears {heard}. Other speech is ignored.'
    return f"It hears only {heard}. Other speech is ignored."


def things_to_say(c_model: CModel, listening: Listening) -> list[str]:
    """None where expectations might refuse them."""
    if listening.dictation:
        return [_SENTENCE]
    if listening.expected.keys() - ({"length"} if c_model.hears_digits else set()):
        return []
    if listening.grammar:
        wake = listening.grammar.source.wake[:1]
        return [", ".join((*wake, each)) for each in _sentences(listening.grammar)]
    if not c_model.hears_digits:
        return list(c_model.words[:_MOST_EXAMPLES])
    least, most = _lengths(listening) or (5, 5)
    count = min(max(5, least), most)
    meant = zip(c_model.words[::-1], c_model.meanings[::-1], strict=True)  # the first name holds
    names = {str(each.value): word for word, each in meant if each.kind is Kind.DIGIT}
    digits = [digit for digit in _DIGITS if digit in names]
    return [" ".join(names[digits[at % len(digits)]] for at in range(count))] if digits else []


def _lengths(listening: Listening) -> tuple[int, int] | None:
    return expectations_of(listening.expected.get("length"), None, None, None).length


def _conditions(listening: Listening) -> str:
    expected, conditions = listening.expected, []
    if lengths := _lengths(listening):
        conditions.append(f"have {' to '.join(map(str, dict.fromkeys(lengths)))} digits")
    if "pattern" in expected:
        conditions.append(f"match {getattr(expected['pattern'], 'pattern', expected['pattern'])}")
    if "check" in expected:
        conditions.append("end in a valid check digit")
    if "choices" in expected:
        conditions.append("are in its list")
    return f" that {' and '.join(conditions)}" if conditions else ""


def _as_words(intent: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", intent).lower()


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _sentences(grammar: Grammar) -> list[str]:
    """Those that its author gave, and then the plainest of some random ones for other intents."""
    given = dict(_authors_examples(grammar))
    random = np.random.default_rng(0)
    drawn = sorted(
        (grammar.sample(random) for _ in range(_DRAWN)), key=lambda x: _oddity(grammar, x)
    )
    for words in drawn:
        if (meant := grammar.interpret(words)) and meant.intent not in given.values():
            said = " ".join(grammar.words[word] for word in words)
            given[re.sub(r"<dictation>( <dictation>)*", "…", said)] = meant.intent
    return list(given)[:_MOST_EXAMPLES]


def _authors_examples(grammar: Grammar) -> Iterator[tuple[str, str]]:
    for example in _EXAMPLE_TAG.findall(grammar.source.text)[:_MOST_EXAMPLES]:
        words = typed_words(example)
        for start, end, meant in grammar.find(words):
            if end - start == len(words):
                yield " ".join(words), meant.intent


def _oddity(grammar: Grammar, words: Sequence[int]) -> int:
    """A number is plainest as one word from two to nine, which needs no singular."""
    numbers = [x for word in words if (x := grammar.meanings[word]).kind is not Kind.OTHER]
    odd = sum(each.kind is not Kind.DIGIT or each.value < 2 for each in numbers)
    odd += sum(grammar.words[word] in ("point", "minus", "negative") for word in words)
    return 10 * odd + 3 * max(len(numbers) - 1, 0) + abs(len(words) - _USUAL_WORDS)
