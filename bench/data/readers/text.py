"""Tables of numbers in text: a matrix, a row for each point and time, or COMSOL's export."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.data.readers.containers import Container
from bench.data.readers.dimensions import is_counter, is_line, letter_of
from bench.data.readers.numpy_arrays import require_small

SUFFIXES = (".csv", ".dat", ".tsv", ".txt")
SPARSE = 4  # a grid may have this many times more points than there are rows
_TIMES = ("t", "time", "Time")  # they outrank step, and T
_COMSOL = re.compile(r"([^\s,;\"]+)(?: \([^@]*?\))? @ (?:\d+: )?t=([-+.\deE]+)", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(%|#(?!N/A|DIV/0|VALUE|NUM|REF))")  # those are a spreadsheet's errors
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


def container_of(path: Path, kind: str) -> Container:
    require_small(path, path.stat().st_size, "save it as .npy")
    header, table = _table(path)
    names = [name.strip(' "') for name in _cells(header.lstrip("%# "), table.attrs["separator"])]
    labels = [re.sub(r"\s*[(\[].*", "", name) for name in names if len(names) == table.shape[1]]  # without units
    # pandas and R write a first column that only numbers the rows.
    if labels[:1] in ([""], ["index"]) and is_counter("", xr.Variable("row", table[0].to_numpy())):
        labels, table = labels[1:], table.iloc[:, 1:]
    if columns := _COMSOL.findall(header):
        kind, dataset = "COMSOL text", _comsol(path, table, columns)
    elif placed := _placing(table, labels):
        dataset = _gridded(path, table.set_axis(labels, axis=1).set_index(placed)).map(_thinned)
    else:
        dataset = _matrix(table.to_numpy(), labels)
    return Container(path, kind, {str(name): array.to_base_variable() for name, array in dataset.variables.items()})


def _placing(table: pd.DataFrame, labels: list[str]) -> list[str]:
    """If there is a row for each point and time, the columns that say which. T, n or z may as well be a field."""
    ranked = sorted(labels, key=lambda word: word not in _TIMES)
    by_letter = {letter_of(label): label for label in reversed(ranked)}
    if not {"t", "x"} <= by_letter.keys() or len(set(labels)) < len(labels):
        return []
    placed, table = [by_letter["t"], by_letter["x"]], table.set_axis(labels, axis=1)
    if any(table[label].is_unique for label in placed):  # a matrix, with columns such as time, x_0, x_1
        return []
    for label in filter(None, map(by_letter.get, "yzn")):
        places = len(table.drop_duplicates(placed))
        if places < len(table) and places * table[label].nunique() <= SPARSE * len(table):
            placed.append(label)
    return sorted(placed, key=labels.index) if len(placed) < len(labels) else []


def _thinned(column: xr.DataArray) -> xr.DataArray:
    """A column that is the same all over the grid is a number for each time, or for each trajectory."""
    for letters in ("xyz", "t"):
        dims = [dim for dim in column.dims if letter_of(dim) in letters]
        if not (column.max(dims) == column.min(dims)).all():
            break
        column = column.max(dims)
    return column


def _cells(line: str, separator: str) -> list[str]:
    return re.split(separator, line.strip(" "))


def _is_data(line: str, separator: str) -> bool:
    """A row with a faulty cell is data too, so that it is reported. A heading may be a word and then positions."""
    cells = [cell.strip(' "') for cell in _cells(line.rstrip(" \t,;"), separator)]
    numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)]
    heading = not _NUMBER.fullmatch(cells[0]) and is_line(np.array(numbers))
    return 2 * len(numbers) > len(cells) and not heading and not _COMMENT.match(line)


def _table(path: Path) -> tuple[str, pd.DataFrame]:
    """The last line above the numbers, and the numbers. An empty cell is NaN."""
    text = re.sub(r"D(?=[-+]\d\d)(?<=\dD)", "E", path.read_text("utf-8-sig", errors="replace"))  # Fortran's exponent
    lines = [line for line in text.splitlines() if line.strip(' \t,;"')]
    rows = [line for line in lines if not _COMMENT.match(line)]
    separator = next((mark for mark in ";\t," if rows and mark in rows[len(rows) // 2]), r"\s+")
    if (first := next((number for number, line in enumerate(lines) if _is_data(line, separator)), None)) is None:
        raise UsageError(f"{path} is text, but holds no table of numbers")
    body = [line for line in lines[first:] if not _COMMENT.match(line)]
    if odd := next((line for line in body if len(_cells(line, separator)) != len(_cells(body[0], separator))), None):
        raise UsageError(f"{path} has rows of different lengths, as in the one that starts {odd[:40]!r}")
    decimal = "," if separator in ";\t" and "," in "".join(body) else "."
    try:
        options = {"sep": separator, "decimal": decimal, "skipinitialspace": True}
        table = pd.read_csv(io.StringIO("\n".join(body)), header=None, dtype=float, **options)
    except ValueError as error:
        raise UsageError(f"{path} holds more than numbers below its heading: {error}") from error
    if all(line.rstrip(" ").endswith(separator) for line in body):
        table = table.iloc[:, :-1]
    table.attrs["separator"] = separator
    return (lines[first - 1].rstrip(" \t,;") if first else ""), table


def _comsol(path: Path, table: pd.DataFrame, columns: list[tuple[str, str]]) -> xr.Dataset:
    """A row for each point: its position, then a column for each quantity and time."""
    space = list("xyz"[: table.shape[1] - len(columns)])
    if len(set(columns)) < len(columns) or len(space) + len(columns) != table.shape[1] or not space:
        raise UsageError(f"{path} repeats times or lacks positions; export one solution in COMSOL's spreadsheet format")
    heads = pd.MultiIndex.from_tuples([(name, float(time)) for name, time in columns], names=[None, "time"])
    points = table.set_index(list(range(len(space)))).rename_axis(space).set_axis(heads, axis=1)
    return _gridded(path, points.stack("time", future_stack=True)).transpose("time", *space)


def _gridded(path: Path, rows: pd.DataFrame) -> xr.Dataset:
    """From a row for each place. Those without one, such as the inside of an obstacle, are NaN."""
    if not np.isfinite(places := rows.index.to_frame()).all(axis=None):
        raise UsageError(f"{path} has a row whose position or time is missing")
    rows.index = pd.MultiIndex.from_frame((places / (sizes := places.abs().max().replace(0, 1))).round(12) * sizes)
    if not rows.index.is_unique or np.prod(rows.index.levshape, dtype=float) > SPARSE * len(rows):
        raise UsageError(f"the points in {path} do not form a grid; export the solution on a regular grid")
    return rows.to_xarray().sortby(list(rows.index.names))


def _matrix(values: Array, labels: list[str]) -> xr.Dataset:
    """The heading or the first row may label the columns, and the first column the rows."""
    first = letter_of(labels[0]) if labels and letter_of(labels[-1]) != letter_of(labels[0]) else ""
    dims = {"t": ("t", "x"), "x": ("x", "t")}.get(first, ("row", "column"))
    numbers = [label.rpartition("=")[2].strip() for label in labels]  # as in t=0.5
    numbered = bool(labels) and all(map(_NUMBER.fullmatch, numbers[1:]))
    corner = not _NUMBER.fullmatch(numbers[0]) if numbered else labels[:1] == [""]
    side = bool(first) or corner or _labels(values[1:].T)
    lines = {dims[0]: values[:, 0]} if side else {}
    if numbered:
        lines[dims[1]] = np.array([float(number.replace(",", ".")) for number in numbers[side:]])
    elif _labels(values[:, side:]):
        lines = {dim: line[1:] for dim, line in lines.items()} | {dims[1]: values[0, side:]}
        values = values[1:]
    lines = {dim: line for dim, line in lines.items() if not np.array_equal(line, np.arange(len(line)))}
    return xr.Dataset({"u": (dims, values[:, side:])}, lines)


def _labels(rows: Array) -> bool:
    """Whether the first row rises evenly, and is far from what the rows below it lead up to."""
    if min(rows.shape) < 4 or not np.allclose(steps := np.diff(rows[0]), steps[0], rtol=0.05, atol=0) or steps[0] <= 0:
        return False
    gaps = np.abs(np.nan_to_num(np.diff(rows[:4], axis=0))).mean(1)
    return bool(gaps[0] > 3 * gaps[1:].max() or np.array_equal(rows[0], np.arange(rows.shape[1])))
