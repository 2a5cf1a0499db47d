"""What a telephone call does to samples, and cannot be done to their spectra."""

import io
import math

import numpy as np
import soundfile
from scipy import fft

from asr_oracle.features import SAMPLE_RATE


def through_telephone(samples: np.ndarray, rate: int = SAMPLE_RATE) -> np.ndarray:
    """300 to 3,400 Hz, and 8-bit mu-law."""
    size = fft.next_fast_len(len(samples) + rate // 50, real=True)
    passband = np.interp(fft.rfftfreq(size, 1 / rate), [180, 300, 3400, 3700], [0.01, 1, 1, 0.01])
    line = fft.irfft(fft.rfft(samples, size) * passband.astype(np.float32), size)[: len(samples)]
    peak = max(float(np.abs(line).max()), 1e-9)
    per_code = math.log(256) / 127
    codes = np.rint(np.log1p(np.abs(line) * (255 / peak)) / per_code)
    return np.copysign(np.expm1(codes * per_code) * (peak / 255), line)


def through_gsm(samples: np.ndarray) -> np.ndarray:
    """GSM 06.10 at 13 kbit/s, with the peak at half of full scale."""
    file = io.BytesIO()
    scaled = samples * (0.5 / (np.abs(samples).max() + 1e-9))
    soundfile.write(file, scaled, SAMPLE_RATE, "GSM610", format="WAV")
    file.seek(0)
    return soundfile.read(file, len(samples), dtype="float32")[0]


def clipped(samples: np.ndarray, decibels: float) -> np.ndarray:
    limit = float(np.abs(samples).max()) * 10 ** (-decibels / 20)
    return samples.clip(-limit, limit)


def over_a_bad_line(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Clipped, through mu-law, through a mobile's codec too, or all of those."""
    kind = random.random()
    if kind < 0.35:
        samples = clipped(samples, random.uniform(3, 22))
    if kind > 0.25:
        samples = through_telephone(samples).astype(np.float32)
    return through_gsm(samples) if 0.3 < kind < 0.7 else samples
