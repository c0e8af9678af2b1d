"""How numbers and the scale are put into words, the same in every format."""

import math
from collections.abc import Iterable

from bench.store.records import Manifest
from bench.store.results import describe


def scale_line(manifest: Manifest) -> str:
    """What every table and figure says about where its numbers come from."""
    text = describe(manifest)
    warning = ": a test of the code, whose numbers mean nothing" if manifest.scale == "smoke" else ""
    return f"{text[0].upper()}{text[1:]}{warning}."


def plain(text: str) -> str:
    """On one line, without control characters."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def code_point(letter: str) -> str:
    """What stands for a letter that a font lacks."""
    return f"[U+{ord(letter):04X}]"


def scientific(value: float) -> str:
    return f"{value:.2E}"


def compact(value: float, digits: int = 3) -> str:
    """Such as 1.85e-2, for tables that must be narrow."""
    if not math.isfinite(value):
        return str(value)
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}" if int(exponent) else mantissa


def short(value: float) -> str:
    """Three digits, with an exponent only where there would be many zeros."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def spread(factor: float) -> str:
    """An interval as a factor either way, or nothing where one seed gives none."""
    return f"×/÷{short(float(f'{factor:.3g}'))}" if factor >= 1 else ""


def count(value: float) -> str:
    value = float(f"{value:.3g}")
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def percent(share: float) -> str:
    """Rounding never turns some into none, or most into all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def listed(names: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
