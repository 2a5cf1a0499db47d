"""A config on its way through the pipeline: what each stage leaves for those after it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asr_oracle.corpus.json_lines import is_model_labelled
from asr_oracle.features import HOP_MS
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.training.config import Config
from asr_oracle.training.read.clips import Clip, frames_in
from asr_oracle.training.read.transcribed import Problems
from asr_oracle.training.steps import Steps

if TYPE_CHECKING:
    from asr_oracle.training.fit.frames import TrainingSet
    from asr_oracle.training.label.experts import Expert
    from asr_oracle.training.label.store import LabelStore


@dataclass
class Job:
    config: Config
    steps: Steps
    folder: Path  # for its label store and its checkpoint
    problems: Problems = field(default_factory=Problems)

    # oracle
    experts: "list[Expert]" = field(default_factory=list)  # `config.oracle`'s come first
    store: "LabelStore | None" = None
    lexicon: Lexicon = field(init=False)  # it spells every transcript
    # read and align
    clips: list[Clip] = field(default_factory=list)  # transcribed
    other: list[Clip] = field(default_factory=list)
    stand_ins: list[Clip] = field(default_factory=list)  # for other speech, where none is given
    noise: list[Clip] = field(default_factory=list)
    dev: list[Clip] = field(default_factory=list)
    test: list[Clip] = field(default_factory=list)
    other_dev: list[Clip] = field(default_factory=list)
    # label and augment
    validation: list[Clip] = field(default_factory=list)  # dev, its strings and held-out targets
    data: "TrainingSet | None" = None
    frames: int = 0  # of speech, without copies
    # fit, and after
    model: Model = field(init=False)  # blank until it is fitted
    classifier: Any = None  # an oracle that is no one network; `model` is then its decoder alone
    inherits_tuning: bool = False  # the decoder keeps the settings of `init`, or of the oracle
    history: list[dict[str, float]] = field(default_factory=list)
    facts: dict[str, float] = field(default_factory=dict)
    hypotheses: list[str] = field(default_factory=list)  # for each test clip
    weak_words: list[str] = field(default_factory=list)
    comparison: list[str] = field(default_factory=list)  # sentences

    @property
    def is_model_labelled(self) -> bool:
        """Whether a pretrained recognizer wrote the training speech's transcripts."""
        sources = (each for own in self.config.train.values() for each in own)
        return any(isinstance(each, Path) and is_model_labelled(each) for each in sources)

    @property
    def has_true_dev(self) -> bool:
        """Without that, all that is measured is agreement with an oracle."""
        if sources := [each for each in self.config.dev if isinstance(each, Path)]:
            return not any(map(is_model_labelled, sources))
        return bool(self.dev) and not self.is_model_labelled

    @property
    def step(self) -> int:
        """The frames to a label."""
        config, network = self.config, self.config.network
        own = 2 if network.encoder else network.step or (1 if network.hidden else 2)
        return config.init.network.step if config.init else own

    @property
    def encoder(self) -> str:
        """The pretrained one whose features the clips need, if any."""
        return self.config.network.encoder or self.config.alignment.encoder

    @property
    def speech(self) -> str:
        """How much is transcribed, in words."""
        own, other = (frames_in(each) * HOP_MS / 60_000 for each in (self.clips, self.other))
        size = f"{len(self.clips):,} clips, {own:.1f} minutes"
        return f"{size}, and {other:.0f} of other speech" if other else size
