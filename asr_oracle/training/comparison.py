"""Whether training helped: the new model beside the one that it has to beat, on the same clips."""

from collections.abc import Sequence
from dataclasses import replace

from asr_oracle.evaluation.metric import Hypothesis, Metric
from asr_oracle.evaluation.significance import paired_test
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.grammar import grammar_for
from asr_oracle.model.file import read_model
from asr_oracle.model.model import Model
from asr_oracle.recognizer import Recognizer
from asr_oracle.training.align.lexicons import has_general_fillers
from asr_oracle.training.job import Job
from asr_oracle.training.oracles.models import ModelOracle
from asr_oracle.training.read.clips import Clip

_CHANCE = 0.05


def compare(job: Job) -> None:
    """With its start; or if it learnt English from nothing, with default."""
    config, model = job.config, job.model
    is_general = has_general_fillers(model.lexicon)
    if not (config.compares and job.history and (config.init or is_general)):
        return
    rival = replace(config.init or read_model("default"), grammar=model.grammar)
    name = config.init_name if config.init else "default"
    if not (clips := job.dev or _transcribed_by_the_oracle(job)):
        job.comparison = [f"Nothing shows that it is better than {name}; give --dev to find out."]
        return
    counts_digits = is_general and not model.grammar and model.lexicon.words == rival.lexicon.words
    ours, theirs = (_scores(each, model, clips, counts_digits) for each in (model, rival))
    new, old = sum(ours, Score()), sum(theirs, Score())
    p_value = paired_test(ours, theirs, [clip.speaker for clip in clips]).p_value

    noun, said = "digit" if counts_digits else "word", new.reference_words
    where = "dev" if config.dev else "held-out speech"
    where = f"On {where} ({len(clips):,} clips, {said:,} {noun}s)"
    errors = "errors" if job.has_true_dev else "disagreements with the oracle"
    counts = [f"{x.errors:,}" + f" ({x.word_error:.1f}%)" * bool(said) for x in (new, old)]
    job.comparison = [f"{where}, {errors}: the new model {counts[0]}, {name} {counts[1]}."]
    if p_value >= _CHANCE:
        verdict = f"no better than {name}, as far as this shows: the difference could be chance"
    elif new.errors > old.errors:
        verdict = f"no better than {name}, and worse by more than chance; keep {name}"
    else:
        better = "better" if job.has_true_dev else "closer to the oracle"
        verdict = f"{better} than {name}, by more than chance"
    job.comparison.append(f"The new model is {verdict} (p = {p_value:.2g}).")
    if not job.has_true_dev:
        job.comparison.append("The oracle makes errors too; --dev compares on true transcripts.")


def _transcribed_by_the_oracle(job: Job) -> list[Clip]:
    """The pool's held-out clips."""
    clips = [c for c in job.validation if c.targets is not None and c.samples is not None]
    oracle = job.experts[0].oracle if job.experts else None
    if isinstance(oracle, ModelOracle) and has_general_fillers(oracle.model.lexicon):
        transcribe = Recognizer(replace(oracle.model, grammar=job.model.grammar)).transcribe
        texts = (transcribe(clip.audio(), SAMPLE_RATE).text for clip in clips)
        return [replace(c, words=tuple(x.split())) for c, x in zip(clips, texts, strict=True)]
    return [clip for clip in clips if clip.words is not None]


def _scores(model: Model, new: Model, clips: Sequence[Clip], counts_digits: bool) -> list[Score]:
    """Of a transcript, only what the `new` model is meant to hear counts."""
    transcribe, grammar, scores = Recognizer(model).transcribe, grammar_for(new), []
    for clip in clips:
        said, heard = clip.words or (), transcribe(clip.audio(), SAMPLE_RATE)
        words = tuple(heard.text.split())
        if counts_digits:
            hypothesis = Hypothesis(heard.text, words, heard.digits)
            scores.append(Score.of_alignment(Metric(numbers=True).align(said, "", hypothesis)))
        elif grammar:
            matched = [word for start, end, _ in grammar.find(said) for word in said[start:end]]
            scores.append(score_words(matched, words, merge_oh_zero=True))
        else:
            known = [word for word in said if word in new.lexicon.words]
            scores.append(score_words(known, words, merge_oh_zero=True))
    return scores
