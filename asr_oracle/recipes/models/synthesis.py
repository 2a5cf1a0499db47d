"""Synthetic speech from Piper, Flite and espeak-ng."""

import io
import json
import shutil
import subprocess
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import soundfile

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.atomic import write_atomically

# A voice's name, its samples and their rate.
Speech = tuple[str, np.ndarray, int]

PIPER_VOICES = {  # with their shares: cori is ten times as slow as the others
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium": 0.48,
    "en/en_US/john/medium/en_US-john-medium": 0.48,
    "en/en_GB/cori/high/en_GB-cori-high": 0.04,
}
_PROGRAMS = {"flite": "flite", "espeak": "espeak-ng"}
_PIPER_FILES = (".onnx", ".onnx.json")
FLITE_VOICES = {"awb": 130, "kal16": 100, "rms": 100, "slt": 175}  # with their pitch in Hz
ESPEAK_ACCENTS = ("en-us", "en-us", "en-us-nyc", "en-gb", "en-gb-x-rp", "en-gb-scotland", "en-029")
ESPEAK_VARIANTS = (
    *(f"m{number}" for number in range(1, 8)),
    *(f"f{number}" for number in range(1, 6)),
    *("klatt", "klatt2", "klatt3", "klatt4", "Annie", "linda", "steph", "david", "max", "paul"),
)


def _run(*command: str) -> tuple[np.ndarray, int]:
    wav = subprocess.run(command, capture_output=True, check=True).stdout
    return soundfile.read(io.BytesIO(wav), dtype="float32")


def _espeak(text: str, random: Random) -> Speech:
    voice = f"{random.choice(ESPEAK_ACCENTS)}+{random.choice(ESPEAK_VARIANTS)}"
    speed, pitch = str(random.randint(120, 210)), str(random.randint(20, 90))
    return voice, *_run("espeak-ng", "--stdout", "-v", voice, "-s", speed, "-p", pitch, text)


def _flite(text: str, random: Random) -> Speech:
    voice = random.choice(list(FLITE_VOICES))
    stretch = f"duration_stretch={random.uniform(0.8, 1.35)}"
    pitch = f"int_f0_target_mean={FLITE_VOICES[voice] * random.uniform(0.8, 1.6)}"
    options = ("-voice", voice, "--setf", stretch, "--setf", pitch)
    return voice, *_run("flite", *options, "-t", text, "-o", "/dev/stdout")


@cache
def _piper_voice(name: str) -> Any:
    import onnxruntime
    import piper
    from huggingface_hub import hf_hub_download

    model, config = (hf_hub_download("rhasspy/piper-voices", name + end) for end in _PIPER_FILES)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_seed(0)
    return piper.PiperVoice(
        session=onnxruntime.InferenceSession(model, options),
        config=piper.PiperConfig.from_dict(json.loads(Path(config).read_bytes())),
    )


def _piper(text: str, random: Random) -> Speech:
    import piper

    (name,) = random.choices(list(PIPER_VOICES), list(PIPER_VOICES.values()))
    manner = piper.SynthesisConfig(
        length_scale=random.uniform(0.9, 1.45),
        noise_scale=random.uniform(0.5, 0.9),
        noise_w_scale=random.uniform(0.6, 1.0),
    )
    chunks = list(_piper_voice(name).synthesize(text, manner))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    return name.split("/")[2], samples, chunks[0].sample_rate


ENGINES: dict[str, Callable[[str, Random], Speech]] = {
    "piper": _piper,
    "flite": _flite,
    "espeak": _espeak,
}


def check_engine(engine: str) -> None:
    if engine == "piper":
        import_module("piper")
    elif not shutil.which(program := _PROGRAMS[engine]):
        raise AsrOracleError(
            f"{program} is not installed, and the synthetic speech needs it; install it"
        )


def synthesize(engine: str, texts: Iterable[str], manifest: Path, seed: int) -> None:
    """Says each text in a random voice, into a folder beside `manifest` that has its name."""
    random, folder, rows = Random(f"{engine} {seed}"), manifest.with_suffix(""), []
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(texts):
        voice, samples, rate = ENGINES[engine](text, random)
        soundfile.write(folder / f"{number}.flac", samples.clip(-1, 1), rate)
        audio = f"{folder.name}/{number}.flac"
        rows.append({"audio_filepath": audio, "text": text, "speaker": f"{engine}-{voice}"})
    write_atomically(manifest, "".join(json.dumps(row) + "\n" for row in rows))
