"""For students.py: a channel that shares no code and no codec with training's augmentation."""

import io
import zlib

import av
import numpy as np
from scipy import signal

from asr_oracle.audio import read_audio

RATE = 8000


def through_speakerphone(samples: np.ndarray, speaker: str) -> np.ndarray:
    """Each speaker has a room of their own. Then come a small microphone, and Opus at 6 kbit/s."""
    rng = np.random.default_rng(zlib.crc32(speaker.encode()))
    times = np.arange(RATE // 2) / RATE
    room = rng.normal(size=len(times)) * 1000 ** (-times / rng.uniform(0.3, 0.5))
    room[0] = np.linalg.norm(room) * 10 ** (rng.uniform(6, 12) / 20)
    band = signal.butter(4, (400, 3200), "band", fs=RATE, output="sos")
    heard = signal.sosfilt(band, signal.fftconvolve(samples, room)[: len(samples)])
    heard += rng.normal(0, heard.std() / 30, len(heard))
    heard = 0.5 * np.tanh(heard / np.abs(heard).max())
    with av.open(file := io.BytesIO(), "w", "ogg") as container:
        stream = container.add_stream("libopus", RATE, layout="mono", bit_rate=6000)
        frame = av.AudioFrame.from_ndarray(heard[None].astype(np.float32), "flt", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return read_audio(file.getvalue())
