"""Which of the numbers beside a field are physical parameters."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from xarray import Variable

from bench.data.readers.dimensions import letter_of

_LAYOUT = r"[dn][txyz]|t_?(min|max|end|final)|periodic|_.*|(valid|actual)_(min|max|range)|missing_value"
_ALONE = r"number|count|process|year|month|day|duration(_s)?|[txyz]{1,2}s?|times?"
# Words that make a name an index, bookkeeping, or a description of the initial state, which models see anyway; or an
# outcome of the run, which would give its future away.
_WORDS = (
    r"(seed|id|idx|index|indice|sample|trajectory|traj|member|reali[sz]ation|run|job|set|write|iteration|iter|step|frame)s?"
    r"|ensemble|case|batch|fold|split|shard|rank|pid|version|created|creation|date|timestamp|elapsed|runtime|walltime"
    r"|wall_?(time|clock)|cpu|nprocs?|file|time_taken|data_length|init|initial|ic|start|[txyz]_?0|dam_radius"
    r"|final|last|error|residual"
)


def is_physical(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[\s.-]+", "_", name).lower()
    return not re.fullmatch(rf"{_LAYOUT}|{_ALONE}|(.*_)?({_WORDS})(_.*)?", words)


def numbers(values: Mapping[str, Any]) -> dict[str, float]:
    """Those values that are single finite numbers. YAML leaves a number such as 5E-4 as text."""
    found = {}
    for name, value in values.items():
        try:
            if math.isfinite(number := float(np.asarray(value).item())):
                found[name] = number
        except (TypeError, ValueError):
            continue
    return found


def parameters(attrs: Mapping[str, Any], arrays: Mapping[str, Variable] = {}, count: int = 1) -> dict[str, Any]:
    """The physical ones among attributes, and among arrays that hold one number or one for each of `count` runs."""
    found: dict[str, Any] = numbers(attrs)
    for name, array in arrays.items():
        if array.dtype.kind != "c" and array.size == max(array.shape, default=1) in (1, count):
            values = array.values.ravel()
            whole = array.dtype.kind in "iu" or (array.dims == (name,) and values[0] in (0, 1))
            counting = whole and values.size > 2 and (np.diff(values) == 1).all()
            if not counting and letter_of(name, array) != "t":
                found[name] = values
    return {name: values for name, values in found.items() if is_physical(name)}
