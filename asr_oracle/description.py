"""A model's size, cost and origin, as `info` reports them."""

from pathlib import Path
from typing import Any

from asr_oracle import features
from asr_oracle.model.file import locate_model, read_model
from asr_oracle.model.model import Model


def describe_model(name_or_path: str | Path) -> dict[str, Any]:
    model = read_model(name_or_path)
    network = model.network
    frames_ahead = network.context[1] + features.DELTA_REACH
    return {
        "model": str(name_or_path),
        "parameters": network.parameters,
        "bytes": locate_model(name_or_path).stat().st_size,
        "weights": "int8" if network.is_int8 else "float32",
        "hidden": network.hidden,
        "outputs": len(model.lexicon.units),
        "sample_rate": features.SAMPLE_RATE,
        "macs_per_second": round(network.macs_per_step * 1000 / features.HOP_MS / network.step),
        # The audio that an output needs, from the start of its own frame.
        "latency_ms": frames_ahead * features.HOP_MS + features.FRAME_MS,
        "vocabulary": list(model.lexicon.words),
        **_language_model(model),
        **_own_grammar(model),
        "card": model.card,
    }


def _language_model(model: Model) -> dict[str, int]:
    if (own := model.language_model) is None:
        return {}
    return {"dictation_words": len(own.words) - 2, "ngrams": own.ngrams}  # less <s> and </s>


def _own_grammar(model: Model) -> dict[str, list[str]]:
    if model.grammar is None:
        return {}
    from asr_oracle.grammar import compile_grammar

    grammar = compile_grammar(model.grammar, model.lexicon)
    return {"intents": list(grammar.intents), "slots": list(grammar.slots)}
