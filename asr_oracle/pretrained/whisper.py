"""Whisper, with greedy decoding, language identification and the scores of given phrases.

Whisper pads every clip to 30 seconds, so most of its time on a short clip goes to silence. Cutting
the window short makes it repeat itself, because it finds the end of speech by attending to that
silence. Here a sample of the padding's frames stands for all of it, each with an attention bias of
the logarithm of the number that it stands for. Transformers' layers take no such bias in
cross-attention, so this module runs their weights itself.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asr_oracle.errors import UsageError
from asr_oracle.pretrained.hypothesis import SAMPLE_RATE, Hypothesis, Identity

FRAME_SAMPLES = 320  # of the encoder's output
_MARGIN_FRAMES = 70  # of padding that is kept whole; with 25, it repeats itself on single words
_PADDING_FRAMES = 40  # that stand for the rest
_TOKENS_A_SECOND, _SPARE_TOKENS = 10, 12  # more than anyone says
_ENDINGS = (".", "!", "?", ",", "\N{ARABIC QUESTION MARK}", "\N{IDEOGRAPHIC FULL STOP}")
_NODES_AT_ONCE = 512  # each has a logit for every token of the vocabulary

KeysAndValues = tuple[Tensor, Tensor]  # each (clips, heads, frames or tokens, head width)


@dataclass
class _Memory:
    """What each layer of the decoder attends to."""

    audio: list[KeysAndValues]
    bias: Tensor  # (1, frames)
    text: list[KeysAndValues | None]

    def of(self, clips: Any) -> "_Memory":
        audio = [(keys[clips], values[clips]) for keys, values in self.audio]
        return _Memory(audio, self.bias, [kv and (kv[0][clips], kv[1][clips]) for kv in self.text])


class Whisper:
    least_confidence = 0.35  # low, as it is also unsure of capitals, commas and numerals

    def __init__(
        self, identity: Identity, model: Any, extractor: Any, tokenizer: Any, exact: bool
    ) -> None:
        self.identity, name, language = identity, identity.name, identity.language
        self.model, self.extractor, self.tokenizer = model, extractor, tokenizer
        self._window = model.config.max_source_positions
        self._padding_frames = self._window if exact else _PADDING_FRAMES
        self.longest = self._window * FRAME_SAMPLES / SAMPLE_RATE

        settings = model.generation_config
        codes = getattr(settings, "lang_to_id", None) or {}
        is_multilingual = bool(codes) and getattr(settings, "is_multilingual", True)
        self._languages = {code[2:-2]: token for code, token in codes.items() if is_multilingual}
        if language not in (self._languages or ["en"]):
            known = ", ".join(sorted(self._languages))
            raise UsageError(
                f'{name}: has no language "{language}"; it knows {known}'
                if is_multilingual
                else f"{name}: knows only English; use one such as openai/whisper-base"
            )
        token = self.tokenizer.convert_tokens_to_ids
        task = [self._languages[language], token("<|transcribe|>")] if is_multilingual else []
        self._prompt = [token("<|startoftranscript|>"), *task, token("<|notimestamps|>")]
        self._no_speech = self._prompt[-1] - 1  # older vocabularies name it <|nocaptions|>
        self._end = token("<|endoftext|>")  # the tokens after it are not text
        self._suppressed = [each for each in settings.suppress_tokens or () if each < self._end]

    @torch.inference_mode()
    def recognize(
        self, clips: Sequence[np.ndarray], phrases: Sequence[str] = ()
    ) -> list[Hypothesis]:
        memory = self._encode(clips)
        prompt = self._tensor(self._prompt).expand(len(clips), -1)
        causal = torch.ones(prompt.shape[1], prompt.shape[1], device=prompt.device).tril().bool()
        hidden = self._decode(prompt, self._tensor(range(prompt.shape[1])), causal, memory)
        opening = self.model.proj_out(hidden[:, 0]).float()
        no_speech = opening.softmax(-1)[:, self._no_speech].tolist()
        languages = opening[:, list(self._languages.values())].softmax(-1).tolist()
        scores = self._score(phrases, hidden[:, -1], memory) if phrases else [[]] * len(clips)
        most = [_SPARE_TOKENS + _TOKENS_A_SECOND * len(clip) // SAMPLE_RATE for clip in clips]
        return [
            Hypothesis(
                self.tokenizer.decode(tokens, skip_special_tokens=True).strip(),
                float(np.exp(np.mean(log_probs))),
                sum(log_probs),
                scores[at],
                no_speech[at],
                {c: p for c, p in zip(self._languages, languages[at], strict=True) if p > 0.01},
                tokens[-1] == self._end,
            )
            for at, (tokens, log_probs) in enumerate(self._search(hidden[:, -1], memory, most))
        ]

    def _encode(self, clips: Sequence[np.ndarray]) -> _Memory:
        encoder, window = self.model.model.encoder, self._window
        whole = max(map(len, clips)) // FRAME_SAMPLES + _MARGIN_FRAMES
        whole = window if window - whole <= self._padding_frames else whole
        length = min(whole + 2, window) * FRAME_SAMPLES  # the convolutions see past a frame
        mel = self.extractor(
            list(clips), sampling_rate=SAMPLE_RATE, max_length=length, return_tensors="pt"
        ).input_features.to(self.model.device, self.model.dtype)
        frames = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(mel)))).mT
        positions, counts = sampled_window(whole, window, self._padding_frames)
        hidden = frames[:, np.minimum(positions, whole - 1)]
        hidden = hidden + encoder.embed_positions.weight[positions]
        bias = torch.from_numpy(np.log(counts)[None]).to(hidden)
        for layer in encoder.layers:
            hidden = encoder_layer(layer, hidden, bias)
        hidden, layers = encoder.layer_norm(hidden), self.model.model.decoder.layers
        audio = [_keys_and_values(layer.encoder_attn, hidden) for layer in layers]
        return _Memory(audio, bias, [None] * len(layers))

    def _decode(
        self, tokens: Tensor, positions: Tensor, visible: Tensor | None, memory: _Memory
    ) -> Tensor:
        """(clips, tokens) -> (clips, tokens, width). The tokens are added to the memory."""
        decoder = self.model.model.decoder
        hidden = decoder.embed_tokens(tokens) + decoder.embed_positions.weight[positions]
        for at, layer in enumerate(decoder.layers):
            normed = layer.self_attn_layer_norm(hidden)
            text = _keys_and_values(layer.self_attn, normed)
            if past := memory.text[at]:
                text = torch.cat([past[0], text[0]], 2), torch.cat([past[1], text[1]], 2)
            memory.text[at] = text
            hidden = hidden + _attend(layer.self_attn, normed, text, visible)
            normed = layer.encoder_attn_layer_norm(hidden)
            hidden = hidden + _attend(layer.encoder_attn, normed, memory.audio[at], memory.bias)
            hidden = _feed_forward(layer, hidden)
        return decoder.layer_norm(hidden)

    def _log_probs(self, hidden: Tensor) -> Tensor:
        logits = self.model.proj_out(hidden)[..., : self._end + 1].float()
        logits[..., self._suppressed] = -torch.inf
        return logits.log_softmax(-1)

    def _search(
        self, hidden: Tensor, memory: _Memory, most: Sequence[int]
    ) -> list[tuple[list[int], list[float]]]:
        """Each clip's greedy tokens, and their log probabilities."""
        paths: list[tuple[list[int], list[float]]] = [([], []) for _ in most]
        active = list(range(len(most)))
        for position in range(len(self._prompt), self.model.config.max_target_positions):
            best, tokens = self._log_probs(hidden).max(-1)
            going = []
            for row, (token, log_prob) in enumerate(
                zip(tokens.tolist(), best.tolist(), strict=True)
            ):
                path, log_probs = paths[active[row]]
                path.append(token)
                log_probs.append(log_prob)
                if token != self._end and len(path) < most[active[row]]:
                    going.append(row)
            if not going:
                break
            if len(going) < len(active):
                active, tokens, memory = (
                    [active[at] for at in going],
                    tokens[going],
                    memory.of(going),
                )
            hidden = self._decode(tokens[:, None], self._tensor([position]), None, memory)[:, 0]
        return paths

    def _score(self, phrases: Sequence[str], hidden: Tensor, memory: _Memory) -> list[list[float]]:
        """(clips, phrases). The phrases share one pass, as a tree of their tokens."""
        spellings = [list(map(self._tokens, _as_written(phrase))) for phrase in phrases]
        prefixes = sorted({own[:n] for s in spellings for own in s for n in range(len(own) + 1)})
        node = {prefix: at for at, prefix in enumerate(prefixes)}  # the root is first
        ancestry = torch.zeros(len(node), len(node), device=hidden.device)
        for prefix, at in node.items():
            ancestry[at, [node[prefix[: n + 1]] for n in range(len(prefix))]] = 1
        tokens = self._tensor([prefix[-1] for prefix in prefixes[1:]])
        parents = self._tensor([node[prefix[:-1]] for prefix in prefixes[1:]])
        positions = self._tensor([len(self._prompt) - 1 + len(prefix) for prefix in prefixes[1:]])
        visible = functional.pad(ancestry[1:, 1:], (len(self._prompt), 0), value=1).bool()
        endings = [self._end, *(own[0] for own in map(self._tokens, _ENDINGS) if len(own) == 1)]

        totals = []
        for clips in self._tensor(range(len(hidden))).split(max(_NODES_AT_ONCE // len(node), 1)):
            after = self._decode(
                tokens.expand(len(clips), -1), positions, visible, memory.of(clips)
            )
            log_probs = self._log_probs(torch.cat([hidden[clips, None], after], 1))
            arcs = log_probs[:, parents, tokens].clamp(min=-100)  # a suppressed token has -inf
            totals.append(arcs @ ancestry[:, 1:].T + log_probs[..., endings].logsumexp(-1))
        total = torch.cat(totals)
        scores = [total[:, [node[each] for each in own]].logsumexp(-1) for own in spellings]
        return torch.stack(scores, 1).tolist()

    def _tokens(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def _tensor(self, values: Sequence[int]) -> Tensor:
        return torch.tensor(values, device=self.model.device)


def sampled_window(whole: int, window: int, samples: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `whole` positions and so many of the rest, and how many each one stands for."""
    edges = np.r_[:whole, np.linspace(whole, window, min(samples, window - whole) + 1).round()]
    return ((edges[:-1] + edges[1:]) // 2).astype(int), np.diff(edges)


def _as_written(phrase: str) -> list[str]:
    """With and without a capital, and after a space, which East Asian scripts may lack."""
    spaces = [" ", ""] if unicodedata.east_asian_width(phrase[0]) == "W" else [" "]
    texts = dict.fromkeys([phrase, phrase[0].upper() + phrase[1:]])
    return [space + text for space in spaces for text in texts]


def encoder_layer(layer: Any, hidden: Tensor, bias: Tensor | None = None) -> Tensor:
    normed = layer.self_attn_layer_norm(hidden)
    heard = _keys_and_values(layer.self_attn, normed)
    return _feed_forward(layer, hidden + _attend(layer.self_attn, normed, heard, bias))


def _heads(attention: Any, rows: Tensor) -> Tensor:
    return rows.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2).contiguous()


def _keys_and_values(attention: Any, rows: Tensor) -> KeysAndValues:
    return _heads(attention, attention.k_proj(rows)), _heads(attention, attention.v_proj(rows))


def _attend(attention: Any, rows: Tensor, heard: KeysAndValues, mask: Tensor | None) -> Tensor:
    queries = _heads(attention, attention.q_proj(rows))
    mixed = functional.scaled_dot_product_attention(queries, *heard, attn_mask=mask)
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))


def _feed_forward(layer: Any, hidden: Tensor) -> Tensor:
    return hidden + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden))))
