"""Other recognizers. Each takes float samples at 16 kHz, on one thread, and returns its text.

A task is "dictation", "digits" (one or more digit words, and nothing else) or the text of a JSGF
grammar, which only PocketSphinx takes. As a program, for measuring a whole process:

    python benchmarks/peer_systems.py PEER TASK FILE...
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import soundfile

RATE = 16000
DICTATION, DIGITS = "dictation", "digits"
WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh")


class System(Protocol):
    model_bytes: int

    def __call__(self, samples: np.ndarray) -> str: ...


class PocketSphinx:
    """Its en-us models and default settings."""

    def __init__(self, task: str) -> None:
        import pocketsphinx

        if task == DICTATION:
            self._decoder = pocketsphinx.Decoder(loglevel="FATAL")
        else:
            digits = f"#JSGF V1.0; grammar digits; public <digits> = ({' | '.join(WORDS)})+;"
            self._decoder = pocketsphinx.Decoder(lm=None, loglevel="FATAL")
            self._decoder.add_jsgf_string("grammar", digits if task == DIGITS else task)
            self._decoder.activate_search("grammar")
        config = self._decoder.config
        files = list(Path(config["hmm"]).iterdir())
        if task == DICTATION:
            files += [Path(config["lm"]), Path(config["dict"])]
        self.model_bytes = sum(file.stat().st_size for file in files)

    def __call__(self, samples: np.ndarray) -> str:
        self._decoder.start_utt()
        pcm = (samples * 32768).clip(-32768, 32767).astype(np.int16)
        self._decoder.process_raw(pcm.tobytes(), full_utt=True)
        self._decoder.end_utt()
        hypothesis = self._decoder.hyp()
        return hypothesis.hypstr if hypothesis else ""


class _Pretrained:
    def __init__(self, name: str, kind: str, task: str) -> None:
        import torch
        import transformers
        from transformers.utils import cached_file

        self._task = task
        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        transformers.logging.set_verbosity_error()
        self._processor = transformers.AutoProcessor.from_pretrained(name)
        self._model = getattr(transformers, kind).from_pretrained(name, use_safetensors=True).eval()
        self.model_bytes = Path(cached_file(name, "model.safetensors")).stat().st_size


class Whisper(_Pretrained):
    """Greedy English transcription. For digits, every token must be a digit word.

    Allowing numerals or punctuation as well did no better on dev clips. It must give a digit before
    it may stop. As it can repeat itself without end, it gets two digits and three more a second.
    """

    def __init__(self, name: str, task: str) -> None:
        super().__init__(name, "WhisperForConditionalGeneration", task)
        tokenizer = self._processor.tokenizer
        self._prompt = tokenizer.convert_tokens_to_ids(
            ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
        )
        texts = tokenizer.batch_decode([[token] for token in range(tokenizer.eos_token_id)])
        spelled = enumerate(text.strip().lower() for text in texts)
        self._words = {token: word for token, word in spelled if word in WORDS}
        self._end = tokenizer.eos_token_id

    def __call__(self, samples: np.ndarray) -> str:
        import torch

        features = self._processor(samples, sampling_rate=RATE, return_tensors="pt")
        if self._task == DICTATION:
            most = 10 + int(8 * len(samples) / RATE)
            tokens = self._model.generate(
                features.input_features, language="en", task="transcribe", max_new_tokens=most
            )
            return self._processor.decode(tokens[0], skip_special_tokens=True).strip()
        encoded = self._model.get_encoder()(features.input_features)
        most = 2 + int(3 * len(samples) / RATE)
        tokens, past, words = self._prompt, None, []
        for _ in range(most):
            output = self._model(
                encoder_outputs=encoded,
                decoder_input_ids=torch.tensor([tokens]),
                past_key_values=past,
            )
            allowed = [*self._words, self._end] if words else [*self._words]
            token = allowed[output.logits[0, -1, allowed].argmax()]
            if token == self._end:
                break
            tokens, past = [token], output.past_key_values
            words.append(self._words[token])
        return " ".join(words)


class Wav2Vec2(_Pretrained):
    """The best CTC path. For digits, the best that spells one or more digit words."""

    def __init__(self, name: str, task: str) -> None:
        super().__init__(name, "Wav2Vec2ForCTC", task)
        tokenizer = self._processor.tokenizer
        # A word's states: each of its letters and its closing space, with a blank after each.
        blank, letters, self._starts = tokenizer.pad_token_id, [], {}
        letters.append(blank)
        ends = []
        for word in WORDS:
            self._starts[len(letters)] = word
            for letter in tokenizer.convert_tokens_to_ids([*word.upper(), "|"]):
                letters += [letter, blank]
            ends += range(len(letters) - 4, len(letters))  # the closing space is optional
        self._letters, self._ends = np.array(letters), np.array(ends)
        self._moves = np.full((len(letters), len(letters)), -np.inf)  # (to, from)
        for state in range(len(letters)):
            sources = [0, *ends] if state in self._starts else [state - 1, state - 2][:state]
            self._moves[state, [each for each in sources if letters[each] != letters[state]]] = 0
            self._moves[state, state] = 0

    def __call__(self, samples: np.ndarray) -> str:
        inputs = self._processor(samples, sampling_rate=RATE, return_tensors="pt")
        logits = self._model(inputs.input_values).logits[0].numpy()
        if self._task == DICTATION:
            return self._processor.decode(logits.argmax(axis=1))
        best, trail = np.where(np.arange(len(self._letters)) == 0, 0.0, -np.inf), []
        for frame in logits:
            arrivals = best + self._moves
            trail.append(arrivals.argmax(axis=1))
            best = arrivals.max(axis=1) + frame[self._letters]
        state, words = self._ends[best[self._ends].argmax()], []
        for sources in reversed(trail):
            if state in self._starts and sources[state] != state:
                words.append(self._starts[state])
            state = sources[state]
        return " ".join(words[::-1])


PEERS: dict[str, Callable[[str], System]] = {
    "PocketSphinx": PocketSphinx,
    "Whisper tiny": partial(Whisper, "openai/whisper-tiny"),
    "Whisper base": partial(Whisper, "openai/whisper-base"),
    "wav2vec2 base": partial(Wav2Vec2, "facebook/wav2vec2-base-960h"),
}

if __name__ == "__main__":
    peer, task, *paths = sys.argv[1:]
    system = PEERS[peer](task)
    for path in paths:
        print(system(soundfile.read(path, dtype="float32")[0]))
