"""From a path to its files, and from a file to the reader that knows it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from pathlib import Path

from bench.core.errors import UsageError
from bench.data.readers import apebench, conventions, fno, neuraloperator, own, pdebench, pypde, runs, text, well
from bench.data.readers.containers import Container, blamed_on
from bench.data.readers.names import SPLIT_WORD, natural, split_named, splits_of
from bench.data.readers.opening import KNOWN, SUFFIXES, is_store, kind_of, open_container
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Part
from bench.data.readers.roles import narrowed, without_stray_inputs

READERS: list[Callable[[Container], list[Part] | None]] = [
    reader.read for reader in (own, well, pdebench, fno, neuraloperator, apebench, pypde)
]
_NOTES = ("readme", "license", "licence", "notes")


def find_files(path: Path, with_siblings: bool = False) -> list[Path]:
    """The data files in a folder, or the file. A training file's siblings are named alike but for the split."""
    if path.is_dir() and not is_store(path):
        found = list(_walk(path))
        files = [file for file in found if file.suffix.lower() in SUFFIXES or kind_of(file)]
        # Beside other data, text is notes and logs.
        tables = [file for file in found if file.suffix.lower() in text.SUFFIXES and file.stem.lower() not in _NOTES]
        if not (files := files or tables):
            raise UsageError(f"the folder {path} holds no {KNOWN} file")
        # A link such as `latest` must not put one run into two splits.
        distinct = {file.resolve(): file for file in sorted(files, reverse=True)}
        return sorted(distinct.values(), key=lambda file: natural(file.as_posix()))
    if not (path.is_file() or path.is_dir()):
        raise UsageError(f"there is no file or folder {path}")
    if not with_siblings or split_named(path.name) != "train":
        return [path]
    family = SPLIT_WORD.sub("/", path.name)
    others = [file for file in sorted(path.parent.iterdir()) if SPLIT_WORD.sub("/", file.name) == family]
    return [
        path,
        *(file for file in others if split_named(file.name) != "train" and (file.is_file() or is_store(file))),
    ]


def _walk(folder: Path) -> Iterator[Path]:
    """Not hidden files, nor a folder of results, which `bench run --data .` leaves among the data."""
    for item in folder.iterdir():
        if item.name.startswith(".") or item.name == "lost+found":
            continue
        if item.is_file() or is_store(item):
            yield item
        elif item.is_dir() and not _leads_back(item) and not all((item / n).is_dir() for n in ("runs", "studies")):
            yield from _walk(item)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.parents)


def _known_layout(file: Container, reading: ReadOptions) -> list[Part] | None:
    """Unless an option asks for something that the layout does not have."""
    try:
        parts = next((found for reader in READERS if (found := reader(file))), None)
    except (UsageError, KeyError):
        if reading.axes:
            return None
        raise
    if parts is None or reading.shape or reading.axes not in ("", parts[0].fields[0].axes):
        return None
    known = {item.name for item in parts[0].fields}
    named = {key for key in (*reading.key, *reading.static, *reading.forcing) if key in file.arrays} - known
    return None if any(_field_name(parts[0], file, key) not in known for key in named) else parts


def _field_name(part: Part, file: Container, key: str) -> str:
    """What a field is called that the user named by its array, such as u for PDEBench's tensor."""
    array = file.arrays.get(key)
    if key in ("tensor", "y", "output", "u") and array is not None and len(part.fields) == 1:
        return part.fields[0].name
    return next((item.name for item in part.fields if item.array is array), key.rpartition("/")[2])


def _containers(files: Sequence[Path]) -> Iterator[Container]:
    sources, given = set[Path](), {file.resolve() for file in files}
    # A virtual file lies above those that hold its values, which are no trajectories of their own.
    for path in sorted(files, key=lambda path: len(path.parts)):
        if path.resolve() not in sources:
            file = open_container(path)
            if missing := file.sources - given - {path.parent.resolve()}:
                raise UsageError(f"{path} keeps values in {min(missing)}; give a folder that holds both")
            sources |= file.sources
            yield file


def read_files(
    files: Sequence[Path], root: Path, reading: ReadOptions, usual: Sequence[str], like: Part | None
) -> list[Part]:
    """Times and axes run as they do in `like`, or else in the first file."""
    named = dict(zip(files, splits_of([file.relative_to(root) for file in files]), strict=True))
    parts, (containers, ahead) = [], tee(_containers(files))
    whole = runs.merged(ahead) if len(files) > 1 == len(set(named.values())) else None
    for file in [whole] if whole else containers:
        fault = "is not laid out as it seems to be; give --axes and --key to read it as plain arrays"
        with blamed_on(file.path, fault):
            found = _known_layout(file, reading) or conventions.read(file, reading, usual)
        chosen = reading.replace(key=tuple(_field_name(found[0], file, key) for key in reading.key))
        parts += [replace(narrowed(part, chosen), split=part.split or named[file.path]) for part in found]
    made = [part.path for part in parts if part.layout == own.LAYOUT and part.split is None]
    if made and any(part.layout != own.LAYOUT for part in parts):
        raise UsageError(f"{made[0]} is a model's prediction, not data; move it out of the folder")
    order = {path: number for number, path in enumerate(files)}
    parts.sort(key=lambda part: order[part.path])
    parts = [runs.aligned(part, like or parts[0]) for part in parts]
    return without_stray_inputs(runs.joined(parts, snapshots=not usual), reading)
