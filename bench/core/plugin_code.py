"""Running a user's code, as it was when it was read, apart from the caller's modules and from other users' code."""

import builtins
import hashlib
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import torch

from bench.core.errors import UsageError, brief, one_line
from bench.core.plugin_files import Sources, files_below, find_own, is_own, mentions
from bench.core.plugin_globals import Globals
from bench.system.devices import computing
from bench.system.installed import is_installed, library_version
from bench.system.randomness import seeded


class Code:
    """One version of the user's code behind a place, which is `/path/to/file.py` or `package.module`.

    Its modules are compiled from the bytes that its digest was taken of, never from a .pyc file. They import
    through this object, also inside functions, so two models can each have their own `utils.py`.
    """

    def __init__(self, place: str) -> None:
        self.place, self.sources = place, Sources()
        self.modules: dict[str, ModuleType] = {}
        self.folders: list[str] = []  # searched before the caller's sys.path
        self.globals = Globals(place)
        self._imported: dict[object, ModuleType] = {}
        self._ran: set[tuple[Path, str]] = set()
        importlib.invalidate_caches()
        self.name, self.file, self.package = self._locate()
        self._digest(self.sources)  # reads the files, and finds which module names are the user's
        # Every process draws the same numbers at import, and what the code sets for the process is undone.
        with computing(torch.get_num_threads()), seeded(0), self._entered():
            self.module = self._run()
        self._starts = set(self._ran)
        self.digest = self._digest(self.sources, self._starts)
        if self.sources.loads_by_name:  # a file that it runs by its path imports through sys.path alone
            sys.path += [folder for folder in self.folders if folder not in sys.path]

    @property
    def search(self) -> list[str]:
        return [*self.folders, *map(_absolute, sys.path)]

    @property
    def stays_as_read(self) -> bool:
        """Whether an edit cannot reach it. It can if the code opens files, or loads modules by name, as it runs."""
        return not self.sources.loads_by_name and all(file.suffix == ".py" for file in self.sources.contents)

    def is_current(self) -> bool:
        """Whether the files that would be read now are the ones that were."""
        importlib.invalidate_caches()
        try:
            return self._finds_same_file() and self._digest(Sources(), self._starts) == self.digest
        except OSError:
            return False

    def fingerprints(self, defined: object) -> list[str]:
        """Of this code, and of the module behind a class or function: a digest, or an installed library's version."""
        name = getattr(defined, "__module__", "")
        module = self.modules.get(name) or sys.modules.get(name, self.module)
        file, top = getattr(module, "__file__", None), module.__name__.partition(".")[0]
        if module is self.module and self.file:
            return [self.digest]
        if file is None:  # typed into a notebook, where nothing tells what the class uses
            own = os.urandom(6).hex()
        elif is_installed(file) or top == "bench":
            own = library_version(top)
        else:
            own = self.sources.digest(_with_package(Path(file).resolve(), module.__package__ or ""), self.search)
        return list(dict.fromkeys(filter(None, [self.digest, own])))

    def _locate(self) -> tuple[str, Path | None, str]:
        """The module's name, its file if that is the user's, and its package."""
        if not self.place.endswith(".py"):
            found = dict(find_own(self.place, self.search))
            if self.place not in found or not found[self.place].has_location:
                return self.place, None, ""
            file = Path(str(found[self.place].origin)).resolve()
            self.sources.packages.add(self.place.partition(".")[0])
            return self.place, file, self.place if file.stem == "__init__" else self.place.rpartition(".")[0]
        file = Path(self.place).resolve()
        levels = mentions(source := self.sources.read(file)).levels
        depth = min(levels, len(file.parents) - 1)
        while (file.parents[depth] / "__init__.py").exists() and depth + 1 < len(file.parents):
            depth += 1
        package = ".".join(file.parent.parts[len(file.parent.parts) - depth :])
        if not levels:  # a script, beside which its imports are found
            self.folders = [str(file.parent), str(file.parents[depth])]
            return f"bench_plugin_{hashlib.sha256(bytes(file) + source).hexdigest()[:12]}", file, ""
        self.folders = [str(file.parents[depth]), str(file.parent)]
        self.sources.packages.add(package.partition(".")[0])
        return package if file.stem == "__init__" else f"{package}.{file.stem}", file, package

    def _finds_same_file(self) -> bool:
        if self.place.endswith(".py"):
            return Path(self.place).resolve() == self.file
        spec = dict(find_own(self.place, self.search)).get(self.place)
        return (Path(spec.origin).resolve() if spec and spec.origin else None) == self.file

    def _digest(self, sources: Sources, ran: set[tuple[Path, str]] | None = None) -> str:
        return sources.digest([*_with_package(self.file, self.package), *(ran or ())], self.search) if self.file else ""

    def _run(self) -> ModuleType:
        if not self.name.startswith("bench_plugin_"):
            return importlib.import_module(self.name)
        loader = _Loader(self, self.name, str(self.file))
        spec: Any = spec_from_file_location(self.name, self.file, loader=loader)
        module = sys.modules[self.name] = self.modules[self.name] = module_from_spec(spec)
        loader.exec_module(module)
        return module

    @contextmanager
    def _entered(self) -> Iterator[None]:
        """Within this block, sys.modules and sys.path are this code's. The caller's own modules return after it."""
        if self in sys.meta_path:
            yield
            return
        tops = self.sources.packages | {name.partition(".")[0] for name in self.modules}
        tops -= {name.partition(".")[0] for name, module in list(sys.modules.items()) if _is_compiled(module)}
        aside = {
            name: sys.modules.pop(name)
            for name, module in list(sys.modules.items())
            if name.partition(".")[0] in tops or (_owner(module) and not name.startswith("bench_plugin_"))
        }
        path, known = list(sys.path), set(sys.modules)
        sys.modules.update(self.modules)
        sys.path[:] = search = self.search
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self.folders[:0] = [_absolute(folder) for folder in sys.path if folder not in search]
            sys.path[:] = path
            for name in sys.modules.keys() - known:
                if _owner(sys.modules[name]) is self or name.partition(".")[0] in tops:
                    self.modules[name] = sys.modules[name]
            self.globals.remember(module for module in self.modules.values() if _owner(module))
            sys.modules.update({n: m for n, m in aside.items() if n not in sys.modules or not _owner(m)})

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """As a finder of Python's import system: the user's own modules get this code's loader."""
        if name.partition(".")[0] in ("bench", *sys.builtin_module_names):
            return None
        spec = PathFinder.find_spec(name, path) if path else dict(find_own(name, sys.path)).get(name)
        if spec is None or not (spec.origin or "").endswith(".py") or not is_own(spec):
            return None
        spec.loader = _Loader(self, name, str(spec.origin))
        return spec

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """`__import__` for this code's modules."""
        work = partial(builtins.__import__, name, globals, locals, fromlist, level)
        if level or name.partition(".")[0] in self.sources.packages or name not in sys.modules:
            module = self._once((name, tuple(fromlist or ()), level and globals["__package__"], level), work)
        else:
            module = work()
        return self._importlib if module is importlib else module

    @cached_property
    def _importlib(self) -> ModuleType:
        """`importlib` for this code's modules, since its `import_module` does not call `__import__`."""

        def import_module(name: str, package: str | None = None) -> ModuleType:
            return self._once((name, package), partial(importlib.import_module, name, package))

        module = ModuleType("importlib")
        vars(module).update(import_module=import_module, __getattr__=partial(getattr, importlib))
        return module

    def _once(self, key: object, work: Callable[[], ModuleType]) -> ModuleType:
        """An import. One inside a function runs at every call, and only the first has anything to do."""
        if self in sys.meta_path:
            return work()
        if key not in self._imported:
            with computing(torch.get_num_threads()), seeded(0), self._entered():
                self._imported[key] = work()
        return self._imported[key]


