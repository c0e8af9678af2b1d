"""A result belongs to the code that made it, wherever that code lies; and a library's model runs as it is."""

import hashlib
import importlib
import os
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import torch
from own_data import cells

import bench
from bench.core.errors import one_line, unknown
from bench.core.registry import MODELS
from bench.experiment.overrides import parse_list, parse_value

RUN = "run --scale smoke --jobs 1 --pde burgers"
NET = """
import importlib, json, os, runpy, sys
import torch
{top}

class Net(torch.nn.Module):
    def forward(self, u):
        {inside}
        return K * u
"""
# The model's file, its reference, its lines at the top and inside `forward`, and the file that defines K.
LAYOUTS = {
    "beside it": ("net.py", "net.py", "from factor import K", "", "factor.py"),
    "on the path": ("nets/net.py", "nets/net.py", "from factor import K", "", "factor.py"),
    "in a function": ("nets/net.py", "nets/net.py", "", "from factor import K", "nets/factor.py"),
    "no __init__": ("net.py", "net.py", "from parts.deep.factor import K", "", "parts/deep/factor.py"),
    "relative": ("a/pkg/net.py", "a/pkg/net.py", "from .factor import K", "", "a/pkg/factor.py"),
    "relative, up": ("pkg/sub/net.py", "pkg/sub/net.py", "", "from ..factor import K", "pkg/factor.py"),
    "module": ("pkg/net.py", "pkg.net", "from other.factor import K", "", "other/factor.py"),
    "own path": ("a/net.py", "a/net.py", "sys.path.append('lib')", "from factor import K", "lib/factor.py"),
    "by name": ("a/net.py", "a/net.py", "", "K = importlib.import_module('fac' + 'tor').K", "a/factor.py"),
    "by path": ("a/net.py", "a/net.py", "K = runpy.run_path('b/factor.py')['K']", "", "b/factor.py"),
    "settings": ("net.py", "net.py", "K = int(open('k.cfg').read()[-1])", "", "k.cfg"),
    "settings in parts": (
        "a/net.py",
        "a/net.py",
        "K = int(open(os.path.join(os.path.dirname(__file__), '..', 'configs', 'k.cfg')).read()[-1])",
        "",
        "configs/k.cfg",
    ),
    "settings, and a save": (
        "net.py",
        "net.py",
        "K = int(open('k.cfg').read()[-1])\ndef keep(net, path): torch.save(net, path)",
        "",
        "k.cfg",
    ),
}


