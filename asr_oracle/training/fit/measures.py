"""How good a model is: decoded accuracy, frame accuracy, and closeness to the oracle."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from asr_oracle.decoding.offline import decode_words
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.model.model import Model
from asr_oracle.recognizer import Recognizer
from asr_oracle.training.oracles.models import logits_of, scores_of
from asr_oracle.training.read.clips import Clip

_TOP_OUTPUTS = 5  # the paper compares its top 100, of many more outputs than we have
# The best penalty moves as a network sharpens, so an epoch is tried at several (for 10 ms steps).
_WORD_PENALTIES = (45.0, 15.0, 120.0)
_BADLY = 0.15  # of a word's occurrences


def closeness(outputs: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    """The paper's three measures, on (frames, units) outputs of an OTN and of its oracle."""
    top = min(_TOP_OUTPUTS, outputs.shape[1])
    ours, theirs = (np.argpartition(each, -top)[:, -top:] for each in (outputs, targets))
    return {
        "mean_error": float(np.abs(outputs - targets).mean()),
        "top_agreement": 100 * float((outputs.argmax(1) == targets.argmax(1)).mean()),
        "top5_agreement": 100 * float((ours[:, :, None] == theirs[:, None]).any(2).mean()),
    }


def measure(
    model: Model,
    dev: Sequence[Clip],
    chosen_by: Sequence[str] = ("word_accuracy",),
    is_tuned: bool = False,
) -> dict[str, float]:
    """Whatever the dev clips allow. The "score" is the sum of the measures in `chosen_by`."""
    network, lexicon = model.network, model.lexicon
    penalties = (
        [model.decoder.word_penalty] if is_tuned else [p / network.step for p in _WORD_PENALTIES]
    )
    scores = dict.fromkeys(penalties, Score())
    right, outputs, targets = [], [], []
    for clip, logits in zip(dev, logits_of(model, dev), strict=True):
        for penalty in scores if clip.words is not None else ():
            decoder = replace(model.decoder, word_penalty=penalty)
            heard = decode_words(model.frame_scores(logits), lexicon, decoder)
            scores[penalty] += score_words(_known_words(model, clip), heard, merge_oh_zero=True)
        common = np.lcm(network.step, clip.step)
        logs = network.log_outputs(logits[:: common // network.step])
        if clip.labels is not None:
            right.append(logs.argmax(1) == clip.labels[:: common // clip.step])
        if clip.targets is not None:
            outputs.append(np.exp(logs))
            targets.append(clip.targets[:: common // clip.step].astype(np.float32))
    measures = {"frame_accuracy": 100 * float(np.concatenate(right).mean())} if right else {}
    measures |= closeness(np.concatenate(outputs), np.concatenate(targets)) if outputs else {}
    penalty, best = min(scores.items(), key=lambda item: item[1].errors)
    if best.reference_words:
        measures |= {"word_accuracy": best.word_accuracy, "word_penalty": penalty}
    return {"score": sum(measures.get(name, 0.0) for name in chosen_by), **measures}


def weak_words(model: Model, clips: Sequence[Clip]) -> tuple[float | None, list[str]]:
    """The word accuracy, and the confusions. A model that carries a grammar decodes with that."""
    if model.grammar:
        transcribe, said = Recognizer(model).transcribe, [clip.words or () for clip in clips]
        heard = [tuple(transcribe(clip.audio(), SAMPLE_RATE).text.split()) for clip in clips]
    else:
        said = [_known_words(model, clip) for clip in clips]
        heard = [decode_words(x, model.lexicon, model.decoder) for x in scores_of(model, clips)]
    total = sum(map(score_words, said, heard), Score())
    return total.word_accuracy if total.reference_words else None, confusions(said, heard)


def confusions(truths: Sequence[Sequence[str]], results: Iterable[Sequence[str]]) -> list[str]:
    """A line for each word that is often missed, or heard where it is not said; worst first."""
    said, missed, false = Counter[str](), Counter[str](), Counter[str]()
    instead: dict[str, Counter[str]] = defaultdict(Counter)
    for own, heard in zip(map(Counter, truths), map(Counter, results), strict=True):
        said.update(own)
        missed.update(own - heard)
        false.update(() if own else heard)
        for word in own - heard:
            instead[word].update([f'"{other}"' for other in heard - own] or ["nothing"])
    lines = [
        f'"{word}": {missed[word]} of {said[word]} missed, most often heard as '
        f"{instead[word].most_common(1)[0][0]}"
        for word in sorted(missed, key=lambda word: -missed[word] / said[word])
        if missed[word] > _BADLY * said[word]
    ]
    others = sum(not each for each in truths)
    return lines + [
        f'"{word}": heard {times} times in {others} clips with none of the words'
        for word, times in false.most_common()
        if times > max(_BADLY / 3 * others, 2)
    ]


def _known_words(model: Model, clip: Clip) -> tuple[str, ...]:
    return tuple(word for word in clip.words or () if word in model.lexicon.words)
