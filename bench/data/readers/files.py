"""From a path to its files, and from a file to the reader that knows it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench.core.errors import UsageError, choose
from bench.core.trajectories import Split
from bench.data.readers import apebench, fno, neuraloperator, own, pdebench, plain, well
from bench.data.readers.containers import Container, blamed_on
from bench.data.readers.names import SPLIT_WORD, natural, split_named, splits_of
from bench.data.readers.opening import SUFFIXES, kind_of, open_container
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Part

READERS: list[Callable[[Container], list[Part] | None]] = [
    reader.read for reader in (own, well, pdebench, fno, neuraloperator, apebench)
]


def find_files(path: Path, with_siblings: bool = False) -> list[Path]:
    """The data files in a folder, or the file. A training file's siblings are named alike but for the split."""
    if path.is_dir():
        files = [file for file in _walk(path) if file.suffix.lower() in SUFFIXES or kind_of(file)]
        if not files:
            raise UsageError(f"the folder {path} holds no HDF5, .mat, .npy, .npz or .pt file")
        # A link such as `latest` must not put one run into two splits.
        distinct = {file.resolve(): file for file in sorted(files, reverse=True)}
        return sorted(distinct.values(), key=lambda file: natural(file.as_posix()))
    if not path.is_file():
        raise UsageError(f"there is no file or folder {path}")
    if not with_siblings or split_named(path.name) != "train":
        return [path]
    family = SPLIT_WORD.sub("/", path.name)
    others = [file for file in sorted(path.parent.iterdir()) if SPLIT_WORD.sub("/", file.name) == family]
    return [path, *(file for file in others if split_named(file.name) != "train" and file.is_file())]


def _walk(folder: Path) -> Iterator[Path]:
    """Not hidden files, nor a folder of results, which `bench run --data .` leaves among the data."""
    for item in folder.iterdir():
        if item.name.startswith(".") or item.name == "lost+found":
            continue
        if item.is_file():
            yield item
        elif item.is_dir() and not _leads_back(item) and not all((item / n).is_dir() for n in ("runs", "studies")):
            yield from _walk(item)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.parents)


def _known_layout(file: Container, reading: ReadOptions) -> list[Part] | None:
    """Unless --axes or --key asks for something that the layout does not have."""
    try:
        parts = next((found for reader in READERS if (found := reader(file))), None)
    except UsageError:
        if reading.axes:
            return None
        raise
    if parts is None or reading.axes not in ("", parts[0].fields[0].axes):
        return None
    known = [item.stored for item in parts[0].fields]
    if any(key in file.arrays and file.arrays[key] not in known for key in reading.key):
        return None
    return [_narrowed(part, file, reading.key) for part in parts]


def read_files(files: Sequence[Path], root: Path, reading: ReadOptions, usual: Sequence[str]) -> list[Part]:
    named = zip(files, splits_of([file.relative_to(root) for file in files]), strict=True)
    return [part for file, split in named for part in _read_file(file, split, reading, usual)]


def _read_file(path: Path, named: Split | None, reading: ReadOptions, usual: Sequence[str]) -> list[Part]:
    file = open_container(path)
    with blamed_on(path):
        parts = _known_layout(file, reading) or plain.read(file, reading, usual)
    return [part if part.split else replace(part, split=named) for part in parts]


def _narrowed(part: Part, file: Container, keys: Sequence[str]) -> Part:
    """The fields that --key names; by default those that change in time, since the others would flatter scores."""
    fields = {item.name: item for item in part.fields}
    if keys:
        fields |= {key: item for key in keys for item in part.fields if item.stored is file.arrays.get(key)}
        return replace(part, fields=[fields[choose(f"field in {part.path}", key, fields)] for key in keys])
    moving = [item for item in part.fields if "t" in item.axes] or list(part.fields)
    still = [f"{item.name} (constant in time; --key can add it)" for item in part.fields if item not in moving]
    return replace(part, fields=moving, unused=[*still, *part.unused])
