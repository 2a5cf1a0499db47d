"""What a command's model says of itself: its card, and the phrases that it has learnt."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from asr_oracle.grammar import GrammarSource
from asr_oracle.grammar.jsgf import is_jsgf
from asr_oracle.model.file import model_bytes
from asr_oracle.model.model import Model
from asr_oracle.pretrained.labelling import phrases_of
from asr_oracle.training.config import OWN
from asr_oracle.training.job import Job
from asr_oracle.training.label.experts import credits_of
from asr_oracle.training.specializing import MOST_BYTES


def with_card(job: Job) -> Model:
    """A model that started within 64 KB stays so, at the cost of its card's less needed entries."""
    model, init = replace(job.model, grammar=_grammar(job), card=_card(job)), job.config.init
    if init and len(model_bytes(init)) <= MOST_BYTES:
        for key in ("data", "description", "adapted_to", "oracle"):
            if len(model_bytes(model)) > MOST_BYTES:
                model = replace(model, card={k: own for k, own in model.card.items() if k != key})
    return model


def _grammar(job: Job) -> GrammarSource | None:
    """A student carries the phrases that it has learnt, unless they are just its words."""
    if not (source := job.config.transcription.phrases):
        return job.model.grammar
    has_pairs = any(" " in phrase for phrase in phrases_of(source))
    return source if is_jsgf(source.text) or has_pairs else None


def _card(job: Job) -> dict[str, Any]:
    config, inherited = job.config, job.config.init.card if job.config.init else {}
    if config.grammar:
        return job.model.card
    if config.train:
        names = ", ".join(Path(str(each)).resolve().name for each in config.train[OWN])
        made = {"adapted_to" if config.init else "data": f"{names}: {job.speech}"}
        if name := config.transcription.recognizer:
            made["oracle"] = Path(name).name if Path(name).is_dir() else name
        kind = "model-labelled transcripts" if job.is_model_labelled else "transcripts"
        return (inherited if config.init else {"description": f"Trained from {kind}."}) | made
    assert job.store is not None
    oracles = "; ".join(f"{each['name']} ({each.get('digest')})" for each in job.store.oracles)
    card = {"description": "An OTN: trained on frames that its oracle labelled.", "oracle": oracles}
    card["data"] = job.store.summary
    return card | credits_of([job.store.student.card, inherited])
