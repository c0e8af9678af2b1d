"""The package as users install it, away from the checkout. Its dependencies are those of the test environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(form, tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    for folder in ("bench", "models", "datasets"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    pip, alone = (sys.executable, "-m", "pip"), ("--no-deps", "--no-build-isolation", "--no-index")
    if form == "wheel":
        call(*pip, "wheel", *alone, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for step in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            call(*git, *step)
        package = f"git+{source.as_uri()}"
    call(*pip, "install", *alone, "--target", site, package)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bench", "bin"}
    wanted = {path.relative_to(source) for path in (source / "bench").rglob("*") if path.is_file()}
    for plugins in ("models", "datasets"):
        wanted |= {"bench" / path.relative_to(source) for path in (source / plugins).rglob("*.py")}
    assert not {path for path in wanted if not (site / path).exists()}

    work.mkdir()
    outside = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in call(sys.executable, "-c", "import bench.models.afno as m; print(m.__file__)", **outside)
    choice = ["--scale", "smoke", "--pde", "burgers", "--model", "afno", "--model", "fno"]
    call(site / "bin/bench", "run", "--suite", "long-horizon", *choice, **outside)
    call(site / "bin/bench", "table", "--out", "table1.tex", **outside)
    assert "AFNO" in (work / "table1.tex").read_text()
