"""A plug-in's source files: running them, and telling when they have changed."""

import hashlib
import importlib
import sys
from functools import cache
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType


def run_file(file: str) -> ModuleType:
    """A file as a module, run again only once it is edited. As for a script, the files beside it can be imported."""
    return _run(file, _digest(file))


def fingerprints(*modules: ModuleType) -> list[str]:
    return list(dict.fromkeys(_digest(str(module.__file__)) for module in modules))


def _digest(file: str) -> str:
    """A digest of a source file and of the files beside it that it imports."""
    folder = Path(file).parent
    files = (
        folder.rglob("*.py") if (folder / "__init__.py").exists() else _imported(file, Path(file).read_bytes()).values()
    )
    return hashlib.sha256(b"".join(name.read_bytes() for name in sorted(files))).hexdigest()[:12]


@cache
def _imported(file: str, _content: bytes) -> dict[str, Path]:
    """The file and the modules beside it that it imports, by name."""
    finder = ModuleFinder(path=[str(Path(file).parent)], excludes=["bench"])
    finder.run_script(file)
    return {name: Path(found) for name, module in finder.modules.items() if (found := vars(module)["__file__"])}


@cache
def _run(file: str, fingerprint: str) -> ModuleType:
    module = sys.modules[f"bench_plugin_{fingerprint}"] = ModuleType(f"bench_plugin_{fingerprint}")
    module.__file__ = file
    folder, source = str(Path(file).parent), Path(file).read_bytes()
    # The files beside it are run afresh too: they may have been edited, or be another plug-in's.
    for name in _imported(file, source).keys() - {"__main__"}:
        sys.modules.pop(name, None)
    importlib.invalidate_caches()
    sys.path.insert(0, folder)
    try:
        exec(compile(source, file, "exec"), vars(module))
    finally:
        sys.path.remove(folder)
        sys.path += [folder] * (folder not in sys.path)  # for imports inside its functions
    return module
