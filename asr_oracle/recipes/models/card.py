"""What a model's file says of its origin. In `default`, each byte is one less for the weights."""

from collections.abc import Iterable

from asr_oracle.model.model import Model
from asr_oracle.recipes.engine.settings import Settings
from asr_oracle.recipes.models.pool import has_oracle

_CREDITS = {
    "an4": "AN4: Carnegie Mellon University, BSD-style",
    "fsdd": "Free Spoken Digit Dataset: Jackson et al., CC BY-SA 4.0",
    "commands": "Speech Commands: Warden, CC BY 4.0",
    "words": "Speech Commands: Warden, CC BY 4.0",
    "ocean": "speechocean762: Zhang et al., free for any use",
    "libri": "LibriSpeech: Panayotov et al., CC BY 4.0",
    "voice": "Common Voice: Mozilla, CC0",
    "libri2": "LibriSpeech: Panayotov et al., CC BY 4.0",
    "voice2": "Common Voice: Mozilla, CC0",
    "arabic": "Arabic Speech Commands: Ghandoura et al., CC BY 4.0",
    "coswara": "Coswara: Sharma et al., CC BY 4.0",
    "noise": "ESC-10: Piczak, CC BY 3.0",
}
_LANGUAGE_MODEL = "n-grams: PocketSphinx's en-us model, BSD-style"


def make_card(
    recipe: str, config: Settings, sources: Iterable[str], start: Model | None
) -> dict[str, object]:
    """A corpus that is not known here is credited by its name."""
    corpora = [name.partition("-")[0] for name in sources if config["whole"].get(name) != 0]
    voices = ", ".join(name for name, count in config["prompts"].items() if count)
    credits = [*(start.card.get("credits", ()) if start else ())]
    credits += [_CREDITS.get(name, name) for name in corpora]
    credits += [_LANGUAGE_MODEL] * bool(
        config["common_words"]["words"] and not config["common_words"]["arpa"]
    )
    hears = "dictation, numbers" if config["common_words"]["words"] else "numbers"
    encoder = config["oracle"]["encoder"] if has_oracle(config) else ""
    oracles = [start and start.card.get("oracle"), encoder, config["oracle"]["recognizer"]]
    return {
        "description": f"English {hears} and any grammar, by the recipe {recipe}",
        "data": f"open speech, not TIDIGITS; synthetic voices: {voices or 'none'}",
        "credits": list(dict.fromkeys(credits)),
        "oracle": next(filter(None, reversed(oracles)), "none"),
    }
