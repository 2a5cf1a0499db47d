"""All that decides a model. Commands and recipes build a `Config`, and the pipeline runs it.

Where a setting is None, the stage that reads it chooses one that suits the data.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError
from pydantic_core.core_schema import is_instance_schema

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Activation, OutputKind

_AS_IS = GetPydanticSchema(lambda kind, _: is_instance_schema(kind))  # not looked into
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Nodes = Annotated[int, Field(ge=1, le=8192)]
Dropout = Annotated[float, Field(ge=0, le=0.9)]
Device = Literal["cpu", "cuda"]
Optimizer = Literal["muon", "adamw", "sgd"]
Kind = Literal["network", "ensemble", "mixture", "forest", "encoder"]
# Manifests, folders, recordings and utterances.
Audio = Sequence[Annotated[Utterance, _AS_IS] | Path]
Cued = Callable[[Sequence[str]], list[bool]]  # which of a transcript's words are numbers

OWN, OTHER, NOISE = "", "other", "noise"  # the sources of a command's audio


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True
    )

    def but(self, **changes: Any) -> Self:
        """A checked copy. A dict for one of its tables changes only the keys that it has."""
        for name, change in changes.items():
            if isinstance(table := getattr(self, name), Settings) and isinstance(change, dict):
                changes[name] = table.but(**change)
        return type(self)(**dict(self) | changes)


def explained(error: ValidationError, key: str = "") -> str:
    """What is wrong with one setting, as in "epochs must be a valid integer, not 'x'"."""
    faults = error.errors()
    wanted = (re.sub(r"^\w+ should be |^Value error, |, unable to.*", "", x["msg"]) for x in faults)
    name, given = key or faults[0]["loc"][0], faults[0]["input"]
    return f"{name} must be {' or '.join(dict.fromkeys(wanted))}, not {given!r}"


class Architecture(Settings):
    kind: Kind = "network"
    encoder: str = ""  # of that kind: a Whisper model, on which a head is trained
    step: Literal[1, 2] | None = None  # frames
    output: OutputKind | None = None
    # The paper's MLP, if there are hidden layers.
    hidden: Annotated[tuple[Nodes, ...], Field(max_length=16)] = ()
    offsets: tuple[int, ...] = (-6, -3, 0, 3, 6)
    activation: Activation = "relu"
    dropout: Dropout = 0
    # Otherwise residual blocks: the arguments of `residual_blocks`. An `init` grows to them.
    blocks: dict[str, Any] = {}


class Transcription(Settings):
    """A pretrained recognizer's transcripts of a pool, which become the training speech."""

    recognizer: str = ""  # its name on Hugging Face, or its folder
    pool: Audio = ()
    language: str = "en"
    phrases: Any = None  # a GrammarSource to choose among; without one, it writes English freely
    manifest: Path | None = None  # that it writes


class Alignment(Settings):
    speech: Audio = ()  # that the aligner learns from, if not the training speech
    start: Annotated[Model, _AS_IS] | None = None  # an aligner, in place of `init` or a flat start
    rounds: Count = 5
    hours: Positive = 1.1  # for the flat start; the rest is only aligned
    encoder: str = ""  # a head on it realigns: it knows accents and noise far better
    units: Count | None = None  # the most tied states, where words share their phones
    weights: dict[str, float] = {}  # of each source's frames in the trees, if not 1
    checks_transcripts: bool = True


class Targets(Settings):
    path_share: Share | None = None  # of a target vector, for the path that the oracle decodes
    transcript_share: Share = 0.8  # the same for its forced alignment of a transcript
    worst_alignment: Amount | None = None  # nats a step; a clip with a higher score is left out
    top: Whole = 0  # units that are stored of each vector; 0 for all
    priors: Literal["oracle", "pool"] | None = None


class Surroundings(Settings):
    """Up to `lowest_snr_db`, these are the shares of scenes that get each."""

    child: Share = 0.1  # a much shorter vocal tract
    room: Share = 0.25
    noise: Share = 0.55
    other_voice: Share = 0.05
    telephone: Share = 0.35  # clipping and codecs: the feature cache's second take
    packet_loss: Share = 0.1
    lowest_snr_db: Annotated[float, Field(ge=-20, le=30)] = 3.0
    accent: Amount = 0.7  # how far single formants stray, and the pace within a scene


