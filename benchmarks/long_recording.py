"""Time and memory on one long file: the bundled example and a pause, again and again.

python benchmarks/long_recording.py [HOURS...] [--m4a] [OPTIONS OF DECODE]

Ten hours of WAV take 576 MB of temporary space. --m4a needs the program ffmpeg.
"""

import argparse
import json
import subprocess
import tempfile
import wave
from pathlib import Path

from measured_process import ASR_ORACLE, measure

EXAMPLE = Path(__file__).parents[1] / "asr_oracle" / "example.wav"
EXAMPLE_DIGITS = "0415592"
PAUSE_SECONDS = 1


def write_wav(path: Path, hours: float) -> int:
    """Returns how many times the number is said, which is at least once."""
    with wave.open(str(EXAMPLE)) as example, wave.open(str(path), "wb") as out:
        out.setparams(example.getparams())
        bytes_a_second = example.getframerate() * example.getsampwidth()
        piece = example.readframes(example.getnframes()) + bytes(PAUSE_SECONDS * bytes_a_second)
        times = max(round(hours * 3600 * bytes_a_second / len(piece)), 1)
        for _ in range(times):
            out.writeframesraw(piece)
    return times


def write_m4a(path: Path, hours: float) -> int:
    """AAC at 44.1 kHz, as a phone records it. One piece is encoded, and its packets repeated."""
    wav, piece = path.with_name("piece.wav"), path.with_name("piece.m4a")
    write_wav(wav, 0)
    with wave.open(str(wav)) as one:
        times = round(hours * 3600 * one.getframerate() / one.getnframes())
    ffmpeg = ["ffmpeg", "-nostdin", "-loglevel", "error"]
    subprocess.run([*ffmpeg, "-i", wav, "-ar", "44100", "-b:a", "48k", piece], check=True)
    loop = ["-stream_loop", str(times - 1), "-i", piece, "-codec", "copy", path]
    subprocess.run([*ffmpeg, *loop], check=True)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hours", nargs="*", type=float, default=[1, 10])
    parser.add_argument("--m4a", action="store_true")
    arguments, options = parser.parse_known_args()
    name, write = ("long.m4a", write_m4a) if arguments.m4a else ("long.wav", write_wav)
    print("| hours | numbers right | seconds | CPU seconds | peak MB |\n" + "|---" * 5 + "|")
    for hours in arguments.hours:
        with tempfile.TemporaryDirectory() as folder:
            audio, out = Path(folder, name), Path(folder, "out.json")
            said = write(audio, hours)
            decode = ["decode", audio, *options, "--format", "json", "--out", out]
            cost = measure([*ASR_ORACLE, *decode])
            heard = [each["digits"] for each in json.loads(out.read_text())["numbers"]]
        print(
            f"| {hours:g} | {heard.count(EXAMPLE_DIGITS):,} of {said:,} | {cost.seconds:.1f} "
            f"| {cost.cpu_seconds:.1f} | {cost.megabytes:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
