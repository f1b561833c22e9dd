"""The arithmetic of products, convolutions and attention, from a described call's inputs.

The conventions are those of torch.utils.flop_counter, which a trace's reader need not have.
"""

import json
import re
from math import prod

from scopeline._model.records import Shape

Dims = list[int]

_PRODUCTS = {"mm": 0, "bmm": 0, "_scaled_mm": 0, "_int_mm": 0, "addmm": 1, "baddbmm": 1}
_ATTENTION = re.compile(r"_?scaled_dot_product_\w*?attention(_for_cpu)?(_backward)?")


def flops_per_second(shape: Shape) -> float | None:
    """The host's time counts only for inputs that are known to be its own."""
    times = shape.gpu or (shape if all(one.device == "cpu" for one in shape.arrays) else None)
    flops = flops_of_call(shape)
    return flops * 1e9 / times.mean_ns if flops and times and times.mean_ns else None


def flops_of_call(shape: Shape) -> int | None:
    name, dims = shape.type.removeprefix("aten::"), [one.dims for one in shape.arrays]
    if name == shape.type or any(size < 0 for one in dims for size in one):
        return None
    try:
        if name in _PRODUCTS:
            left, right = dims[_PRODUCTS[name] :][:2]
            return 2 * prod(left) * right[-1]
        if attention := _ATTENTION.fullmatch(name):
            return _attention(dims, bool(attention[2]))
        if name == "convolution":
            return _convolution(dims[0], dims[1], shape.settings)
        if name == "convolution_backward":
            gradient, given, weight = dims[:3]
            is_transposed, wanted = _setting(shape.settings, 7), _setting(shape.settings, 10)
            return (
                2 * prod(given if is_transposed else gradient) * prod(weight[1:]) * sum(wanted[:2])
            )
    except (LookupError, ValueError, TypeError, ZeroDivisionError):  # the trace lacks an input
        return None
    return None


def _attention(dims: list[Dims], is_backward: bool) -> int:
    query, key, value = dims[is_backward:][:3]
    pairs = 2 * prod(query[:-1]) * key[-2]
    return pairs * (3 * query[-1] + 2 * value[-1] if is_backward else query[-1] + value[-1])


def _convolution(given: Dims, weight: Dims, settings: dict[str, str]) -> int:
    if _setting(settings, 6):  # transposed
        return 2 * prod(given) * prod(weight[1:])
    axes = len(weight) - 2
    strides, paddings, dilations = ((_setting(settings, at) * axes)[:axes] for at in (3, 4, 5))
    sides = zip(given[2:], weight[2:], strides, paddings, dilations, strict=True)
    positions = prod(
        (size + 2 * padding - dilation * (extent - 1) - 1) // stride + 1
        for size, extent, stride, padding, dilation in sides
    )
    return 2 * given[0] * positions * prod(weight)


def _setting(settings: dict[str, str], position: int) -> Dims:
    value: Dims = json.loads(settings[str(position)].lower())
    return value
