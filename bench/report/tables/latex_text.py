"""Any text as ASCII that pdflatex sets literally, whatever the document's font encoding."""

import re
import unicodedata

from bench.report.wording import code_point, plain

_SPECIAL = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {letter: f"{{{letter}}}" for letter in "[]*"}
_SPECIAL |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "…": r"\ldots{}",
    "×": r"$\times$",
    "÷": r"$\div$",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"$\mathsection$",
    "°": r"$\circ$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
    "²": "$^2$",
    "³": "$^3$",
    "’": "'",
}
_LIGATURES = {"ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ł": "l", "Ł": "L"}
_SPECIAL |= {letter: f"\\{name}{{}}" for letter, name in _LIGATURES.items()}
_SPECIAL |= {
    letter: f"$\\{unicodedata.name(letter).split()[-1].replace('LAMDA', 'LAMBDA').lower()}$"
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_SPECIAL |= {letter: f"$\\{_SPECIAL[letter.lower()][2:].capitalize()}" for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def _letter(letter: str) -> str:
    if letter in _SPECIAL or letter.isascii():
        return _SPECIAL.get(letter, letter)
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return f"{{{code_point(letter)}}}"


def escape(text: str) -> str:
    """Two hyphens would join into a dash, and a letter that pdflatex has no glyph for becomes its code point."""
    parts = re.split(r"(?<=-)(?=-)", unicodedata.normalize("NFC", plain(text)))
    return "{}".join("".join(map(_letter, part)) for part in parts)
