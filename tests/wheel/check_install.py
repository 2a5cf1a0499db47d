"""Try an installed asr-oracle on every audio format, and on each of its dependencies.

Run it with the Python that has the wheel. It needs only the base install, and the commands get an
empty PATH, so that no compiler or other program can help them.
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata, resources
from pathlib import Path

import av
import soundfile
import soxr

EXAMPLE = resources.files("asr_oracle") / "example.wav"
DIGITS = "0415592"
# name: sample rate, format and subtype
BY_LIBSNDFILE = {
    "pcm.wav": (8000, "WAV", "PCM_16"),
    "float.wav": (44100, "WAVEX", "FLOAT"),
    "ulaw.wav": (8000, "WAV", "ULAW"),
    "adpcm.wav": (8000, "WAV", "IMA_ADPCM"),
    "gsm.wav": (8000, "WAV", "GSM610"),
    "a.rf64": (16000, "RF64", "PCM_24"),
    "a.w64": (16000, "W64", "PCM_16"),
    "a.flac": (16000, "FLAC", "PCM_16"),
    "a.ogg": (16000, "OGG", "VORBIS"),
    "a.opus": (16000, "OGG", "OPUS"),
    "a.aiff": (16000, "AIFF", "PCM_16"),
    "a.caf": (16000, "CAF", "ALAC_16"),
    "a.au": (8000, "AU", "ULAW"),
    "a.sph": (20000, "NIST", "PCM_16"),
    "a.ulaw": (8000, "RAW", "ULAW"),
    "a.alaw": (8000, "RAW", "ALAW"),
    "a.gsm": (8000, "RAW", "GSM610"),
    "a.sln16": (16000, "RAW", "PCM_16"),
}
# name: sample rate, container and codec
BY_FFMPEG = {
    "a.mp3": (44100, "mp3", "libmp3lame"),
    "a.mp2": (32000, "mp2", "mp2"),
    "a.m4a": (44100, "ipod", "aac"),
    "alac.m4a": (16000, "ipod", "alac"),
    "a.aac": (16000, "adts", "aac"),
    "a.webm": (48000, "webm", "libopus"),
    "a.mka": (16000, "matroska", "flac"),
    "a.wma": (44100, "asf", "wmav2"),
    "a.wv": (16000, "wv", "wavpack"),
    "a.g722": (16000, "g722", "g722"),
}


def write_recordings(folder):
    samples, own_rate = soundfile.read(EXAMPLE, dtype="float32")
    folder.mkdir()
    for name, (rate, container, subtype) in BY_LIBSNDFILE.items():
        audio = soxr.resample(samples, own_rate, rate)
        soundfile.write(folder / name, audio, rate, subtype, format=container)
    for name, (rate, container, codec) in BY_FFMPEG.items():
        audio = soxr.resample(samples, own_rate, rate)
        with av.open(str(folder / name), "w", format=container) as file:
            stream = file.add_stream(codec, rate=rate, layout="mono", bit_rate=64000)
            frame = av.AudioFrame.from_ndarray(audio[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = rate, 0
            file.mux(stream.encode(frame))
            file.mux(stream.encode(None))


def run(*arguments):
    """Standard output. A warning, such as a library's of a deprecation, is a failure too."""
    program = Path(sysconfig.get_path("scripts"), "asr-oracle")
    result = subprocess.run(
        [program, *map(str, arguments)],
        env=os.environ | {"PATH": "", "PYTHONPATH": "", "PYTHONWARNINGS": "default"},
        capture_output=True,
        encoding="utf-8",
    )
    if result.returncode or "warning" in result.stderr.lower():
        sys.exit(f"asr-oracle {arguments[0]}: status {result.returncode}\n{result.stderr}")
    return result.stdout


def check(folder):
    write_recordings(folder / "audio")
    run("decode", folder / "audio", "--jobs", 2, "--format", "json", "--out", folder / "out")
    results = map(json.loads, (folder / "out").read_text(encoding="utf-8").splitlines())
    heard = {Path(each["audio"]).name: each["digits"] for each in results}
    wrong = {x: heard.get(x) for x in BY_LIBSNDFILE | BY_FFMPEG if heard.get(x) != DIGITS}
    if wrong:
        sys.exit(f"expected {DIGITS}, and got {wrong}")

    said = "zero four one five five nine two"
    phrases = "--phrase", said, "--phrase", "turn on the kitchen light"
    if (match := run("decode", EXAMPLE, *phrases, "--model", "default").strip()) != said:
        sys.exit(f"expected {said!r}, and got {match!r}")

    model, manifest = folder / "model.safetensors", folder / "list.csv"
    run("export", "default", "--to", "int8", "--out", model)
    run("export", "default", "--to", "c", "--out", folder / "c")
    manifest.write_text(f"path;text;speaker\naudio/a.flac;{DIGITS};Zoë\n", encoding="utf-16")
    run("eval", manifest, "--model", model, "--fail-under", 100, "--report", folder / "a.html")
    (folder / "words").write_text("a thirty six\n")
    (folder / "digits").write_text("a 36\n")
    scored = run("score", folder / "words", folder / "digits", "--numbers", "--format", "json")
    if json.loads(scored)["word_accuracy"] != 100:
        sys.exit(f"expected thirty six to equal 36, and got {scored}")
    names = ("av", "cffi", "click", "numpy", "safetensors", "soundfile", "soxr")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in names)
    print(f"Python {sys.version.split()[0]} decoded {len(heard)} formats, with {versions}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
