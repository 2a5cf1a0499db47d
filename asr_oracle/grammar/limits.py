"""How large a grammar may be, and how a fault in one is reported."""

from asr_oracle.display.printable import printable
from asr_oracle.errors import AsrOracleError

MAX_BYTES = 4_000_000  # of a grammar and its imports together
MAX_TOKENS = 500_000
MAX_PHRASES = 100_000
MAX_IMPORTS = 100
MAX_BRACKETS = 50  # inside one another
MAX_RULE_DEPTH = 200  # rules inside one another
MAX_WORD_LETTERS = 100
MAX_SIZE = 500_000  # words and branches, with each rule written out where it is used


def fault(name: str, line: int, cause: str) -> AsrOracleError:
    """Line 0 is the whole file."""
    return AsrOracleError(f"{name} line {line}: {cause}" if line else f"{name}: {cause}")


def shown(text: str) -> str:
    """A user's text, fit for a message."""
    return printable(text if len(text) <= 60 else text[:57] + "...")
