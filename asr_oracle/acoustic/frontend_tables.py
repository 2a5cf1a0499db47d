"""Print decoders/frontend_tables.h. Constant tables cost a microcontroller no RAM, and they round
alike with every C library."""

import textwrap

import numpy as np

from asr_oracle._native import lib

# Above the first two bins, which are all that a DC offset reaches through a Hann window.
LOW_HZ = 100
HIGH_HZ = 3800


def _table(comment: str, declaration: str, values: np.ndarray) -> str:
    if values.dtype.kind == "f":
        items = [f"{value!s}f" for value in (values.round(12) + 0).astype(np.float32)]
    else:
        items = [str(value) for value in values]
    body = textwrap.indent(textwrap.fill(", ".join(items), 95), "    ")
    return f"/* {comment} */\nstatic const {declaration}[{len(values)}] = {{\n{body}\n}};\n"


def band_edges_hz() -> np.ndarray:
    return np.geomspace(700 + LOW_HZ, 700 + HIGH_HZ, lib.ASR_BANDS + 2) - 700


def cosine_transform() -> np.ndarray:
    """(bands, cepstra)"""
    band, order = np.ogrid[: lib.ASR_BANDS, : lib.ASR_CEPSTRA]
    dct = np.cos(np.pi * order * (band + 0.5) / lib.ASR_BANDS)
    return dct * np.sqrt(np.where(order, 2, 1) / lib.ASR_BANDS)


def half_band_taps() -> np.ndarray:
    """The taps before the middle that are not 0. The window trades the sharpness of the edge at
    4 kHz for 70 dB against aliases, so that a loud "s" stays out of the bands below."""
    places = np.arange(lib.ASR_DECIMATOR_SPAN) - lib.ASR_DECIMATOR_SPAN // 2
    taps = (np.sinc(places / 2) * np.kaiser(len(places), 7))[: len(places) // 2 : 2]
    return taps / (4 * taps.sum())


def frontend_tables() -> str:
    cosines = np.cos(2 * np.pi * np.arange(lib.ASR_FRAME) / lib.ASR_FRAME)
    bins = np.arange(lib.ASR_BINS) * lib.ASR_SAMPLE_RATE / lib.ASR_FRAME
    edges, dct = band_edges_hz(), cosine_transform()
    rising = np.interp(bins, edges, np.arange(len(edges))) % 1
    tables = [
        _table("One turn.", "float COSINES", cosines),
        _table("Hann, periodic.", "float WINDOW", 0.5 - 0.5 * cosines),
        _table(
            f"The first bin past each band edge. The edges are even in mels, {LOW_HZ} to "
            f"{HIGH_HZ} Hz.",
            "unsigned char EDGE_BINS",
            np.searchsorted(bins, edges),
        ),
        _table("A bin's share in the band that rises over it.", "float RISING", rising),
        _table("The orthonormal DCT-II, band by band.", "float DCT", dct.ravel()),
        _table("One side of the decimator's filter.", "float HALF_BAND", half_band_taps()),
    ]
    return "\n".join(["/* Written by frontend_tables.py. */\n", *tables])


if __name__ == "__main__":
    print(frontend_tables(), end="")
