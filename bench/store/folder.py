"""A folder of results. Files are named by content, so folders merge by copying one onto the other."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from bench.core.errors import UsageError, one_line, refuse_newer
from bench.core.settings import digest
from bench.core.trajectories import Array
from bench.store.records import VERSION, Manifest, Record, Result
from bench.system.files import atomic, write_text

DEFAULT = Path("results")
R = TypeVar("R", bound=Record)


class Damaged(UsageError):
    """A stored file cannot be read."""


def read_record(path: Path, kind: type[R]) -> R:
    try:
        values = json.loads(path.read_bytes())
        refuse_newer(path, values["version"], VERSION)
        return kind.model_validate(values)
    except UsageError:
        raise  # a newer file is not a damaged one, which would be run again and replaced
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged(f"{path} is damaged ({one_line(error):.120}); delete it and run again") from error


@dataclass(frozen=True)
class Store:
    folder: Path

    def path(self, key: str, suffix: str = "json") -> Path:
        return self.folder / "runs" / f"{key}.{suffix}"

    def _arrays_path(self, key: str) -> Path:
        """Packed arrays have a name of their own, so that copying them into a folder never replaces the whole ones."""
        return self.path(key, "packed.npz" if self.is_packed(key) else "npz")

    def is_packed(self, key: str) -> bool:
        return not self.path(key, "npz").exists() and self.path(key, "packed.npz").exists()

    def save(self, result: Result, arrays: Mapping[str, Array], packed: bool = False) -> None:
        """The JSON file goes last: a result exists once it does. A failure never replaces a result."""
        if result.status == "done":
            with atomic(self.path(result.key, "packed.npz" if packed else "npz")) as draft, draft.open("wb") as file:
                np.savez_compressed(file, allow_pickle=False, **arrays)
        suffix = "json" if result.status == "done" else "failed.json"
        write_text(self.path(result.key, suffix), result.model_dump_json(indent=None if packed else 1) + "\n")
        if result.status == "done":
            self.path(result.key, "failed.json").unlink(missing_ok=True)

    def result(self, key: str) -> Result | None:
        """The run's result, else its last failure. A damaged file counts as a failure, and is run again."""
        for path in (self.path(key), self.path(key, "failed.json")):
            try:
                result = read_record(path, Result)
                if result.status == "done" and not zipfile.is_zipfile(self._arrays_path(key)):
                    raise Damaged(f"{self._arrays_path(key)} is missing or damaged")
                return result
            except (FileNotFoundError, NotADirectoryError):
                continue
            except Damaged as error:
                return Result(key=key, model="", seed=0, status="failed", error=str(error))
        return None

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
            raise Damaged(f"{path} is damaged ({one_line(error):.120}); delete it and run again") from error

    def curves(self, key: str) -> Array:
        """(step, metric). A packed folder holds them in float32, in which statistics would overflow."""
        return self.arrays(key, "curves")["curves"].astype(np.float64)

    def save_manifest(self, manifest: Manifest) -> None:
        name = f"{manifest.study}-{digest(manifest.replace(created=0))}.json"
        write_text(self.folder / "studies" / name, manifest.model_dump_json(indent=1) + "\n")

    def manifests(self) -> list[Manifest]:
        return [read_record(path, Manifest) for path in sorted(self.folder.glob("studies/[!.]*.json"))]
