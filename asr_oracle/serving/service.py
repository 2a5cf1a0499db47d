"""What every call of a server starts with."""

from typing import Any

from asr_oracle.decoding.choices import read_choices
from asr_oracle.grammar.loading import source_for
from asr_oracle.recognizer import load_model
from asr_oracle.serving.config import Config, Question


class Service:
    """`question` has the keywords of `Recognizer.prepare`, and `settings` the rest of a Config."""

    def __init__(self, model: str, question: dict[str, Any], **settings: Any) -> None:
        self.recognizer = load_model(model)
        # Files are read now, so that nothing a client sends leads to one.
        question = dict(question)
        if "choices" in question:
            question["choices"] = tuple(read_choices(question["choices"]))
        if "lexicon" in question:
            lexicon = question.pop("lexicon")
            question["grammar"] = source_for(self.recognizer.model, None, None, lexicon)
        self.config = Config(Question(**question), **settings)
        self.prepared = self.config.question.prepared_by(self.recognizer)
