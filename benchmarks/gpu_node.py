"""Checks, benchmarks and the paper's scale on a GPU node that has no network. It needs only the standard library.

    python benchmarks/gpu_node.py fetch --python 3.12    # where there is a network; then copy the clone and wheels/
    python benchmarks/gpu_node.py run --minutes 9        # on the node; the same command goes on from where it stopped

The node needs torch, NumPy, SciPy, pandas, matplotlib and pip. Results and logs end up in gpu-run.tar.gz.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# What training and the checks import. Their full requirements would bring ten times as much.
PACKAGES = """
    annotated-doc certifi charset-normalizer click cloudpickle dask deepxde distributed execnet filelock h5py hypothesis
    idna iniconfig locket markdown-it-py mdurl msgpack neuraloperator<2.1 opt-einsum platformdirs pluggy psutil
    py-cpuinfo pygments pytest pytest-benchmark pytest-xdist pywavelets pyyaml requests rich
    safetensors setuptools shellingham sortedcontainers tblib tensorly tensorly-torch toolz tornado tqdm typer
    urllib3 xarray zict
"""
PLATFORMS = ("manylinux_2_28_x86_64", "manylinux_2_17_x86_64", "manylinux2014_x86_64")
TO_FINISH = 20  # seconds kept back for stopping and for the archive
FIRST = "--model afno --model fno --model pino --model wno --model deeponet --model fno-residual --model persistence"
PAPER = tomllib.loads((ROOT / "bench/paper/paper.toml").read_text(encoding="utf-8"))
READING = " ".join(f"--set {key}={value}" for key, value in PAPER["reading"].items())
# The most informative first: the paper's own amplitudes, then its Tables I and II, then the rest.
RUNS = {
    "weak-and-ks": f"--pde burgers-weak --pde allen-cahn-weak --pde ks {FIRST} {READING}",
    "ns": f"--pde ns --model afno --model fno --model persistence {READING}",
    "table-1": f"--suite long-horizon {READING}",
    "table-2": f"--suite cross-re {READING}",
    "all": "--suite all",
}


def fetch(options):
    options.wheels.mkdir()
    pip = [sys.executable, "-m", "pip", "--quiet"]
    target = ["--only-binary=:all:", f"--python-version={options.python}", *(f"--platform={p}" for p in PLATFORMS)]
    download = [*pip, "download", "--dest", options.wheels, *target]
    subprocess.run([*download, "--no-deps", *PACKAGES.split()], check=True)
    subprocess.run([*download, "pydantic"], check=True)  # with the one version of its core that it accepts
    print(f"{sum(path.stat().st_size for path in options.wheels.iterdir()) / 1e6:.0f} MB in {options.wheels}")


def stages(device, scale):
    """By name: the arguments of Python, and whether the stage can go on after it is stopped."""
    pytest, run = ["-m", "pytest", "-q", "-p", "no:cacheprovider"], f"-m bench run --device {device} --results".split()
    speed = [
        ROOT / "benchmarks/test_against_neuraloperator.py",
        "--device",
        device,
        "--benchmark-quiet",
    ]
    return {
        "checks": ([*pytest, ROOT / "tests/harness/test_cuda.py", "-n", "auto", "--maxprocesses", "8"], False),
        "benchmarks": ([*pytest, *speed], False),
        "quick": ([*run, "quick", "--suite", "leaderboard", *(["--scale", scale] if scale != "paper" else [])], True),
    } | {name: ([*run, scale, "--scale", scale, *words.split()], True) for name, words in RUNS.items()}


def install(wheels, site):
    """The wheels and a copy of this clone, in a folder of their own, so that the node's Python stays as it is."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--upgrade", "--target", site]
    subprocess.run([*pip, *wheels.glob("*.whl")], check=True)
    subprocess.run([*pip, "--no-build-isolation", ROOT], check=True, env=os.environ | {"PYTHONPATH": str(site)})


def attempt(arguments, folder, log, seconds, graphs=False):
    """The exit code, or None if time ran out."""
    environment = os.environ | {"PYTHONPATH": str(folder / "site"), "BENCH_CACHE": str(folder / "cache")}
    environment.setdefault("BENCH_CUDA_GRAPHS", str(int(graphs)))
    with log.open("a") as file:
        where = {"cwd": folder / "out", "env": environment, "stdout": file, "stderr": file}
        child = subprocess.Popen([sys.executable, *arguments], start_new_session=True, **where)
        try:
            return child.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if child.poll() is None:  # runs go on from their checkpoints, so nothing has to be put away
                os.killpg(child.pid, signal.SIGKILL)


def run(options):
    end, folder = time.monotonic() + 60 * options.minutes - TO_FINISH, options.folder.resolve()
    out, archive = folder / "out", folder.with_name(f"{folder.name}.tar.gz")
    if archive.exists() and not out.exists():  # a fresh node has no checkpoints, but need not repeat finished runs
        with tarfile.open(archive) as tar:
            tar.extractall(out, filter="data")
    if not (folder / "site" / "bench").exists():
        install(options.wheels, folder / "site")
    (out / "logs").mkdir(parents=True, exist_ok=True)
    # Without a GPU the checks would all be skipped, and pass.
    probe = f"from bench.system.devices import pick_device; pick_device({options.device!r})"
    if attempt(["-c", probe], folder, log := out / "logs" / "device.log", 120) != 0:
        return log.read_text().splitlines()[-1]
    journal = out / "logs" / "stages.json"
    ended = json.loads(journal.read_text()) if journal.exists() else {}
    waiting = {name: stage for name, stage in stages(options.device, options.scale).items() if name not in ended}
    for place, (name, (arguments, resumes)) in enumerate(waiting.items()):
        began = time.monotonic()
        code = attempt(arguments, folder, out / "logs" / f"{name}.log", end - began, ended.get("checks") == "passed")
        # A stage that starts afresh each time, and is too long for a whole slice, must not hold up the others.
        if code is not None or not (resumes or place):
            ended[name] = "passed" if code == 0 else "cut short" if code is None else "FAILED"
            journal.write_text(json.dumps(ended))
        print(f"{name}: {ended.get(name, 'to be continued')}, {time.monotonic() - began:.0f} s", flush=True)
        if code is None:
            break
    shutil.make_archive(str(folder), "gztar", out)
    faulty = [name for name, outcome in ended.items() if outcome != "passed"]
    print(f"Wrote {archive.name}." + (f" See its logs for {', '.join(faulty)}." if faulty else ""))
    return bool(faulty)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("verb", choices=["fetch", "run"])
    parser.add_argument("--wheels", type=Path, default=Path("wheels"))
    parser.add_argument("--python", default="3.12", help="the node's version, for fetch")
    parser.add_argument("--minutes", type=float, default=9)
    parser.add_argument("--folder", type=Path, default=Path("gpu-run"))
    parser.add_argument("--device", default="cuda", help="cpu, for a rehearsal")
    parser.add_argument("--scale", default="paper", help="smoke, for a rehearsal")
    chosen = parser.parse_args()
    sys.exit({"fetch": fetch, "run": run}[chosen.verb](chosen))
