"""The functions named bench_* in a user's file, as the cells of a sweep."""

import importlib.util
import inspect
import math
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from scopeline._arguments import check_choice
from scopeline.bench._measure import Workload, users_workload
from scopeline.bench._method import DTYPES, check_callable, check_threads
from scopeline.bench._sweep import Cell, plain, points

Maker = Callable[..., Any]

_PREFIX = "bench_"
_EXAMPLE = "def bench_mlp(batch, seq_len): return layer, x"


@dataclass(frozen=True)
class Setting:
    """What all cells share. A function gets those that it has a parameter for."""

    device: str
    dtype: str
    backward: bool


class UsersFile:
    def __init__(self, name: str) -> None:
        self._path = Path(name).absolute()
        self._path.open("rb").close()  # says what is wrong with it
        try:
            names = vars(_imported(self._path))
        except (Exception, SystemExit) as error:
            raise ValueError(self._explained(error)) from error
        self.makers: dict[str, Maker] = {
            key.removeprefix(_PREFIX): value
            for key, value in names.items()
            if key.startswith(_PREFIX) and callable(value)
        }
        if not self.makers:
            raise ValueError(f"{name} has no function named {_PREFIX}*, such as `{_EXAMPLE}`")

    def cells(
        self,
        layers: Sequence[str],
        given: Mapping[str, Sequence[Any]],
        defaults: Mapping[str, Sequence[Any]],
        threads: Sequence[int | None],
        setting: Setting,
    ) -> list[Cell]:
        """Each function goes over the axes that it has parameters for."""
        check_choice("dtype", setting.dtype, DTYPES)
        counts = [check_threads(count) for count in threads]
        cells, unused = [], set(given)
        for layer in layers:
            check_choice("layer", layer, self.makers)
            axes = _axes_for(layer, self.makers[layer], given, defaults, setting)
            unused -= axes.keys()
            for point in points({"threads": counts, **axes}):
                count = point.pop("threads")
                parameters = {"layer": layer, **{key: plain(at) for key, at in point.items()}}
                make = partial(_workload, self.makers[layer], point, setting)
                cells.append(Cell(parameters, count, make, explain=self._explained))
        if unused:
            raise ValueError(f"no function that is timed has a parameter {min(unused)}")
        return cells

    def _explained(self, error: BaseException) -> str:
        """With the last line that ran of the user's file."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self._path)]
        place = "".join(f", line {line}" for line in lines[-1:])
        return f"{self._path.name}{place}: {type(error).__name__}: {error}"


def _imported(path: Path) -> object:
    """With its folder on the path, as for a script, but not as __main__."""
    name = f"{path.stem}_" if path.stem in sys.modules else path.stem
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    # Not from cached bytecode, which misses an edit within the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _axes_for(
    layer: str,
    make: Maker,
    given: Mapping[str, Sequence[Any]],
    defaults: Mapping[str, Sequence[Any]],
    setting: Setting,
) -> dict[str, Sequence[Any]]:
    axes: dict[str, Sequence[Any]] = {}
    for name, parameter in inspect.signature(make).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            axes |= {key: values for key, values in given.items() if key not in axes}
        elif name in given:
            axes[name] = given[name]
        elif parameter.default is parameter.empty and name not in vars(setting):
            if name not in defaults:
                raise ValueError(f"{_PREFIX}{layer} needs {name}: give --grid {name}=VALUE,VALUE")
            axes[name] = defaults[name]
    return axes


def _workload(make: Maker, point: Mapping[str, Any], setting: Setting) -> Workload:
    wanted = inspect.signature(make).parameters
    passed = {key: value for key, value in vars(setting).items() if key in wanted}
    made = make(**point, **passed)
    function, *inputs = made if isinstance(made, tuple) and made else [made]
    if not callable(function):
        raise TypeError(f"it must return what to call, and then any inputs: `{_EXAMPLE}`")
    check_callable("what it returns", function)
    torch = sys.modules.get("torch")
    if torch and any(
        isinstance(one, torch.nn.Module | torch.Tensor) for one in (function, *inputs)
    ):
        from scopeline.bench._users_module import torch_workload

        backward = setting.backward and "backward" not in passed
        workload = torch_workload(function, inputs, setting.device, setting.dtype, backward)
    else:
        plain_setting = vars(Setting("cpu", "float32", False))
        for key, value in vars(setting).items():
            if value != plain_setting[key] and key not in passed:
                raise TypeError(f"for --{key} it needs a parameter {key}, or to return tensors")
        workload = users_workload(partial(function, *inputs), None, None, None, setting.dtype)
        workload = replace(workload, settings={"dtype": setting.dtype} if "dtype" in passed else {})
    return replace(workload, tokens=_tokens(point, inputs))


def _tokens(point: Mapping[str, Any], inputs: Sequence[Any]) -> int | None:
    """Only if the input shows them: a step of decoding takes one token, whatever the length."""
    sizes = point.get("batch"), point.get("seq_len")
    shape: Any = tuple(getattr(inputs[0], "shape", ()))[:2] if inputs else ()
    shows_them = shape in (sizes, sizes[::-1])
    return math.prod(shape) if shows_them else None