class Mix(Settings):
    """Each source's share of the time, for each kind of scene."""

    whole: dict[str, Amount] = {}  # its clips, or parts of the long ones
    around: dict[str, Amount] = {}  # a cued word with its neighbours
    alone: dict[str, Amount] = {}  # a word cut out of a sentence
    joined: dict[str, Amount] = {}  # one speaker's words, in a string
    beside: dict[str, Amount] = {}  # its words around one of those
    unnamed: Amount = 0  # as `whole`, for each hour of a source that is not named there
    joinable: tuple[str, ...] | None = None  # the words of strings, if not all


NO_SPEECH = {NOISE: 0.3, "music": 0.1, "clatter": 0.1, "tones": 0.1}  # the commands' shares


class Augmentation(Settings):
    copies: Amount | None = None  # how often an epoch plays the speech; 0 for it as it is
    epoch_frames: Count = 500_000  # that the default number of copies and of epochs aim at
    mix: Mix = Mix(
        whole={OWN: 5, OTHER: 5, **NO_SPEECH},
        alone={OTHER: 1},
        joined={OWN: 3},
        beside={OTHER: 1},
    )
    surroundings: Surroundings = Surroundings()
    oracle_hears: Literal["original", "copy"] = "original"
    sounds: Count = 8  # of each kind that is synthesized
    crowds: Whole = 0
    row_frames: Count = 384  # that share their pace, voice, room, noise and line
    buffer_frames: Count = 500_000  # of a label store, in memory at once


class Fit(Settings):
    epochs: Count | None = None
    sequence_epochs: Whole | None = None  # the last so many of them
    hours: Positive | None = None  # of scenes in all epochs, in place of copies
    least_epoch_frames: Count = 1  # an epoch passes over fewer several times
    optimizer: Optimizer | None = None
    learning_rate: Positive | None = None
    weight_decay: Amount | None = None
    batch: Count | None = None  # steps
    warmup_batches: Whole = 20
    temperature: Positive = 1.0
    top_class_only: bool = False
    share_learnt: Share = 1  # of the way from the weights of `init` to the trained ones
    keeps_epochs: bool = False  # each one's model, in the step's folder


class Tuning(Settings):
    holds_out: bool = True  # a part of the training speech, where there is no dev
    strings: Literal["joined", "doubled", "none"] = "joined"  # made of dev, and added to it
    custom: Callable[[Model], Model] | None = None  # in place of tuning on dev
    custom_inputs: Any = None  # all that decides its result


class Config(Settings):
    name: str = "training"  # of its step in a run, and of its progress bar
    seed: Annotated[int, Field(ge=0, le=2**33)] = 0
    device: Device = "cpu"

    train: dict[str, Audio] = {}  # transcribed, by source
    pool: dict[str, Audio] = {}  # for the oracle; its transcripts are never read
    other: Audio = ()  # speech with none of the words
    rehearses: bool = False  # with no other speech, synthetic speech stands for it
    noise: Audio = ()
    dev: Audio = ()
    test: Sequence[Annotated[Utterance, _AS_IS]] = ()

    # An oracle is whatever `as_oracle` takes. It, or `init`, may be a Config, which is built first.
    oracle: Any = None
    experts: tuple[tuple[Any, Audio], ...] = ()
    labels: Path | None = None  # a store: written if there is an oracle, and otherwise read
    init: Any = None  # a Model
    init_name: str = "its start"
    compares: bool = False  # the result with `init`, or with default
    lexicon: Annotated[Lexicon, _AS_IS] | Path | None = None
    vocabulary: Annotated[Lexicon, _AS_IS] | None = None  # the model's words, if not the lexicon's
    cued: Cued | None = None  # gives the network a cue

    transcription: Transcription = Transcription()
    network: Architecture = Architecture()
    alignment: Alignment = Alignment()
    targets: Targets = Targets()
    augmentation: Augmentation = Augmentation()
    fit: Fit = Fit()
    tuning: Tuning = Tuning()
    int8: bool = False
    grammar: Any = None  # a GrammarSource, that the model carries within 64 KB
    sensitivity: float | None = None