_LATEST: dict[str, Code] = {}


def current_code(place: str) -> Code:
    """The code at a place, which is run again only once it has been edited."""
    if place not in _LATEST or not _LATEST[place].is_current():
        _LATEST[place] = Code(place)
    return _LATEST[place]


def code_behind(kind: str, reference: str) -> tuple[Code, str]:
    """The current code and the name in it that file.py:name or package.module:name stands for."""
    place, _, attribute = reference.rpartition(":")
    if place.endswith(".py"):
        place = str(Path(place).expanduser().resolve())
    try:
        return current_code(place), attribute
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load the {kind} {brief(reference)}: {one_line(error)}") from error


class _Loader(SourceFileLoader):
    def __init__(self, code: Code, name: str, path: str) -> None:
        super().__init__(name, path)
        self.code = code

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.code.sources.read(Path(self.path).resolve()), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        self.code._ran.add((Path(self.path).resolve(), module.__package__ or ""))
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self.code._import}
        super().exec_module(module)


def _with_package(file: Path, package: str) -> list[tuple[Path, str]]:
    """A file of a package counts with all the others in its folder."""
    return [(file, package), *(files_below(file.parent, package) if (file.parent / "__init__.py").exists() else ())]


def _absolute(folder: str) -> str:
    return str(Path(folder).absolute())


def _file_of(module: ModuleType) -> str:
    # Through its dictionary, since asking a lazy module for an attribute would load it.
    return str(_namespace(module).get("__file__") or "")


def _namespace(module: ModuleType) -> dict[str, Any]:
    return object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}


def _owner(module: ModuleType) -> Code | None:
    loader = _namespace(module).get("__loader__")
    return loader.code if isinstance(loader, _Loader) else None


def _is_compiled(module: ModuleType) -> bool:
    """A package with compiled parts, such as an editable install of torch, cannot be loaded a second time."""
    file = _file_of(module)
    return file.endswith((".so", ".pyd")) and not is_installed(file)
