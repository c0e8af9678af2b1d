"""A folder of results. Files are named by content, so folders merge by copying one onto the other."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import ValidationError

from bench.core.errors import UsageError, brief, one_line, refuse_newer
from bench.core.settings import digest
from bench.core.trajectories import Array
from bench.store import archive
from bench.store.documents import first_fault, read_json
from bench.store.records import VERSION, Manifest, Record, Result
from bench.system.files import atomic, write_text

DEFAULT = Path("results")
# The arrays that one array is of no use without.
NEEDS = {
    "spectrum_truth": ["spectrum_prediction"],
    "spectrum_prediction": ["spectrum_truth"],
    "latent_encoded": ["latent_predicted"],
    "latent_predicted": ["latent_encoded"],
    "sample_steps": ["sample_error"],
    "sample_error": ["sample_steps"],
}
R = TypeVar("R", bound=Record)


class Damaged(UsageError):
    """A stored file cannot be read."""


def damaged(path: Path, cause: str) -> Damaged:
    return Damaged(f"{path} is damaged ({brief(cause, 120)}); delete it and run again")


def read_record(path: Path, kind: type[R]) -> R:
    try:
        values = read_json(path, kind.megabytes)
    except ValueError as error:
        raise damaged(path, str(error)) from error
    if not (isinstance(values, dict) and isinstance(values.get("version"), int)):
        raise damaged(path, "it has no version")
    refuse_newer(path, values["version"], VERSION)  # not Damaged, which would be run again and replaced
    try:
        record = kind.model_validate(values)
    except ValidationError as error:
        raise damaged(path, first_fault(error)) from error
    if lacking := record.lacking():
        raise damaged(path, f"it lacks {', '.join(lacking)}")
    return record


def archived(runs: Iterable[tuple[Result, Mapping[str, Array]]]) -> dict[str, bytes]:
    """The files of packed runs, by name. They are left uncompressed, for their archive to compress together."""
    files = {}
    for result, arrays in runs:
        suffix = "json" if result.status == "done" else "failed.json"
        files[f"runs/{result.key}.{suffix}"] = result.model_dump_json().encode()
        if result.status == "done":
            np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
            files[f"runs/{result.key}.packed.npz"] = buffer.getvalue()
    return files


@dataclass(frozen=True)
class Store:
    folder: Path

    @cached_property
    def _places(self) -> list[Path]:
        """Where runs lie: in the folder itself, and then in the archives that `bench pack` wrote."""
        return [self.folder, *map(archive.unpacked, sorted(self.folder.glob("runs-*.tar.xz")))]

    def _own(self, key: str, suffix: str) -> Path:
        return self.folder / "runs" / f"{key}.{suffix}"

    def path(self, key: str, suffix: str = "json") -> Path:
        """Where a run's file is, or else where it would be written."""
        paths = (place / "runs" / f"{key}.{suffix}" for place in self._places)
        return next(filter(Path.exists, paths), self._own(key, suffix))

    def _arrays_path(self, key: str) -> Path:
        """Packed arrays have a name of their own, so that copying them into a folder never replaces the whole ones."""
        return self.path(key, "packed.npz" if self.is_packed(key) else "npz")

    def is_packed(self, key: str) -> bool:
        return not self.path(key, "npz").exists() and self.path(key, "packed.npz").exists()

    def save(self, result: Result, arrays: Mapping[str, Array], packed: bool = False) -> None:
        """The JSON file goes last: a result exists once it does. A failure never replaces a result."""
        if result.status == "done":
            with atomic(self._own(result.key, "packed.npz" if packed else "npz")) as draft, draft.open("wb") as file:
                np.savez_compressed(file, allow_pickle=False, **arrays)
        suffix = "json" if result.status == "done" else "failed.json"
        write_text(self._own(result.key, suffix), result.model_dump_json(indent=None if packed else 1) + "\n")
        if result.status == "done":
            self._own(result.key, "failed.json").unlink(missing_ok=True)

    def save_archive(self, runs: Iterable[tuple[Result, Mapping[str, Array]]]) -> None:
        """Packed runs, all in one file."""
        files = archived(runs)
        name = digest({name: zlib.crc32(content) for name, content in files.items()})
        archive.write(self.folder / f"runs-{name}.tar.xz", files)

    def result(self, key: str) -> Result | None:
        """The run's result, else its last failure. A damaged file counts as a failure, and is run again."""
        for path in (self.path(key), self.path(key, "failed.json")):
            try:
                result = read_record(path, Result)
                if result.key != key:
                    raise damaged(path, "it holds another run")
                if result.status == "done":
                    self._check_arrays(result)
                return result
            except (FileNotFoundError, NotADirectoryError):
                continue
            except Damaged as error:
                return Result(key=key, model="", seed=0, status="failed", error=str(error))
        return None

    def _check_arrays(self, result: Result) -> None:
        """From the list of arrays and the header of `curves`, without reading any values."""
        path = self._arrays_path(result.key)
        try:
            with zipfile.ZipFile(path) as file, file.open("curves.npy") as curves:
                names = {name.removesuffix(".npy") for name in file.namelist()}
                np.lib.format.read_magic(curves)
                shape = np.lib.format.read_array_header_1_0(curves)[0]
        except Exception as error:
            raise damaged(path, one_line(error)) from error
        if lacking := sorted({other for name in names for other in NEEDS.get(name, ())} - names):
            raise damaged(path, f"it lacks {', '.join(lacking)}")
        if shape[1:] != (len(result.metrics),):
            raise damaged(path, f"its curves have shape {shape}, for {len(result.metrics)} metrics")

    def is_done(self, key: str) -> bool:
        result = self.result(key)
        return result is not None and result.status == "done"

    def arrays(self, key: str, *names: str) -> dict[str, Array]:
        """Those of the named arrays that the result has; all, if none is named."""
        path = self._arrays_path(key)
        try:
            with np.load(path) as file:
                return {name: file[name] for name in names or file.files if name in file.files}
        except Exception as error:
            raise damaged(path, one_line(error)) from error

    def curves(self, key: str) -> Array:
        """(step, metric). A packed folder holds them in float32, in which statistics would overflow."""
        return self.arrays(key, "curves")["curves"].astype(np.float64)

    def save_manifest(self, manifest: Manifest) -> None:
        name = f"{manifest.study}-{digest(manifest.replace(created=0))}.json"
        write_text(self.folder / "studies" / name, manifest.model_dump_json(indent=1) + "\n")

    def manifests(self) -> list[Manifest]:
        return [read_record(path, Manifest) for path in sorted(self.folder.glob("studies/[!.]*.json"))]
