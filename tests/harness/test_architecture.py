"""Imports run one way, and the harness knows no model or PDE."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from bench.core.registry import MODELS, PDES

ROOT = Path(__file__).parents[2]
BELOW = {
    "numerics": set(),
    "accel": set(),
    "core": {"numerics", "accel", "system"},  # system takes only its errors from core
    "system": {"core", "accel"},
    "solvers": {"core", "numerics", "system"},
    "layers": {"core", "solvers", "numerics", "accel"},
    "data": {"core", "solvers", "numerics", "system"},
    "training": {"core", "data", "accel", "system"},
    "evaluation": {"core", "numerics", "accel", "system"},
    "store": {"core", "system"},
    "predictions": {"core", "numerics", "system", "data", "training", "evaluation", "store", "experiment"},
    "experiment": {"core", "accel", "solvers", "system", "data", "training", "evaluation", "store"},
    "drift": {"core", "system", "store"},
    "report": {"core", "system", "evaluation", "store"},
    "paper": {"core", "store", "report"},
    "../models": {"core", "solvers", "numerics", "layers"},
    "../datasets": {"core", "numerics"},
}


def nodes(folder):
    return [(path, node) for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]


def imported(folder):
    """Every name that the folder's files import, in full. Relative imports are the plug-ins' own."""
    for _, node in nodes(folder):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level or ".." in folder.parts
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", BELOW)
def test_a_package_imports_only_those_below_it(package):
    used = {name.split(".")[1] for name in imported(ROOT / "bench" / package) if name.startswith("bench.")}
    assert used - {package} <= BELOW[package]


def test_every_package_has_its_place():
    packages = {path.parent.name for path in (ROOT / "bench").glob("*/__init__.py")}
    assert packages - {"cli", "suites"} <= BELOW.keys()


def test_the_harness_names_no_model_or_pde():
    names = {*MODELS.built_in, *PDES.built_in} - {"linear"}  # also the name of a method of every PDE
    found = [
        (path.name, n.value) for path, n in nodes(ROOT / "bench") if isinstance(n, ast.Constant) and n.value in names
    ]
    assert not found


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from bench.cli.app import invoke; invoke(['--help'])", ["torch", "numpy", "pydantic"]),
        ("import bench.report.overview", ["torch"]),
        ("from bench.core.registry import MODELS; MODELS.names()", ["neuralop", "deepxde", "pywt", "distributed"]),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, heavy):
    script = f"import sys; {code}; print([name for name in {heavy} if name in sys.modules], end='')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.endswith(
        "[]"
    )
