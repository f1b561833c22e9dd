"""Which operators and layers launched which kernels."""

import re
from collections import Counter
from typing import NamedTuple

from scopeline._model.kernel_names import short_names
from scopeline._model.scope_tree import TRACED_STEPS
from scopeline._model.selection import gpu_rows
from scopeline._native import ProfileData

_MODULE, _BACKWARD = "nn.Module: ", "autograd::engine::evaluate_function: "


class Launch(NamedTuple):
    """One kernel's calls from one path, which is None for those from no known scope."""

    kernel: str
    short_name: str
    path: str | None
    operator: str | None
    layer: str | None
    calls: int
    total_ns: int
    percent: float  # of all GPU work

    @property
    def launcher(self) -> str:
        if self.path is None:
            return "(no known scope)"
        return " > ".join(filter(None, dict.fromkeys([self.layer, self.operator])))


def launches_of(data: ProfileData) -> list[Launch]:
    """Longest first. Empty unless some kernel's launch is known."""
    if not (launchers := data.launchers()):
        return []
    kernels, names, parents = gpu_rows(data, "name"), data.names(), data.parents()
    short, whole = (
        short_names(one.name for one in kernels),
        sum(one.self_ns for one in kernels) or 1,
    )
    calls = Counter({one.name: one.calls + one.open for one in kernels})
    times = Counter({one.name: one.total_ns for one in kernels})
    is_imported = not data.processes()
    annotations = {one.path for one in data.entries(None) if one.category == "user_annotation"}

    found = []
    for one in launchers:
        chain = [one.path]
        while (parent := parents[chain[-1]]) >= 0:
            chain.append(parent)
        path, kernel = "/".join(names[at] for at in reversed(chain)), names[one.kernel]
        place: tuple[str | None, str | None]
        if is_imported:
            around = [(names[at], at in annotations) for at in chain[1:]]
            place = names[one.path], _layer_among(around)
        else:
            place = _split(path)
        count, time = round(one.calls), round(one.total_ns)
        found.append(Launch(kernel, short[kernel], path, *place, count, time, 100 * time / whole))
        calls[kernel] -= count
        times[kernel] -= time
    found += [
        Launch(name, short[name], None, None, None, count, times[name], 100 * times[name] / whole)
        for name, count in (+calls).items()
    ]
    return sorted(found, key=lambda one: -one.total_ns)


def _layer_among(around: list[tuple[str, bool]]) -> str | None:
    """Innermost first, each with whether it is the user's annotation. A module is preferred."""
    for prefix in _MODULE, _BACKWARD:
        if named := next((name for name, _ in around if name.startswith(prefix)), None):
            return named.removeprefix(prefix)
    return next((name for name, is_own in around if is_own and name not in TRACED_STEPS), None)


def _split(path: str) -> tuple[str | None, str | None]:
    """A recording's path as its operator, if any, and its layer, with repeated blocks folded."""
    above, _, last = re.sub(r"(?<=\.)\d+(?=/|$)", "*", path).rpartition("/")
    if "::" in last:
        return last, above or None
    return None, f"{above}/{last}" if above else last
