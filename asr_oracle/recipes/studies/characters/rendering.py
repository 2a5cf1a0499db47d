"""Rendering letters and digits as 8 by 8 grey images, and adding the paper's noise."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from asr_oracle.training.fit.images import warp

CLASSES = string.digits + string.ascii_uppercase + string.ascii_lowercase
SIDE = 8
PIXELS = SIDE * SIDE

_GLYPH_SIDE = 32  # of the stored drawing, of which a capital H takes up five eighths
_OVERSAMPLING = 4
_CAPITAL_SHARE = 0.625
_CHUNK = 2000

# How a printed and scanned character differs from its drawing. Each is drawn uniformly.
_ZOOM = (1.0, 1.3)
_WIDENING = (0.85, 1.15)
_TURN_RADIANS = 0.12
_SLANT = 0.15
_SHIFT_PIXELS = 0.5
_INK_GAMMA = (0.6, 1.4)  # below 1 the strokes spread, and above 1 they thin


@dataclass(frozen=True, eq=False)
class Characters:
    pixels: np.ndarray  # (characters, 64) uint8: 0 is paper and 255 is ink
    labels: np.ndarray  # (characters,): places in CLASSES

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | np.ndarray) -> "Characters":
        return Characters(self.pixels[rows], self.labels[rows])


def join(parts: Sequence[Characters]) -> Characters:
    return Characters(
        np.concatenate([part.pixels for part in parts]),
        np.concatenate([part.labels for part in parts]),
    )


def render(fonts: Sequence[Path], count: int, seed: int) -> Characters:
    """Independent draws of a class, a font, and a way of printing it."""
    random = np.random.default_rng(seed)
    glyphs = np.stack([_draw_glyphs(font) for font in fonts])
    labels = random.integers(len(CLASSES), size=count)
    faces = random.integers(len(fonts), size=count)
    pixels = [
        _scan(glyphs[faces[at : at + _CHUNK], labels[at : at + _CHUNK]], random)
        for at in range(0, count, _CHUNK)
    ]
    return Characters(np.concatenate(pixels), labels)


def add_noise(characters: Characters, sigma: float, seed: int | Sequence[int]) -> Characters:
    """The paper's noise: the cube of a Gaussian number is added to each pixel.

    `sigma` is that number's standard deviation, where ink is 1. Sums stay within the grey scale.
    """
    noise = np.random.default_rng(seed).standard_normal(characters.pixels.shape, np.float32)
    noise *= noise * noise * (255 * sigma**3)
    noise += characters.pixels
    return Characters(noise.clip(0, 255).round().astype(np.uint8), characters.labels)


def _draw_glyphs(path: Path) -> np.ndarray:
    """(classes, side, side), centred and all at one size, so that "c" is smaller than "C"."""
    side = _GLYPH_SIDE * _OVERSAMPLING
    font = ImageFont.truetype(path, side, layout_engine=ImageFont.Layout.BASIC)
    _, top, _, bottom = font.getbbox("H")
    font = font.font_variant(size=round(side * _CAPITAL_SHARE * side / (bottom - top)))
    glyphs = []
    for character in CLASSES:
        left, top, right, bottom = font.getbbox(character)
        image = Image.new("L", (side, side))
        corner = ((side - left - right) // 2, (side - top - bottom) // 2)
        ImageDraw.Draw(image).text(corner, character, fill=255, font=font)
        glyphs.append(np.asarray(image.reduce(_OVERSAMPLING)))
    return np.stack(glyphs)


def _scan(glyphs: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(n, side, side) drawings -> (n, 64) pixels, each moved and inked in its own way."""
    count = len(glyphs)
    height = random.uniform(*_ZOOM, count)
    width = height * random.uniform(*_WIDENING, count)
    turn = random.uniform(-_TURN_RADIANS, _TURN_RADIANS, count)
    slant = random.uniform(-_SLANT, _SLANT, count)
    across, down = random.uniform(-_SHIFT_PIXELS, _SHIFT_PIXELS, (2, count)) * 2 / SIDE
    cos, sin = np.cos(turn), np.sin(turn)
    rows = [[cos / width, (slant - sin) / width, across], [sin / height, cos / height, down]]
    transforms = np.moveaxis(np.array(rows, np.float32), 2, 0)
    ink = warp(glyphs / np.float32(255), transforms, SIDE).reshape(count, PIXELS)
    ink **= random.uniform(*_INK_GAMMA, (count, 1)).astype(np.float32)
    # A scanner sets its own contrast, so the darkest pixel is always full ink.
    return (255 * ink / ink.max(axis=1, keepdims=True)).round().astype(np.uint8)