def write(path, text):
    """Always with the same time of change, so that Python would trust a stale .pyc file."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    os.utime(path, (1e9, 1e9))


def factor_of(plugin):
    model = plugin.cls(bench.build_model("persistence", channels=1, grid=(8,)).problem, plugin.cls.Options())
    return model.rollout(torch.ones(1, 1, 8), 1).mean().item()


@pytest.fixture(autouse=True)
def project(cli, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    for name in ("factor", "pkg", "pkg.net", "other", "other.factor"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_to_any_file_that_a_model_runs_makes_a_new_version(layout):
    file, place, top, inside, helper = LAYOUTS[layout]
    write(file, NET.format(top=top, inside=inside))
    plugins = []
    for factor in (2, 3):
        write(helper, f"K = {factor}")
        plugins.append(MODELS.get(f"{place}:Net"))
        assert factor_of(plugins[-1]) == factor
    assert plugins[0].version != plugins[1].version == MODELS.get(f"{place}:Net").version
    assert plugins[0].declared == plugins[1].declared
    assert plugins[0].origin.endswith(f"{place}:Net")


@pytest.mark.parametrize(
    "writing",
    [
        "torch.save(1, 'out.txt')",
        "NAME = 'out.txt'; path = os.path.join('.', NAME); open(path, 'a').write('x')",
        "def note(text, path='out.txt'): print(text, file=open(path, mode='a'), flush=True)\nnote(1)",
        "def keep(path): torch.save(1, path)\nkeep('out.txt')",
    ],
)
def test_a_file_that_the_code_writes_is_no_part_of_its_version(writing):
    write("net.py", NET.format(top=writing, inside=""))
    first = MODELS.get("net.py:Net").version
    write("out.txt", "other")
    assert MODELS.get("net.py:Net").version == first


def test_an_edit_to_a_file_that_an_option_names_is_a_new_run(cli):
    init = "    def __init__(self, config=None, log=None): super().__init__(); self.k = float(open(config).read())"
    text = NET.format(top="", inside="K = self.k") + f"{init}; print(1, file=open(log, 'a'))"
    write("net.py", text)
    errors, keys = [], []
    for factor in ("1", "0", "0"):
        write("k.cfg", factor)
        assert (
            cli(RUN, "--model net.py:Net --set Net.config=k.cfg --set Net.log=out.txt --set normalise=false").code == 0
        )
        (cell,) = cells().values()
        errors.append(cell.results[0].one_step["rel_l2"])
        keys.append(cell.results[0].key)
    assert errors[0] < 0.1
    assert errors[1] == pytest.approx(1)
    assert keys[1] == keys[2]


def test_a_run_gets_the_code_that_it_was_planned_with_or_stops():
    write("net.py", NET.format(top="", inside="from factor import K"))
    write("factor.py", "K = 2")
    planned = MODELS.get("net.py:Net")
    write("factor.py", "K = 3")
    assert factor_of(MODELS.get("net.py:Net")) == 3
    assert factor_of(MODELS.get(planned.reference, planned.version)) == 2
    with pytest.raises(bench.UsageError, match="planned with"):  # as on a worker that starts after the edit
        MODELS.get(planned.reference, "-0123456789ab")


def test_two_models_keep_their_own_helpers_inside_functions():
    for folder, factor in (("one", 2), ("two", 3)):
        write(f"{folder}/net.py", NET.format(top="", inside="from factor import K"))
        write(f"{folder}/factor.py", f"K = {factor}")
    assert [factor_of(plugin) for plugin in [MODELS.get(f"{x}/net.py:Net") for x in ("one", "two", "one")]] == [2, 3, 2]


def test_a_package_that_the_caller_has_imported_is_read_anew_and_left_alone():
    write("pkg/__init__.py", "")
    write("pkg/net.py", NET.format(top="K = 2", inside=""))
    callers, path = importlib.import_module("pkg.net"), list(sys.path)
    write("pkg/net.py", NET.format(top="K = 3", inside=""))
    assert factor_of(MODELS.get("pkg.net:Net")) == 3
    assert (sys.modules["pkg.net"], callers.K, sys.path) == (callers, 2, path)


def test_a_single_file_is_versioned_by_its_bytes_alone():
    write("net.py", text := NET.format(top="import numpy; K = 1", inside=""))
    write("unrelated.py", "")
    assert MODELS.get("net.py:Net").version == f"-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


@pytest.mark.parametrize(("name", "factorised"), [("FNO", False), ("TFNO", True)])
def test_a_librarys_model_runs_as_it_is(cli, name, factorised):
    values = [
        "n_modes=[8]",
        "hidden_channels=4",
        "norm=group_norm",
        "channel_mlp_dropout=0.1",
        "positional_embedding=None",
    ]
    options = [f"--set={name}.{value}" for value in (*values, "history=2")]
    assert (reply := cli(RUN, f"--model fno --model neuralop.models:{name}", options)).code == 0, reply
    assert {model for _, model in cells()} == {"fno", name}
    network = bench.load_model(f"neuralop.models:{name}").network
    assert (network.in_channels, network.positional_embedding, bool(network.factorization)) == (2, None, factorised)
    assert MODELS.get(f"neuralop.models:{name}").version == f"-{version('neuraloperator')}"
    assert cli(RUN, f"--model neuralop.models:{name}", options[1:]).refused("n_modes is missing")
    assert cli(RUN, f"--model neuralop.models:{name} --set {name}.depth=2", options).refused("depth")


def test_list_and_dict_arguments_are_options_and_enter_a_key_only_once_set():
    arguments = "def __init__(self, width=2, skips=[1], extra=None): super().__init__(); self.got = skips, extra"
    write("net.py", f"import torch\nclass Net(torch.nn.Module):\n    {arguments}")
    assert MODELS.get("net.py:Net").cls.Options().model_dump() == {"width": 2}
    model = bench.build_model("net.py:Net", channels=1, grid=(8,), skips=[2, 3], extra={"a": 1})
    assert model.network.got == ([2, 3], {"a": 1})


def received(arguments, **options):
    """What a constructor with these arguments gets, through the stored form of its options."""
    head = f"import numpy as np, torch\nclass Net(torch.nn.Module):\n    def __init__(self, {arguments}):"
    write("net.py", f"{head}\n        super().__init__(); self.got = locals()")
    cls, problem = MODELS.get("net.py:Net").cls, bench.build_model("persistence", channels=2, grid=(8,)).problem
    stored = cls.Options.parse(options, "Net").model_dump(mode="json")
    return cls(problem, cls.Options.parse(stored, "Net")).network.got


@pytest.mark.parametrize(
    ("arguments", "options", "expected"),
    [
        ("in_channels, out_channels, channels=64", {}, {"out_channels": 2, "channels": 64}),
        ("in_channels, out_channels, channels", {}, {"channels": 2}),
        ("channels=1, dims=2, grid=(4, 4)", {}, {"channels": 2, "dims": 1, "grid": (8,)}),
        ("channels=(8, 16), dims=[96, 192], grid=True", {}, {"channels": (8, 16), "dims": [96, 192], "grid": True}),
        ("dropout=0, depth=1", {"dropout": 0.1, "depth": 3}, {"dropout": 0.1, "depth": 3}),
        ("bound=float('inf'), top=None", {"top": float("inf")}, {"bound": float("inf"), "top": float("inf")}),
        ("gain=np.float64(2), size=torch.Size([3]), acts=(abs,)", {}, {"gain": 2, "size": (3,), "acts": (abs,)}),
        ("model_config=None, copy=1, _k=1", {"model_config": {"a": ["None"]}}, {"model_config": {"a": [None]}}),
    ],
)
def test_a_constructor_gets_the_arguments_that_it_means(arguments, options, expected):
    got = received(arguments, **options)
    assert {key: got[key] for key in expected} == expected


def test_widths_named_channels_can_be_set(cli):
    init = "    def __init__(self, in_channels, out_channels, channels): super().__init__(); self.got = channels"
    write("net.py", NET.format(top="K = 1", inside="") + f"{init}\n    name = property(str)")
    assert cli(RUN, "--model net.py:Net --set Net.channels=(8,16)").code == 0
    assert bench.load_model("net.py:Net").network.got == [8, 16]


def test_a_value_in_pythons_spelling_is_not_taken_for_text():
    values = {"False": False, "(8,)": [8], ".5": 0.5, "[True, None]": [True, "None"], "{'a': 1}": {"a": 1}}
    values |= {text: text for text in ("None", "group_norm", "1,2", "a b", "{1}", "2j", "1] + [2", "007")}
    assert {text: parse_value(text) for text in values} == values
    assert parse_list("True,False") == [True, False]


@pytest.mark.parametrize("method", ["advance", "decode"])
def test_a_model_that_returns_one_channel_of_two_is_not_broadcast(cli, method):
    lines = ["import bench, torch", "class Net(bench.Model):", "def advance(self, u, params): return self.conv(u)"]
    lines += ["def __init__(self, *given): super().__init__(*given); self.conv = torch.nn.Conv1d(2, 2, 1)"]
    lines += [f"def {method}(self, u, *params): return self.conv(u)[:, :1]"]
    write("net.py", "\n".join(lines[:2] + [f"    {line}" for line in lines[2:]]))
    data = torch.randn(6, 5, 2, 8).numpy()
    (error,) = bench.run(data=data, axes="ntcx", models="net.py:Net", scale="smoke").error
    assert ", 1, 8) for a frame" in error


@pytest.mark.parametrize(
    ("line", "got"), [("return u, u", "a tuple"), ("return u.numpy()", "a ndarray"), ("u = u[0]", "shape (1, 8)")]
)
def test_a_module_that_returns_no_frame_is_named(line, got):
    write("net.py", NET.format(top="K = 1", inside=line))
    with pytest.raises(bench.UsageError) as caught:
        factor_of(MODELS.get("net.py:Net"))
    assert str(caught.value) == f"Net returned {got} for a frame (1, 1, 8)"


def test_an_error_in_a_module_names_the_shape_that_it_was_given():
    write("net.py", NET.format(top="K = torch.ones(5)", inside=""))
    with pytest.raises(RuntimeError) as caught:
        factor_of(MODELS.get("net.py:Net"))
    assert one_line(caught.value).endswith("(given one input of shape (1, 1, 8))")


def test_a_module_that_cannot_take_a_history_says_so(cli):
    write("net.py", NET.format(top="K = 1", inside=""))
    assert cli(RUN, "--model net.py:Net --set history=2").refused("in_channels", "history")


def test_an_unknown_name_gets_a_short_line_whatever_its_length():
    assert len(str(unknown("setting", "x" * 10**6, (f"name{n}" for n in range(5000))))) < 450
