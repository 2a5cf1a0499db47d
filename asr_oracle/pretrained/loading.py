"""Loading a pretrained recognizer, with no code from its repository and no pickles."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.arrays import digest
from asr_oracle.pretrained.hypothesis import SAMPLE_RATE, Identity, Pretrained

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def is_pretrained(source: object) -> bool:
    """Whether this is a model's folder, or a name on Hugging Face and not a mistyped path."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = Path(source)
    if os.path.isfile(path / "config.json"):  # noqa: PTH113
        return True
    is_a_path = path.suffix == ".safetensors" or os.path.exists(path.parent)  # noqa: PTH110
    return not is_a_path and _HUB_NAME.fullmatch(path.as_posix()) is not None


def load_pretrained(
    source: str | os.PathLike[str], language: str = "en", device: Any = "cpu", exact: bool = False
) -> Pretrained:
    """With `exact`, Whisper hears all of its padding, as its makers run it."""
    name = Path(source).as_posix()
    if not (find_spec("torch") and find_spec("transformers")):
        raise AsrOracleError(f"{name}: needs Transformers; pip install '.[oracle]'")
    import transformers
    from safetensors import SafetensorError

    from asr_oracle.pretrained.ctc import Ctc
    from asr_oracle.pretrained.whisper import Whisper

    transformers.logging.set_verbosity_error()
    if not (sys.stderr and sys.stderr.isatty()):
        transformers.logging.disable_progress_bar()
    try:
        model, extractor, tokenizer = _parts(transformers, name)
        folder = Path(transformers.utils.cached_file(name, "config.json")).parent
    except (OSError, ValueError, TypeError, RuntimeError, ImportError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise AsrOracleError(
            f"{name}: cannot load it as a recognizer ({cause}); give a model file, or the name on "
            "Hugging Face or folder of a Whisper or CTC model with safetensors weights"
        ) from error
    size = sum(path.stat().st_size for path in folder.glob("model*.safetensors"))
    corners = [each.detach().flatten()[:64].numpy() for each in model.parameters()]
    identity = Identity(name, language, model.num_parameters(), size, digest(*corners))
    parts = identity, model.to(device).eval(), extractor, tokenizer
    return Whisper(*parts, exact) if model.config.model_type == "whisper" else Ctc(*parts)


def _parts(transformers: Any, name: str) -> tuple[Any, Any, Any]:
    """The network, its feature extractor and its tokenizer."""
    safely = {"trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **safely)
    if config.model_type == "whisper":
        kind = transformers.WhisperForConditionalGeneration
    elif type(config) in transformers.MODEL_FOR_CTC_MAPPING:
        kind = transformers.MODEL_FOR_CTC_MAPPING[type(config)]
    else:
        raise ValueError(f"it is a {config.model_type} model")
    model = load_weights(kind, name, config, "float32")
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name, **safely)
    if extractor.sampling_rate != SAMPLE_RATE:
        raise ValueError(f"it hears {extractor.sampling_rate} Hz, not {SAMPLE_RATE}")
    return model, extractor, transformers.AutoTokenizer.from_pretrained(name, **safely)


def load_weights(kind: Any, name: str, config: Any, dtype: Any, used: str = "") -> Any:
    """A model of that class, from safetensors. It must have each weight that starts with `used`."""
    # This key of a configuration overrides `use_safetensors`.
    if (named := getattr(config, "transformers_weights", None)) and named.endswith(".bin"):
        raise ValueError(f"its weights, {named}, are not safetensors")
    # A configuration could otherwise name an attention kernel, which is code from the hub.
    model, report = kind.from_pretrained(
        name,
        use_safetensors=True,
        attn_implementation="sdpa" if getattr(kind, "_supports_sdpa", False) else "eager",
        dtype=dtype,
        output_loading_info=True,
        config=config,
    )
    # Transformers would fill these with random numbers. The mask is used only in training.
    missing = [x for x in report["missing_keys"] if x.startswith(used) and "masked_spec" not in x]
    if missing:
        raise ValueError(f"it lacks the weights {min(missing)}, so it was not trained to recognize")
    return model
