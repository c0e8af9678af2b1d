"""The files that a user's class depends on, found by reading them and without running any."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from itertools import takewhile
from pathlib import Path
from typing import Any

from bench.system.cache import checksum
from bench.system.installed import is_installed

# Code that calls one of these can run files that no import statement names.
LOADERS = {"import_module", "__import__", "spec_from_file_location", "run_path", "run_module", "exec"}
WRITERS = {"save", "savez", "savez_compressed", "savetxt", "save_file", "dump", "to_csv", "write_text", "write_bytes"}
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
    written: set[str] = field(default_factory=set)  # the texts and variables that may name a file that it writes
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
    called = {_word(node.func) for node in running if isinstance(node, ast.Call)}
    texts = [node.value for node in running if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    if called & LOADERS:
        found.loads_by_name = True
        found.modules += [text for text in texts if text.replace(".", "").isidentifier()]
    found.written = _written(running)  # such a file would give the code a new version at every run
    paths = [parts for parts in map(_path_parts, running) if parts and parts[-1] not in found.written]
    found.files = ["/".join(parts) for parts in paths if parts[-1].endswith(READ_FILES)]
    return found


def _word(node: ast.AST) -> str:
    """The name of a variable, an attribute or an argument; or a text."""
    match node:
        case ast.Name(word) | ast.Attribute(attr=word) | ast.arg(word) | ast.Constant(str(word)):
            return word
    return ""


def _words(nodes: Iterable[ast.AST | None]) -> set[str]:
    return {_word(part) for node in nodes if node for part in ast.walk(node)} - {"", "self"}


def _path_parts(node: ast.AST) -> list[str]:
    """The texts that a path ends with, as in `folder / "configs" / "net.json"` or `join(folder, "configs", …)`."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.BinOp(left, ast.Div(), ast.Constant(str(text))):
            return [*_path_parts(left), text]
        case ast.Call(function, arguments) if _word(function) in ("join", "joinpath", "Path"):
            return [part for parts in list(takewhile(bool, map(_path_parts, arguments[::-1])))[::-1] for part in parts]
    return []


def _writes(call: ast.Call, writers: set[str]) -> bool:
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    modes = [_word(node) for node in given if isinstance(node, ast.Constant)]
    opens = _word(call.func) in ("open", "File") and any(re.fullmatch(r"[wax][bt+]*|r[bt]?\+b?", m) for m in modes)
    return opens or _word(call.func) in writers


def _written(nodes: Sequence[ast.AST]) -> set[str]:
    """All that can reach a call that writes a file, through assignments, defaults and the file's own functions."""
    words, writers, known = set[str](), set(WRITERS), -1
    while known < (known := len(words) + len(writers)):
        for node in nodes:
            match node:
                case ast.Call() if _writes(node, writers):
                    words |= _words([node])
                case _ if not words:
                    pass
                case ast.Assign(targets, value) if words & _words(targets):
                    words |= _words([value])
                case ast.AnnAssign(target, value=source) | ast.For(target, source) if words & _words([target]):
                    words |= _words([source])
                case ast.FunctionDef(name, given) if words & _words([*given.args, *given.kwonlyargs]):
                    pairs = [*zip(given.args[::-1], given.defaults[::-1], strict=False)]
                    defaults = [*pairs, *zip(given.kwonlyargs, given.kw_defaults, strict=True)]
                    words |= _words(default for argument, default in defaults if argument.arg in words)
                    writers |= {name} - {"__init__"}
    return words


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

    def named_by(self, settings: Mapping[str, Any]) -> dict[str, str]:
        """The checksum of each file that a setting names, by the setting. Files that the code writes are left out."""
        sources = [source for file, source in self.contents.items() if file.suffix == ".py"]
        found = {}
        for key, value in settings.items():
            if isinstance(value, str) and not any(key in mentions(source).written for source in sources):
                with suppress(OSError, ValueError, RuntimeError):  # text that cannot be a path
                    if (path := Path(value).expanduser()).suffix and path.is_file():
                        found[key] = checksum(path.resolve())
        return found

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
        for path in (folder / name for name in named.files for folder in (*file.parents[:2], Path.cwd())):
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
