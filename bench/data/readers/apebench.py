"""APEBench's export (Koehler et al. 2024): <name>_train.npy and <name>_test.npy beside <name>.json."""

import json

from bench.data.readers.containers import Container, blamed_on
from bench.data.readers.parameters import numbers
from bench.data.readers.parts import Field, Part


def read(file: Container) -> list[Part] | None:
    name, _, split = file.path.stem.rpartition("_")
    notes = file.path.with_name(f"{name}.json")
    if file.kind != ".npy" or split not in ("train", "test") or not notes.is_file():
        return None
    with blamed_on(notes):
        about = json.loads(notes.read_bytes())
    if not isinstance(about, dict) or "info" not in about:
        return None
    info = numbers(about["info"])
    part = Part(
        file.path,
        "APEBench",
        [Field.of(file, "u", "ntcxyz"[: max(4, len(file.arrays["u"].shape))])],
        spacings={"t": info.get("dt")},
        lengths=[info["domain_extent"]] if "domain_extent" in info else (),
        periodic=[True],
        may_repeat_end=False,
        split="train" if split == "train" else "test",
    )
    return [part]
