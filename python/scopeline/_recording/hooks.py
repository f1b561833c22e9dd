"""Connects the native module to the Python half of the package."""

import atexit
import os
import sys

from scopeline import _native
from scopeline._native import scope
from scopeline._profile import Profile
from scopeline._recording.children import invite_children
from scopeline._recording.decorators import decorate, name_of
from scopeline._recording.endings import watch_endings
from scopeline._recording.sampling import allow_sampling
from scopeline._recording.streams import current_stream, given_stream
from scopeline._report.printing import print_report


def connect_native_module() -> None:
    _native.install_hooks(
        decorate,
        name_of,
        Profile,
        _print_guard,
        given_stream,
        current_stream,
        _as_amount,
        _as_label,
    )
    # Frameworks destroy their CUDA contexts as the interpreter shuts down.
    atexit.register(_native.shut_down_gpu)
    measure_guard_cost()
    if _native.ENABLED:
        os.register_at_fork(after_in_child=watch_endings)
        allow_sampling()
    if _native.open_tickets():  # the library began to record as it was loaded
        invite_children()


def measure_guard_cost() -> None:
    """Lets reports say how much of a row is the profiler's own. It takes about 0.1 ms."""
    _native.measure_guard_cost(_run_empty_scopes)


def _run_empty_scopes(count: int) -> None:
    for _ in range(count):
        with scope("scope"):
            pass


def _print_guard(data: _native.ProfileData) -> None:
    print_report(data.guard_report, sys.stderr)


def _as_amount(given: object) -> float | None:
    """For count(). None if it only stands for a number while PyTorch traces a model."""
    from numbers import Real

    if isinstance(given, Real):
        if not 0 <= given <= 1e30:  # type: ignore[operator]
            raise ValueError("count() needs an amount from 0 to 1e30")
        return float(given)
    if (torch := sys.modules.get("torch")) and (
        torch.jit.is_tracing() or isinstance(given, torch.fx.Proxy | torch.SymInt | torch.SymFloat)
    ):
        return None
    # Reading a tensor would wait for its device, and change the times that are being measured.
    raise TypeError(f"count() needs an int or a float as its amount, not {type(given).__name__}")


def _as_label(given: object) -> object:
    """For tag(), which must not raise for a value that it cannot show."""
    from numbers import Integral, Real

    try:
        if isinstance(given, Integral) and -(2**63) <= int(given) < 2**63:
            return int(given)
        if isinstance(given, Real) and not isinstance(given, Integral):
            return float(given)
        # Showing a tensor would wait for its device.
        if not hasattr(given, "__dlpack__"):
            return str.__str__(str(given))
    except Exception:
        pass
    return f"<{type(given).__name__}>"
