"""From a path to its files, and from a file to the reader that knows it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bench.core.errors import UsageError, choose
from bench.core.trajectories import Split
from bench.data.readers import apebench, fno, neuraloperator, own, pdebench, plain, well
from bench.data.readers.containers import SUFFIXES, Container, blamed_on, kind_of, open_container
from bench.data.readers.parts import Part
from bench.data.readers.reading import Reading

READERS: list[Callable[[Container], list[Part] | None]] = [
    reader.read for reader in (own, well, pdebench, fno, neuraloperator, apebench)
]
SPLIT_WORD = re.compile(r"(?<![a-z])(train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(?![a-z])", re.IGNORECASE)
_SPLITS: dict[str, Split] = {"tr": "train", "va": "valid", "te": "test"}


def split_named(text: str) -> Split | None:
    words = SPLIT_WORD.findall(text)
    return _SPLITS[words[-1][:2].lower()] if words else None


def find_files(path: Path, with_siblings: bool = False) -> list[Path]:
    """The data files in a folder, or the file. A training file's siblings are named alike but for the split."""
    if path.is_dir():
        visible = (file for file in path.rglob("*") if not any(p.startswith(".") for p in file.relative_to(path).parts))
        files = [file for file in visible if file.is_file() and (file.suffix.lower() in SUFFIXES or kind_of(file))]
        if not files:
            raise UsageError(f"the folder {path} holds no HDF5, .mat, .npy, .npz or .pt file")
        return sorted(files, key=_natural)
    if not path.is_file():
        raise UsageError(f"there is no file or folder {path}")
    if not with_siblings or split_named(path.name) != "train":
        return [path]
    family = SPLIT_WORD.sub("/", path.name)
    others = [file for file in sorted(path.parent.iterdir()) if SPLIT_WORD.sub("/", file.name) == family]
    return [path, *(file for file in others if split_named(file.name) != "train" and file.is_file())]


def _natural(path: Path) -> list[str]:
    """Puts run2 before run10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", path.as_posix())]


def _known_layout(file: Container, reading: Reading) -> list[Part] | None:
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


def read_file(path: Path, root: Path, reading: Reading, usual: Sequence[str] = ()) -> list[Part]:
    file = open_container(path)
    with blamed_on(path):
        parts = _known_layout(file, reading) or plain.read(file, reading, usual)
    named = split_named(path.relative_to(root).as_posix())
    return [part if part.split or part.test_share else replace(part, split=named) for part in parts]


def _narrowed(part: Part, file: Container, keys: Sequence[str]) -> Part:
    """The fields that --key names; by default those that change in time, since the others would flatter scores."""
    fields = {item.name: item for item in part.fields}
    if keys:
        fields |= {key: item for key in keys for item in part.fields if item.stored is file.arrays.get(key)}
        return replace(part, fields=[fields[choose(f"field in {part.path}", key, fields)] for key in keys])
    moving = [item for item in part.fields if "t" in item.axes] or list(part.fields)
    still = [f"{item.name} (constant in time; --key can add it)" for item in part.fields if item not in moving]
    return replace(part, fields=moving, unused=[*still, *part.unused])
