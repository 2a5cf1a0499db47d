"""A model's n-gram language model: a large one, mixed with the transcripts and pruned to size."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from asr_oracle.grammar.pronunciations import look_up
from asr_oracle.language.spoken_numbers import Kind
from asr_oracle.model.language_model import LanguageModel
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.ngrams import END, START
from asr_oracle.model.prefix_tree import compile_language_model
from asr_oracle.training.language.estimation import counted, mixed, pruned
from asr_oracle.training.language.reading import read_arpa, read_pocketsphinx

_SHORTEST_SENTENCE = 5  # words; digits and commands are no running speech
_TRANSCRIPTS_SHARE = 0.3
_TRUSTED_WORDS = 50_000  # fewer words of transcripts get less than that share
_LIKE_A_NUMBER = 6  # times as much is at stake in a word that sounds like one
_UNVOICED = str.maketrans("DZVGM", "TSFKN")
_WITH_VARIANTS = 0.1  # of the words, the commonest, keep more than one pronunciation


def build_language_model(
    lexicon: Lexicon,
    transcripts: Iterable[Sequence[str]],
    words: int,
    pairs: int,
    triples: int = 0,
    arpa: str | Path = "",
) -> LanguageModel:
    """With at most so many n-grams of each length. Without `arpa`, PocketSphinx's is the start."""
    general = read_arpa(Path(arpa)) if arpa else read_pocketsphinx()
    sentences = sorted({tuple(each) for each in transcripts if len(each) >= _SHORTEST_SENTENCE})
    own, spoken = counted(sentences), sum(map(len, sentences))
    share = _TRANSCRIPTS_SHARE * spoken / (spoken + _TRUSTED_WORDS)
    known = {*general.words, *own.words, *lexicon.words} - {START, END}
    ways = {word: found for word in sorted(known) if (found := _pronounced(word, lexicon))}
    every = [START, END, *ways]
    general, own = general.with_words(every), own.with_words(every)

    is_alike = np.array([False, False, *_sound_like_numbers(lexicon, ways.values())])
    of_general, of_own = (np.exp(each.orders[0].log_probs) for each in (general, own))
    worth = (of_general + share * (of_own - of_general)) * np.where(is_alike, _LIKE_A_NUMBER, 1)
    worth[[word in lexicon.words or word in (START, END) for word in every]] = np.inf
    chosen = np.argsort(-worth, stable=True)[: words + 2].tolist()
    vocabulary = [every[at] for at in chosen]
    model = mixed(general.with_words(vocabulary), own.with_words(vocabulary), share)

    numbers = {way for word in _number_words(lexicon) for way in ways[word]}
    at_stake = [_LIKE_A_NUMBER if numbers & {*ways.get(word, ())} else 1 for word in vocabulary]
    model = pruned(model, pairs, triples, np.array(at_stake))
    for word in vocabulary[2 + len(lexicon.words) + round(_WITH_VARIANTS * words) :]:
        ways[word] = ways[word][:1]
    return compile_language_model(model, ways, lexicon)


def _pronounced(word: str, lexicon: Lexicon) -> tuple[tuple[str, ...], ...]:
    """Fragments such as "'s" and "a." are left out."""
    if word in lexicon.words:
        return lexicon.words[word]
    is_word = word[0].isalpha() and word.replace("'", "").isalpha()
    return tuple(x for x in look_up(word)[:3] if is_word and lexicon.phones.keys() >= {*x})


def _number_words(lexicon: Lexicon) -> list[str]:
    kinds = zip(lexicon.words, lexicon.meanings, strict=True)
    return [word for word, meaning in kinds if meaning.kind not in (Kind.OTHER, Kind.AND)]


def _sound_like_numbers(
    lexicon: Lexicon, words: Iterable[Sequence[tuple[str, ...]]]
) -> Iterable[bool]:
    """Without "succeed", its first half would be heard as "six"."""

    def roughly(way: Sequence[str]) -> str:
        return "".join(f"<{'*' if x[0] in 'AEIOU' else x.translate(_UNVOICED)}>" for x in way)

    ways = [way for word in _number_words(lexicon) for way in lexicon.words[word]]
    exact = {f" {' '.join(way)} " for way in ways if len(way) > 2}
    rough = {roughly(way) for way in ways if len(way) > 3}
    for way, *_ in words:
        spelled, heard = f" {' '.join(way)} ", roughly(way)
        yield any(x in spelled for x in exact) or any(x in heard for x in rough)
