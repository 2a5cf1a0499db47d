"""CTC recognizers, such as Parakeet and wav2vec 2.0: greedy decoding, and the scores of phrases."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asr_oracle.errors import UsageError
from asr_oracle.pretrained.hypothesis import SAMPLE_RATE, Hypothesis, Identity

_FEWEST_SAMPLES = SAMPLE_RATE // 4  # the convolutions fail on much less
_IMPOSSIBLE = -1000.0  # for a phrase with more tokens than the clip has frames


class Ctc:
    least_confidence = 0.8
    longest = 30.0

    def __init__(self, identity: Identity, model: Any, extractor: Any, tokenizer: Any) -> None:
        self.identity = identity
        self.model, self.extractor, self.tokenizer = model, extractor, tokenizer
        self._blank = model.config.pad_token_id

    def recognize(
        self, clips: Sequence[np.ndarray], phrases: Sequence[str] = ()
    ) -> list[Hypothesis]:
        spellings = [self._tokens(phrase) for phrase in phrases]
        return [self._hypothesis(each, spellings) for each in self.log_probs(clips)]

    @torch.inference_mode()
    def log_probs(self, clips: Sequence[np.ndarray]) -> list[Tensor]:
        """(frames, tokens) for each clip."""
        clips = [np.pad(clip, (0, max(_FEWEST_SAMPLES - len(clip), 0))) for clip in clips]
        inputs = self.extractor(
            clips, sampling_rate=SAMPLE_RATE, padding="longest", return_tensors="pt"
        )
        batch = self.model(**inputs.to(self.model.device)).logits.log_softmax(-1).cpu()
        frames_a_sample = batch.shape[1] / max(map(len, clips))
        return [
            rows[: int(np.ceil(len(clip) * frames_a_sample))]
            for rows, clip in zip(batch, clips, strict=True)
        ]

    def _hypothesis(self, log_probs: Tensor, spellings: Sequence[Tensor]) -> Hypothesis:
        best, path = log_probs.max(-1)
        tokens = path.unique_consecutive()
        own, *scores = self._likelihoods(log_probs, [tokens[tokens != self._blank], *spellings])
        emitted = best[path != self._blank]
        confidence = (emitted if len(emitted) else best).mean().exp().item()
        # Told to skip special tokens, it would drop the blanks before it merges repeats.
        text = self.tokenizer.decode(path.tolist()).replace(self.tokenizer.unk_token or "", "")
        text = text.lower() if text.isupper() else text  # capitals would be read as initials
        return Hypothesis(text.strip(), confidence, own, scores)

    def _likelihoods(self, log_probs: Tensor, texts: Sequence[Tensor]) -> list[float]:
        losses = functional.ctc_loss(
            log_probs[:, None].expand(-1, len(texts), -1),
            torch.cat(list(texts)),
            [len(log_probs)] * len(texts),
            [len(text) for text in texts],
            self._blank,
            reduction="none",
        )
        return (-losses).clamp(min=_IMPOSSIBLE).tolist()

    def _tokens(self, phrase: str) -> Tensor:
        for text in (phrase, phrase.upper()):
            tokens = self.tokenizer(text, add_special_tokens=False).input_ids
            if self.tokenizer.unk_token_id not in tokens:
                return torch.tensor(tokens)
        raise UsageError(
            f'{self.identity.name}: cannot spell "{phrase}"; use a recognizer for that language, '
            "such as openai/whisper-base"
        )
