"""Large n-gram models: an ARPA file, or the one that comes with PocketSphinx."""

import gzip
import re
import zlib
from array import array
from math import isfinite, log
from pathlib import Path

import numpy as np

from asr_oracle.errors import AsrOracleError
from asr_oracle.model.ngrams import END, START, NGrams, Order, keys_of

_SPHINX_HEADER = b"Trie Language Model\x03"
_SPHINX_NATS = log(1.0001)
_SPHINX_UNIGRAM = np.dtype([("prob", "<f4"), ("backoff", "<f4"), ("next", "<u4")])


def read_arpa(path: Path) -> NGrams:
    """In UTF-8, and perhaps gzipped. Its words go to lower case, and it is cut after trigrams."""
    places, length, is_whole = {START: 0, END: 1}, 0, False
    tables = [(array("q"), array("d")) for _ in range(3)]
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            for number, line in enumerate(file, 1):
                if is_whole := line.strip() in ("\\end\\", "\\4-grams:"):
                    break
                if heading := re.fullmatch(r"\\([123])-grams:", line.strip()):
                    length = int(heading[1])
                elif length and (fields := line.lower().split()):
                    values = _numbers(fields, length, f"{path} line {number}")
                    words = (
                        places.setdefault(word, len(places)) for word in fields[1 : length + 1]
                    )
                    tables[length - 1][0].extend(words)
                    tables[length - 1][1].extend(values)
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise AsrOracleError(f"{path}: cannot read it as an ARPA file ({error})") from error
    if not (is_whole and tables[0][0]):
        raise AsrOracleError(f"{path}: cut short, or no ARPA file: it lacks \\1-grams: or \\end\\")
    orders = []
    for length, (words_read, values_read) in enumerate(tables, 1):
        keys = keys_of(np.array(words_read).reshape(-1, length).T)
        orders.append(Order.of(keys, *log(10) * np.array(values_read).reshape(-1, 2).T))
    return NGrams(list(places), orders).with_words(list(places))


def _numbers(fields: list[str], length: int, where: str) -> list[float]:
    try:
        values = [max(float(each), -99) for each in (fields[0], *(fields[length + 1 :] or "0"))]
    except ValueError:
        values = []
    if len(fields) <= length or len(values) != 2 or not all(map(isfinite, values)):
        raise AsrOracleError(f"{where}: expected a log probability, {length} words and a back-off")
    return values


def read_pocketsphinx() -> NGrams:
    """Its binary trie leads from an n-gram's last word to its first, in rows of packed bits."""
    try:
        import pocketsphinx
    except ImportError as error:
        raise AsrOracleError(
            "the language model starts from that of pocketsphinx, which is missing; install it, "
            "or set common_words.arpa to a file"
        ) from error
    data = memoryview(Path(pocketsphinx.get_model_path("en-us/en-us.lm.bin")).read_bytes())

    def take(kind: np.dtype | str, count: int) -> np.ndarray:
        nonlocal data
        found = np.frombuffer(data, kind, count)
        data = data[found.nbytes :]
        return found

    def rows(count: int, widths: list[int]) -> list[np.ndarray]:
        stored = take("u1", ((count + 1) * sum(widths) + 7) // 8 + 8)
        words = np.ndarray(len(stored) - 7, "<i8", stored, strides=(1,))
        starts = np.arange(count + 1) * sum(widths) + np.cumsum([0, *widths[:-1]])[:, None]
        return [words[at >> 3] >> (at & 7) & 2**x - 1 for at, x in zip(starts, widths, strict=True)]

    if take("u1", len(_SPHINX_HEADER)).tobytes() != _SPHINX_HEADER:
        raise AsrOracleError("pocketsphinx's language model has a new format; give an ARPA file")
    count, bigrams, trigrams, _ = take("<u4", 4).tolist()
    pair_probs, pair_backoffs, triple_probs = _SPHINX_NATS * take("<f4", 3 << 16).reshape(3, -1)
    unigrams, bits = take(_SPHINX_UNIGRAM, count + 1), count.bit_length()
    earlier, backoffs, probs, nexts = rows(bigrams, [bits, 16, 16, trigrams.bit_length()])
    earliest, last_probs = rows(trigrams, [bits, 16])
    words = bytes(data[4:-1]).decode().split("\0")

    last = np.repeat(np.arange(count), np.diff(unigrams["next"]))
    pairs = slice(len(last))
    pair = np.repeat(np.arange(len(last)), np.diff(nexts[: len(last) + 1]))
    triples = keys_of([earliest[: len(pair)], earlier[pair], last[pair]])
    orders = [
        Order(np.arange(count), *(_SPHINX_NATS * unigrams[x][:-1] for x in ("prob", "backoff"))),
        Order.of(
            keys_of([earlier[pairs], last]),
            pair_probs[probs[pairs]],
            pair_backoffs[backoffs[pairs]],
        ),
        Order.of(triples, triple_probs[last_probs[: len(pair)]], np.zeros(len(pair))),
    ]
    return NGrams(words, orders)
