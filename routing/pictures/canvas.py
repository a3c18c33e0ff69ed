"""What all pictures share: colours, fonts, safe text, and the way to bytes."""

import io
import logging
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

INK = "#22262b"
MUTED = "#5d6670"
RULE = "#c4cad1"
WASH = "#e9edf2"
# Each reaches a contrast of 4.5 on white, so it can colour text. Neighbours differ most.
PALETTE = (
    "#1f66b0",
    "#b85400",
    "#1d7d4d",
    "#b5306f",
    "#6d4fc2",
    "#856b00",
    "#007a85",
    "#c0322b",
    "#55751a",
    "#9040a0",
)
FONT_SIZE = 9
POINTS_PER_INCH = 72
PNG_DPI = 160
# Matplotlib ships this font, so it is always there.
BASE_FONT = "DejaVu Sans"
_FONT_LOG = logging.getLogger(font_manager.__name__)


@dataclass(frozen=True)
class Picture:
    """`missing_glyphs` says that no installed font could draw some character of a PNG."""

    content: bytes
    missing_glyphs: bool


class Canvas:
    """A figure that is laid out in inches from its top left corner."""

    def __init__(self, missing_glyphs: bool) -> None:
        self.figure = Figure()
        self._missing_glyphs = missing_glyphs

    def resize(self, width: float, height: float) -> None:
        self.figure.set_size_inches(width, height)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        across, down = self.figure.get_size_inches()
        return self.figure.add_axes(
            (left / across, 1 - (top + height) / down, width / across, height / down)
        )

    def text(
        self, left: float, top: float, text: str, size: float = FONT_SIZE, colour: str = INK
    ) -> None:
        """Sizes above the usual one are headings, and bold."""
        across, down = self.figure.get_size_inches()
        weight = "bold" if size > FONT_SIZE else "normal"
        self.figure.text(left / across, 1 - top / down, text, size=size, c=colour, weight=weight)

    def picture(self, kind: str) -> Picture:
        """`kind` is "svg" or "png". The same drawing always gives the same bytes."""
        stream = io.BytesIO()
        metadata = {"Date": None} if kind == "svg" else None
        self.figure.savefig(stream, format=kind, dpi=PNG_DPI, metadata=metadata)
        return Picture(stream.getvalue(), self._missing_glyphs and kind == "png")


@contextmanager
def canvas(texts: Iterable[str] = ()) -> Iterator[Canvas]:
    """Draw with fonts that cover `texts`, whatever the user's own matplotlib settings."""
    families, missing = _fonts_for("".join(map(printable, texts)))
    settings = {
        "font.family": [*families, "sans-serif"],
        "font.size": FONT_SIZE,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "topictree",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": RULE,
        "axes.labelcolor": MUTED,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "text.color": INK,
        "legend.frameon": False,
    }
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _FONT_LOG.addFilter(_no_missing_weight)
        try:
            yield Canvas(missing)
        finally:
            _FONT_LOG.removeFilter(_no_missing_weight)


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def printable(text: str) -> str:
    """One line, with nothing that XML forbids."""
    kept = (" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)
    return " ".join("".join(kept).split())


def text_width(text: str, weight: str = "normal") -> float:
    """In inches."""
    font = font_manager.FontProperties(weight=weight)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / POINTS_PER_INCH


def fitted(text: str, width: float, weight: str = "normal") -> str:
    """`text`, ended early with an ellipsis if it is wider than so many inches."""
    whole = shown = printable(text)
    kept = len(whole)
    while kept and (needed := text_width(shown, weight)) > width:
        kept = min(kept - 1, int(kept * width / needed))
        shown = whole[:kept].rstrip(" ,&") + "…"
    return shown


def _no_missing_weight(record: logging.LogRecord) -> bool:
    """Many scripts' fonts have no bold, which is no concern of the user's."""
    return "font weight" not in record.getMessage()


def _fonts_for(text: str) -> tuple[list[str], bool]:
    """Installed families that together cover the text, and whether anything is left over."""
    missing = {ord(c) for c in text if unicodedata.category(c) != "Cf"}
    missing -= FT2Font(font_manager.findfont(BASE_FONT)).get_charmap().keys()
    families = [BASE_FONT]
    fonts = font_manager.fontManager.ttflist
    files = {
        font.name: font.fname for font in fonts if (font.style, font.weight) == ("normal", 400)
    }
    for name in sorted(files, key=lambda name: ("Sans" not in name, name)):
        if not missing:
            break
        # Colour bitmaps cannot be scaled, and Last Resort draws only placeholders.
        if "Color" in name or "Last Resort" in name or not Path(files[name]).exists():
            continue
        if covered := missing & FT2Font(files[name]).get_charmap().keys():
            families.append(name)
            missing -= covered
    return families, bool(missing)
