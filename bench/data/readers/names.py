"""What the names of files, folders, groups and arrays say about splits and order."""

import re
from collections.abc import Sequence
from pathlib import Path

from bench.core.trajectories import Split

SPLIT_WORD = re.compile(r"(?<![a-z])(train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(?![a-z])", re.IGNORECASE)
_SPLITS: dict[str, Split] = {"tr": "train", "va": "valid", "te": "test"}


def split_named(text: str) -> Split | None:
    words = SPLIT_WORD.findall(text)
    return _SPLITS[words[-1][:2].lower()] if words else None


def without_split(text: str) -> str:
    return SPLIT_WORD.sub("/", text).replace("_/", "").replace("-/", "").replace("/", "").strip("_- ")


def splits_of(paths: Sequence[Path]) -> list[Split | None]:
    """Folders that tell splits apart outrank the names in them: train/test_case_1.npy is for training."""
    folders = [split_named(path.parent.as_posix()) for path in paths]
    divided = len(set(folders) - {None}) > 1
    return [
        folder if divided and folder else split_named(path.as_posix())
        for folder, path in zip(folders, paths, strict=True)
    ]


def natural(text: str) -> list[str]:
    """Puts run2 before run10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", text)]
