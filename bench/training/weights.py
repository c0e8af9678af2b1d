"""Trained models as safetensors files that also say how to rebuild the network. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from bench.core.errors import UsageError, one_line, refuse_newer
from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.registry import MODELS

FILE = "safetensors"
VERSION = 1
_NOTES = "afno-bench"


def state(model: Model) -> dict[str, Tensor]:
    # neuraloperator keeps functions in its state, under `_metadata`.
    return {name: value for name, value in model.state_dict().items() if isinstance(value, Tensor)}


def write(path: Path, tensors: dict[str, Tensor], notes: dict[str, Any]) -> None:
    # Copies, because safetensors refuses tied weights.
    copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    path.write_bytes(safetensors.torch.save(copies, {_NOTES: json.dumps({"version": VERSION, **notes})}))


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            notes = json.loads((file.metadata() or {})[_NOTES])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise UsageError(f"{path} is not a weights file of afno-bench ({one_line(error)})") from error
    refuse_newer(path, notes["version"], VERSION)
    return tensors, notes


def save(path: Path, model: Model, reference: str, seconds: float) -> None:
    notes = {
        "model": reference,
        "options": model.options.model_dump(mode="json"),
        "problem": model.problem.model_dump(mode="json"),
        "seconds": seconds,
    }
    write(path, state(model), notes)


def load(path: Path, device: torch.device, reference: str | None = None) -> tuple[Model, float]:
    """The model, and the seconds that it took to train.

    A file never causes code to run: the class of a user's model must be installed, or given as `reference`.
    """
    tensors, notes = read(path)
    if reference is None and ":" in notes["model"]:
        raise UsageError(f"{path} holds the model {notes['model']}; name that class yourself to load it")
    plugin, problem = MODELS.get(reference or notes["model"]), Problem.model_validate(notes["problem"])
    with torch.random.fork_rng([]):
        model = plugin.cls(problem, plugin.cls.Options.parse(notes["options"], plugin.name))
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise UsageError(f"the weights in {path} do not fit {plugin.name}: {one_line(error):.200}") from error
    return model.to(device).eval(), notes["seconds"]
