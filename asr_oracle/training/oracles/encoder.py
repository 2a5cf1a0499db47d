"""A pretrained speech encoder, as a frozen frontend for an oracle."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
import torch
from safetensors import SafetensorError
from torch.nn import functional

from asr_oracle.errors import AsrOracleError
from asr_oracle.pretrained.loading import load_weights
from asr_oracle.pretrained.whisper import encoder_layer
from asr_oracle.training.fit.precision import quick_type
from asr_oracle.training.read.clips import ENCODER_RATE, in_batches

STEP_SAMPLES = 320  # Whisper's encoder has our step of 20 ms
_LONGEST = 400  # steps at once: attention over more would cost as much as all the rest
_LENGTH_STEPS = 10  # recordings are padded to a multiple of this, so that they share batches
_BATCH_STEPS = 600


class Encoder:
    """Whisper's encoder on a recording's own length, not on 30 seconds, which is far cheaper."""

    def __init__(self, name: str) -> None:
        import transformers

        self._type = quick_type(torch.device("cpu"))
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.model_type != "whisper":
                raise ValueError(f"it is a {config.model_type} model")
            whisper = load_weights(transformers.WhisperModel, name, config, "auto", "encoder.")
        except (OSError, ValueError, SafetensorError) as error:
            raise AsrOracleError(
                f"{name}: cannot load it as an encoder ({str(error).splitlines()[0]}); give a "
                "Whisper model's name on Hugging Face, such as openai/whisper-base, or its folder"
            ) from error
        self._encoder = whisper.encoder.to(self._type).eval()
        self._extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)

    def encode(self, recordings: Sequence[np.ndarray]) -> list[np.ndarray]:
        """16 kHz samples -> (steps, width) in half precision, with a step for each 20 ms begun."""
        parts, ends = [], []
        for samples in recordings:
            parts += _cut_at_pauses(samples)
            ends.append(len(parts))
        encoded = self._encode_short(parts)
        return [np.concatenate(encoded[a:b]) for a, b in zip([0, *ends], ends, strict=False)]

    def _encode_short(self, parts: Sequence[np.ndarray]) -> list[np.ndarray]:
        def padded_steps(index: int) -> int:
            return (len(parts[index]) // (_LENGTH_STEPS * STEP_SAMPLES) + 1) * _LENGTH_STEPS

        encoded = {}
        for steps, group in groupby(sorted(range(len(parts)), key=padded_steps), padded_steps):
            for batch in in_batches(group, max(_BATCH_STEPS // steps, 1)):
                audio = np.zeros((len(batch), steps * STEP_SAMPLES), np.float32)
                for row, samples in zip(audio, (parts[index] for index in batch), strict=True):
                    row[: len(samples)] = samples * 0.5 / (np.abs(samples).max(initial=0) + 1e-9)
                for row, index in zip(self._forward(audio), batch, strict=True):
                    encoded[index] = row[: -(-len(parts[index]) // STEP_SAMPLES)]
        return [encoded[index] for index in range(len(parts))]

    @torch.inference_mode()
    def _forward(self, audio: np.ndarray) -> np.ndarray:
        """The mean of the last layer, which knows words, and an earlier one, which keeps time."""
        how = {"sampling_rate": ENCODER_RATE, "max_length": audio.shape[1], "return_tensors": "pt"}
        encoder, mel = self._encoder, self._extractor(audio, **how).input_features.to(self._type)
        hidden = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(mel))))
        hidden = hidden.mT.contiguous() + encoder.embed_positions.weight[: hidden.shape[2]]
        depth, kept = len(encoder.layers), []
        for number, layer in enumerate(encoder.layers, 1):
            hidden = encoder_layer(layer, hidden)
            if number in (2 * depth // 3, depth):
                kept.append(functional.layer_norm(hidden.float(), hidden.shape[-1:]))
        return torch.stack(kept).mean(0).half().numpy()


load_encoder = lru_cache(1)(Encoder)


def _cut_at_pauses(samples: np.ndarray) -> list[np.ndarray]:
    """Parts of whole steps, but for the last, cut in the quietest 160 ms near their middle."""
    steps = len(samples) // STEP_SAMPLES
    if steps <= _LONGEST:
        return [samples]
    middle = samples[steps // 4 * STEP_SAMPLES : 3 * steps // 4 * STEP_SAMPLES]
    power = np.square(middle).reshape(-1, STEP_SAMPLES).sum(1)
    cut = (steps // 4 + 4 + np.convolve(power, np.ones(8), "valid").argmin()) * STEP_SAMPLES
    return _cut_at_pauses(samples[:cut]) + _cut_at_pauses(samples[cut:])
