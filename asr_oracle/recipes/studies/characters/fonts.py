"""The open fonts that the characters are drawn from. All come with installed packages."""

from importlib import metadata
from pathlib import Path

from asr_oracle.errors import AsrOracleError

_STYLES = ("", "-Bold", "-Oblique", "-BoldOblique")

# Package -> patterns of its files. matplotlib's are named one by one, because its version is not
# pinned and most of its fonts hold mathematical symbols.
FONT_FILES = {
    "font-amatic-sc": ("*.ttf",),
    "font-caladea": ("*.ttf",),
    "font-fredoka-one": ("*.ttf",),
    "font-hanken-grotesk": ("*.otf",),
    "font-intuitive": ("*.ttf",),
    "font-manrope": ("*Bold.ttf", "*Light.ttf", "*Medium.ttf", "*Regular.ttf"),
    "font-source-sans-pro": ("*.ttf",),
    "font-source-serif-pro": ("*.ttf",),
    "ttf-opensans": ("*.ttf",),
    "matplotlib": (
        *(f"DejaVuSans{style}.ttf" for style in _STYLES),
        *(f"DejaVuSansMono{style}.ttf" for style in _STYLES),
        *(f"DejaVuSerif{style.replace('Oblique', 'Italic')}.ttf" for style in _STYLES),
        *(f"STIXGeneral{style}.ttf" for style in ("", "Bol", "Italic", "BolIta")),
        *(f"cm{face}10.ttf" for face in ("r", "b", "ss", "tt")),
    ),
}


def font_files() -> list[Path]:
    """Every font, in the same order on every machine."""
    fonts: list[Path] = []
    for package, patterns in FONT_FILES.items():
        try:
            files = metadata.files(package) or []
        except metadata.PackageNotFoundError:
            files = []
        for pattern in patterns:
            found = [Path(file.locate()) for file in files if file.match(pattern)]
            if not found:
                raise AsrOracleError(
                    f"the fonts {pattern} of the package {package} are missing; "
                    "install them with: pip install '.[ocr]'"
                )
            fonts += sorted(found, key=lambda font: font.name)
    return fonts
