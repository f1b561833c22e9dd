"""PyTorch's private names, by feature. A version that lacks one loses only that feature."""

import functools
from enum import Enum

import torch

from scopeline._optional import warn_of_version

_MODES = """_C._push_on_torch_dispatch_stack _C._pop_torch_dispatch_stack _C._get_dispatch_stack_at
    _C._len_torch_dispatch_stack utils._python_dispatch.TorchDispatchMode
    _ops.HigherOrderOperator.dispatch"""
_UNNOTICED = "_C.DisableTorchFunction _C._DisableTorchDispatch"


class Feature(Enum):
    """What the user is told without it, and its names under `torch`."""

    MODELS = (
        "its models are not timed",
        """nn.Module._call_impl nn.Module._compiled_call_impl _C.DisableTorchFunction
        _C._is_tracing _C._get_tracing_state""",
    )
    BACKWARD = (
        "backward passes are not timed",
        """_C.DisableTorchFunction autograd.Variable._execution_engine _C._ImperativeEngine
        _C._is_multithreading_enabled _C._set_multithreading_enabled
        utils.checkpoint._recomputation_hook
        utils.checkpoint.CheckpointFunction._backward_cls""",
    )
    OPERATORS = "its operators are not timed", _MODES
    FLOPS = (
        "FLOPs are not counted",
        f"""{_MODES} {_UNNOTICED} _C.DispatchKey _C._TorchDispatchModeKey _C._get_dispatch_mode
        _C._current_autograd_node _C._is_any_autocast_enabled _C._dispatch_has_kernel
        _C._dispatch_has_kernel_for_dispatch_key _C._autograd._get_sequence_nr
        _subclasses.fake_tensor.FakeTensor utils._python_dispatch._disable_current_modes""",
    )
    TENSORS = (
        "its tensors are not followed",
        f"{_UNNOTICED} _C._is_tracing _C._autograd._get_sequence_nr",
    )
    # Any other way to a saved tensor unpacks it, which may recompute or copy it.
    SAVED = "what is saved for backward is not measured", "_C._autograd.SavedTensor.data"


def require(names: str) -> None:
    """For names that are used later, when it would be the program that gets the error."""
    for name in names.split():
        functools.reduce(getattr, name.split("."), torch)


@functools.cache
def has(feature: Feature) -> bool:
    """If not, it says so once."""
    lost, names = feature.value
    try:
        require(names)
    except AttributeError as error:
        warn_of_version("torch", lost, error)
        return False
    return True
