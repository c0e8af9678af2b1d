"""A table as plain text and marks, before any format escapes it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

Mark = Literal["", "best", "tied", "beats", "diverged"]
Record = dict[str, str | float | None]

SIGNS = {"tied": "*", "beats": "†"}
NOTHING = "–"


@dataclass(frozen=True)
class Entry:
    text: str
    detail: str = ""  # in small print: an interval, a share or a count of seeds
    mark: Mark = ""

    @property
    def sign(self) -> str:
        return SIGNS.get(self.mark, "")


@dataclass(frozen=True)
class Row:
    name: Entry
    entries: list[Entry]
    control: bool = False
    quoted: bool = False  # the paper's figures, not ours
    remark: str = ""  # why there are no entries


@dataclass(frozen=True)
class Block:
    label: str
    rows: list[Row]
    group: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    scale: str
    header: list[str]  # of the blocks' labels (empty if they have none), the rows' names, then the entries
    blocks: list[Block]
    notes: list[str]
    records: Callable[[], Iterable[Record]]  # the rows of the CSV file, which only that format needs
    commands: list[str] = field(default_factory=list)  # those that fill the gaps
    text_columns: int = 0  # leading entries that are words, not numbers

    @property
    def stem(self) -> str:
        return f"table{self.name}" if self.name.isdigit() else self.name

    @property
    def heading(self) -> str:
        numerals = {"1": "I", "2": "II", "3": "III", "4": "IV", "5": "V", "6": "VI", "7": "VII"}
        return f"Table {numerals[self.name]}. {self.title}" if self.name in numerals else self.title
