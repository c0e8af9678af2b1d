"""The look that all figures share: theme, a model's colour, names as text, and logarithmic axes."""

import math
import zlib
from functools import cache
from typing import Any

from matplotlib import font_manager, style, ticker
from matplotlib.axis import Axis

from bench.report.authorship import MODELS
from bench.report.wording import code_point, plain

Style = dict[str, Any]  # keyword arguments of a matplotlib call

FONT = "DejaVu Sans"  # comes with matplotlib, so figures are the same on every machine
THEME: dict[Any, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], "0.15"),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 7),
    "font.family": FONT,
    "font.size": 7.7,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.8,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
    "patch.linewidth": 0.8,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "0.92",
    "grid.linewidth": 0.6,
    "axes.edgecolor": "0.6",
    "axes.linewidth": 0.6,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,  # a fixed place saves matplotlib from measuring every tick label
    "axes.titlepad": 4,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs stays text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "afno-bench",  # the same results give the same bytes
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def themed() -> Any:
    """A context in which figures are made and saved. The user's own matplotlib settings apply only outside it."""
    return style.context(THEME, after_reset=True)


def line_style(model: str) -> Style:
    """It depends on the name alone, so a model looks the same in every figure and every report."""
    others, number = MODELS["others"], zlib.crc32(model.encode())
    colours, markers = others["colours"], others["markers"]
    own = colours[number % len(colours)], markers[number % len(markers)], (0, tuple(others["line"]))
    colour, marker, line = MODELS["styles"].get(model, own)
    return {
        "color": colour,
        "marker": marker,
        "linestyle": line,
        "linewidth": 1.0,
        "markersize": 4.5 if marker in ("*", "+") else 3.2,
        "markeredgewidth": 0.8 if marker == "+" else 0,
        "zorder": 3,
    }


@cache
def _glyphs() -> set[int]:
    return set(font_manager.get_font(font_manager.findfont(FONT)).get_charmap())


def drawable(text: str, letters: int = 200) -> str:
    """Text that the font can draw, of at most so many letters."""
    text = "".join(letter if ord(letter) in _glyphs() else code_point(letter) for letter in plain(text))
    return text if len(text) <= letters else f"{text[: letters - 1]}…"


def _power_of_ten(value: float) -> str:
    exponent = round(math.log10(value))
    return f"{10**exponent:g}" if 0 <= exponent <= 2 else f"10{str(exponent).translate(_SUPERSCRIPTS)}"


def decades(axis: Axis, low: float, high: float) -> None:
    """Ticks for a logarithmic axis from `low` to `high`. Fixed, plain ones are several times quicker to draw."""
    first, last = math.ceil(math.log10(low) - 1e-9), math.floor(math.log10(high) + 1e-9)
    if last > first:
        ticks = [10.0**power for power in range(last, first - 1, -math.ceil((last - first + 1) / 6))]
        labels = [_power_of_ten(tick) for tick in ticks]
    else:
        candidates = [digit * 10.0**power for power in (first - 1, first) for digit in (1, 2, 5)]
        ticks = [tick for tick in candidates if low <= tick <= high]
        labels = [f"{tick:g}" for tick in ticks]
    axis.set_major_locator(ticker.FixedLocator(ticks))
    axis.set_major_formatter(ticker.FixedFormatter(labels))
    axis.set_minor_locator(ticker.NullLocator())
