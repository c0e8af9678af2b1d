"""The files that a user's class depends on, found by reading them and without running any."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path

from bench.system.cache import checksum
from bench.system.installed import is_installed

# Code that calls one of these can run files that no import statement names.
LOADERS = {"import_module", "__import__", "spec_from_file_location", "run_path", "run_module", "exec"}
WRITERS = {"save", "savez", "savez_compressed", "save_file", "dump", "write", "write_text", "write_bytes"}
READ_FILES = (
    ".py",
    ".json",
    ".yaml",
    ".yml",
    ".toml",
    ".ini",
    ".cfg",
    ".txt",
    ".csv",
    ".npy",
    ".npz",
    ".pt",
    ".pth",
    ".safetensors",
)


@dataclass
class Mentions:
    """What one source file refers to."""

    modules: list[str] = field(default_factory=list)  # a relative one starts with its dots
    files: list[str] = field(default_factory=list)  # settings, arrays or weights that it may read
    loads_by_name: bool = False

    @property
    def levels(self) -> int:
        """How many packages its relative imports reach up through."""
        return max((len(name) - len(name.lstrip(".")) for name in self.modules), default=0)


@lru_cache(maxsize=4096)
def mentions(source: bytes) -> Mentions:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return Mentions()  # running it gives the error, if it is ever run
    found = Mentions()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found.modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = "." * node.level + (f"{node.module}." if node.module else "")
            found.modules += [parent + alias.name for alias in node.names]
    running = [node for part in tree.body if not _is_script(part) for node in ast.walk(part)]
    called = {getattr(n.func, "attr", None) or getattr(n.func, "id", "") for n in running if isinstance(n, ast.Call)}
    texts = [node.value for node in running if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    if called & LOADERS:
        found.loads_by_name = True
        found.modules += [text for text in texts if text.replace(".", "").isidentifier()]
    if not called & WRITERS:  # a file that the code itself writes would give it a new version at every run
        found.files = [text for text in texts if text.endswith(READ_FILES)]
    return found


def _is_script(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def find_own(name: str, search: Sequence[str]) -> list[tuple[str, ModuleSpec]]:
    """The packages and the module that importing `name` would run, as far as they exist and are the user's."""
    top, *parts = name.split(".")
    if top in ("bench", "__main__", "", *sys.builtin_module_names):
        return []
    # An editable install may have a finder of its own, after the usual one.
    later = sys.meta_path[sys.meta_path.index(PathFinder) + 1 :]
    spec = PathFinder.find_spec(top, search) or next(filter(None, (f.find_spec(top, None) for f in later)), None)
    if spec is None or not is_own(spec):
        return []
    found = [(top, spec)]
    for part in parts:
        if (spec := PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))) is None:
            break
        found.append((f"{found[-1][0]}.{part}", spec))
    return found


def is_own(spec: ModuleSpec) -> bool:
    places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
    return any(not is_installed(str(place)) for place in places)


class Sources:
    """A user's files, each read once, so that an edit changes neither the code that runs nor its digest."""

    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}  # of a file that is not Python, its checksum
        self.packages: set[str] = set()  # the top-level names of the user's modules
        self.loads_by_name = False

    def read(self, file: Path) -> bytes:
        if file not in self.contents:
            self.contents[file] = file.read_bytes() if file.suffix == ".py" else checksum(file).encode()
        return self.contents[file]

    def digest(self, starts: Iterable[tuple[Path, str]], search: Sequence[str]) -> str:
        """A digest of these files, each given with its package, and of all the user's files that they reach."""
        seen, waiting = set[tuple[Path, str]](), list(starts)
        while waiting:
            if (entry := waiting.pop()) not in seen:
                seen.add(entry)
                waiting += self._reached_from(*entry, search)
        files = sorted({file for file, _ in seen})
        return hashlib.sha256(b"".join(map(self.read, files))).hexdigest()[:12]

    def _reached_from(self, file: Path, package: str, search: Sequence[str]) -> Iterator[tuple[Path, str]]:
        if file.suffix != ".py":
            return
        named = mentions(self.read(file))
        for name in named.modules:
            with suppress(ImportError):  # a relative import that leaves the package
                for module, spec in find_own(resolve_name(name, package), search):
                    self.packages.add(module.partition(".")[0])
                    if spec.has_location:
                        is_package = spec.submodule_search_locations is not None
                        yield Path(str(spec.origin)).resolve(), module if is_package else module.rpartition(".")[0]
        for path in (folder / name for name in named.files for folder in (file.parent, Path.cwd())):
            with suppress(OSError):  # text that is too long for a name
                if path.is_file():
                    yield path.resolve(), ""
        if named.loads_by_name:
            self.loads_by_name = True
            yield from files_below(file.parent, package, depth=2)  # the folder may be a whole home directory


def files_below(folder: Path, package: str, depth: int = 20) -> Iterator[tuple[Path, str]]:
    """The Python files in a folder and its subfolders, each with its package. Environments are passed over."""
    for path in folder.glob("*"):
        if path.suffix == ".py" and path.is_file():
            yield path, package
        elif depth and path.name.isidentifier() and _may_hold_modules(path):
            yield from files_below(path, f"{package}.{path.name}".lstrip("."), depth - 1)


def _may_hold_modules(path: Path) -> bool:
    if path.is_symlink() or not (path.is_dir() and os.access(path, os.R_OK | os.X_OK)):
        return False
    return not any((path / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))


def folder_digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.rglob("*.py")))).hexdigest()[:12]
