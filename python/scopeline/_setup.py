"""Connects the native module to the Python half of the package."""

import atexit
import os
import sys

from scopeline import _native
from scopeline._integrations.import_watch import when_imported
from scopeline._native import scope
from scopeline._profile import Profile
from scopeline._recording.children import count_spawned_workers, invite_children
from scopeline._recording.decorators import decorate, name_of
from scopeline._recording.endings import watch_endings
from scopeline._report.printing import print_report


def connect_native_module() -> None:
    _native.install_hooks(decorate, name_of, Profile, _print_guard)
    # Frameworks destroy their CUDA contexts as the interpreter shuts down.
    atexit.register(_native.shut_down_gpu)
    measure_guard_cost()
    when_imported("torch._dynamo", _connect_compiler, "its graphs are not timed")
    when_imported("torch.jit", _connect_torchscript, "it may refuse code that has scopes")
    when_imported("torch.fx", _connect_fx, "it may refuse a decorated forward()")
    if _native.ENABLED:
        when_imported("multiprocessing.spawn", count_spawned_workers, "its workers are not counted")
        os.register_at_fork(after_in_child=watch_endings)
    if _native.open_tickets():  # the library began to record as it was loaded
        invite_children()


def measure_guard_cost() -> None:
    """Lets reports say how much of a row is the profiler's own. It takes about 0.1 ms."""
    _native.measure_guard_cost(_run_empty_scopes)


def _connect_compiler() -> None:
    from scopeline._integrations.compiling import connect

    connect()


def _connect_torchscript() -> None:
    from scopeline._integrations.scripting import connect_torchscript

    connect_torchscript()


def _connect_fx() -> None:
    from scopeline._integrations.scripting import connect_fx

    connect_fx()


def _run_empty_scopes(count: int) -> None:
    for _ in range(count):
        with scope("scope"):
            pass


def _print_guard(data: _native.ProfileData) -> None:
    print_report(data.guard_report, sys.stderr)
