"""How numbers and the scale are put into words, the same in every format."""

from bench.store.results import Results, describe


def scale_line(results: Results) -> str:
    """What every table and figure says about where its numbers come from."""
    text = describe(results.latest)
    warning = ": a test of the code, whose numbers mean nothing" * (results.scale == "smoke")
    return f"{text[0].upper()}{text[1:]}{warning}."


def plain(text: str) -> str:
    """On one line, without control characters."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def code_point(letter: str) -> str:
    """What stands for a letter that a font lacks."""
    return f"[U+{ord(letter):04X}]"


def scientific(value: float) -> str:
    return f"{value:.2E}"


def short(value: float) -> str:
    """Three digits, with an exponent only where there would be many zeros."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def count(value: float) -> str:
    value = float(f"{value:.3g}")
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    """Rounding never turns some into none, or most into all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
