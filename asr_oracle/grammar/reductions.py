"""How words are said in fluent speech, beyond what the dictionary lists."""

import re

from asr_oracle.grammar.pronunciations import Pronunciations
from asr_oracle.language import english

_RULES = [(re.compile(pattern), phones) for pattern, phones in english.REDUCTIONS]


def with_reductions(listed: Pronunciations) -> Pronunciations:
    """Each rule is tried alone, on the commonest pronunciation."""
    text = " ".join(listed[0])
    reduced = (tuple(pattern.sub(phones, text).split()) for pattern, phones in _RULES)
    return tuple(dict.fromkeys([*listed, *reduced]))
