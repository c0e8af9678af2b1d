"""Trained models as safetensors files that also say how to rebuild the network. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from bench.core.errors import UsageError, brief, one_line, refuse_newer
from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.registry import MODELS, PDES
from bench.system.devices import computing
from bench.system.randomness import seeded
from bench.training.state import capture, device_of, made_up_batch, restore

FILE = "safetensors"
VERSION = 2
_NOTES = "afno-bench"


def write(path: Path, tensors: dict[str, Tensor], notes: dict[str, Any]) -> None:
    # Copies, because safetensors refuses tied weights. It has no complex numbers of double precision either.
    copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    pairs = {name: torch.view_as_real(tensor) for name, tensor in copies.items() if tensor.dtype == torch.complex128}
    text = json.dumps({"version": VERSION, "complex": list(pairs), **notes})
    path.write_bytes(safetensors.torch.save(copies | pairs, {_NOTES: text}))


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            notes = json.loads((file.metadata() or {})[_NOTES])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        refuse_newer(path, notes["version"], VERSION)
        return tensors | {name: torch.view_as_complex(tensors[name]) for name in notes.pop("complex", ())}, notes
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError, json.JSONDecodeError) as error:
        raise UsageError(f"{path} is not a weights file of afno-bench ({one_line(error)})") from error


def save(
    path: Path, model: Model, reference: str, seconds: float, version: str | None = None, seed: int | None = None
) -> None:
    """Write a model, and make sure that the file gives it back.

    Args:
        reference, version: of the model's plug-in.
        seconds: the time that it took to train.
        seed: the one that it was built under; by default, that of the enclosing `seeded` block.
    """
    tensors, values = capture(model)
    version = version or MODELS.get(reference).version
    notes = {
        "model": reference,
        "code": version,
        "seed": torch.initial_seed() if seed is None else seed,
        "options": model.options.model_dump(mode="json"),
        "problem": model.problem.model_dump(mode="json"),
        "seconds": seconds,
        "state": values,
    }
    write(path, tensors, notes)
    trained = _probe(model)
    restore(model, tensors, values)
    reloaded = _probe(load(path, device_of(model), reference, version)[0])
    # Sums on a GPU need not come out the same twice.
    allowed = (1e-4 if trained.is_cuda else 1e-6) * trained.nan_to_num(0, 0, 0).abs().max().item()
    if not torch.allclose(reloaded, trained, rtol=0, atol=allowed, equal_nan=True):
        path.unlink()
        raise UsageError(
            f"{model.name} predicts otherwise once it is saved and loaded, so it is not scored: it keeps state outside "
            "its attributes, such as in a global variable or a closure, or draws on a source that no seed fixes"
        )


def _probe(model: Model) -> Tensor:
    """The model's second frame from a fixed input."""
    modes = {part: part.training for part in model.modules()}
    with computing(torch.get_num_threads()), seeded(0, device_of(model)), torch.no_grad():
        rollout = made_up_batch(model, horizon=2).rollout(model.eval())
        rollout.skip(2)
        field = rollout.field().clone()
    for part, mode in modes.items():
        part.training = mode
    return field


def load(
    path: Path, device: torch.device, reference: str | None = None, version: str | None = None
) -> tuple[Model, float]:
    """The model, and the seconds that it took to train.

    A file never causes code to run: the class of a user's model must be installed, or given as `reference`.
    With a `version`, only that code will do.
    """
    tensors, notes = read(path)
    if missing := {"model", "options", "problem", "seconds"} - notes.keys():
        raise UsageError(f"{path} is damaged, or holds no trained model: it lacks {', '.join(sorted(missing))}")
    if reference is None and ":" in notes["model"]:
        raise UsageError(f"{path} holds the model {brief(notes['model'])}; name that class yourself to load it")
    plugin, problem = MODELS.get(reference or notes["model"], version), Problem.parse(notes["problem"], str(path))
    # Trained weights outlive an edit to a user's PDE.
    if problem.equation and problem.equation.reference not in PDES.built_in and version is None:
        problem = problem.replace(equation=problem.equation.replace(version=""))
    # Under the seed of its training, so that what it draws and keeps out of reach, as in a closure, is the same.
    with computing(torch.get_num_threads()), seeded(notes.get("seed", 0), device):
        model = plugin.fresh()(problem, plugin.cls.Options.parse(notes["options"], plugin.name)).to(device)
        try:
            restore(model, tensors, notes.get("state", {}), same_code=notes.get("code") == plugin.version)
        except (RuntimeError, KeyError) as error:
            raise UsageError(f"the weights in {path} do not fit {plugin.name}: {one_line(error):.200}") from error
    return model.eval(), notes["seconds"]
