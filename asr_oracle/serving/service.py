"""What every call of a server starts with."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from asr_oracle.decoding.choices import read_choices
from asr_oracle.decoding.request import Prepared
from asr_oracle.grammar.loading import source_for
from asr_oracle.recognizer import Recognizer, load_model
from asr_oracle.serving.config import Config, Question
from asr_oracle.stream import Stream


@dataclass(frozen=True)
class Setup:
    """A call's model and config, and the graph that was compiled for them."""

    recognizer: Recognizer
    config: Config
    prepared: Prepared

    def start(self) -> Stream:
        return self.recognizer.stream(
            self.config.sample_rate,
            prepared=self.prepared,
            keep=False,
            raw_codec=self.config.raw_codec,
            no_input_timeout=self.config.no_input_timeout,
        )


class Service:
    """`question` has the keywords of `Recognizer.prepare`, and `settings` the rest of a Config."""

    def __init__(
        self, model: str, model_for_grammars: str, question: dict[str, Any], **settings: Any
    ) -> None:
        self._model, self._model_for_grammars = model, model_for_grammars
        self._load = cache(load_model)
        # Files are read now, so that nothing a client sends leads to one.
        question = dict(question)
        if "choices" in question:
            question["choices"] = tuple(read_choices(question["choices"]))
        if "lexicon" in question:
            lexicon = question.pop("lexicon")
            question["grammar"] = source_for(self._load(model).model, None, None, lexicon)
        config = Config(Question(**question), **settings)
        recognizer = self.recognizer_for(config)
        self.setup = Setup(recognizer, config, config.question.prepared_by(recognizer))
        self.setup.start()  # a wrong option fails now, not at the first call

    def recognizer_for(self, config: Config) -> Recognizer:
        return self._load(self._model_for_grammars if config.question.grammar else self._model)
