"""Other recognizers. Each takes float samples at 16 kHz, on one thread, and returns its text.

A task is "dictation", "digits" (one or more digit words, and nothing else) or the text of a JSGF
grammar, which only PocketSphinx takes. As a program, for measuring a whole process:

    python benchmarks/peer_systems.py PEER TASK FILE...
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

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


class Pretrained:
    """As `eval --model NAME` runs it. The classes below hold it to digits, which eval does not."""

    def __init__(self, name: str) -> None:
        import torch

        from asr_oracle.pretrained.loading import load_pretrained

        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        self._recognizer: Any = load_pretrained(name, exact=True)
        self.model_bytes = self._recognizer.identity.size

    def __call__(self, samples: np.ndarray) -> str:
        from asr_oracle.pretrained.transcription import text_of

        return text_of(self._recognizer, samples)


class WhisperDigits(Pretrained):
    """Greedy English transcription, in which every token must be a digit word.

    Allowing numerals or punctuation as well did no better on dev clips. It must give a digit before
    it may stop. As it can repeat itself without end, it gets two digits and three more a second.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        tokenizer = self._recognizer.tokenizer
        self._prompt = tokenizer.convert_tokens_to_ids(
            ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
        )
        texts = tokenizer.batch_decode([[token] for token in range(tokenizer.eos_token_id)])
        spelled = enumerate(text.strip().lower() for text in texts)
        self._words = {token: word for token, word in spelled if word in WORDS}
        self._end = tokenizer.eos_token_id

    def __call__(self, samples: np.ndarray) -> str:
        import torch

        features = self._recognizer.extractor(samples, sampling_rate=RATE, return_tensors="pt")
        encoded = self._recognizer.model.get_encoder()(features.input_features)
        most = 2 + int(3 * len(samples) / RATE)
        tokens, past, words = self._prompt, None, []
        for _ in range(most):
            output = self._recognizer.model(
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


class Wav2Vec2Digits(Pretrained):
    """The best CTC path that spells one or more digit words."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        tokenizer = self._recognizer.tokenizer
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
        logits = self._recognizer.log_probs([samples])[0].numpy()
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


def _pretrained(for_digits: type[Pretrained], name: str, task: str) -> System:
    return Pretrained(name) if task == DICTATION else for_digits(name)


PEERS: dict[str, Callable[[str], System]] = {
    "PocketSphinx": PocketSphinx,
    "Whisper tiny": partial(_pretrained, WhisperDigits, "openai/whisper-tiny"),
    "Whisper base": partial(_pretrained, WhisperDigits, "openai/whisper-base"),
    "wav2vec2 base": partial(_pretrained, Wav2Vec2Digits, "facebook/wav2vec2-base-960h"),
}

if __name__ == "__main__":
    peer, task, *paths = sys.argv[1:]
    system = PEERS[peer](task)
    for path in paths:
        print(system(soundfile.read(path, dtype="float32")[0]))
