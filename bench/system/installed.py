"""Telling installed libraries, which change with their version, from a user's files, which change with any edit."""

import hashlib
import sysconfig
from functools import cache
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


@cache
def is_installed(path: str) -> bool:
    """Whether a file or folder is part of Python or of an installed library. An editable install is not."""
    real = Path(path).resolve()
    return real.is_relative_to(_STANDARD_LIBRARY) or not {"site-packages", "dist-packages"}.isdisjoint(real.parts)


@cache
def library_version(package: str) -> str:
    """The version of the library behind a top-level package. It is read once, as the library itself is."""
    versions = []
    for found in map(distribution, sorted(set(packages_distributions().get(package, ())))):
        versions.append(found.version)
        if found.read_text("direct_url.json"):  # installed from a folder or a repository, where edits keep the version
            sources = sorted(
                f"{file} {file.hash.value}" for file in found.files or () if file.hash and file.suffix == ".py"
            )
            versions.append(hashlib.sha256("".join(sources).encode()).hexdigest()[:12])
    return "+".join(versions)
