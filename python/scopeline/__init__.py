"""A scope profiler that is cheap enough to leave on.

with perf_guard("info"):  # prints a time line on exit
    with scope("attention"):
        ...
"""

# Importing must stay quick: nothing below loads typing, NumPy or any other large module.
from scopeline import _integrations
from scopeline._loading import load
from scopeline._model.finding import Finding
from scopeline._model.row import Row
from scopeline._native import ROOT, WITH_PROFILER, Parent, count, here, perf_guard, scope, tag
from scopeline._native import VERSION as _VERSION
from scopeline._profile import Call, Profile
from scopeline._recording import hooks as _hooks
from scopeline._recording.decorators import operator
from scopeline._recording.profiler import Profiler
from scopeline._recording.schedule import Schedule

__all__ = [
    "ROOT",
    "WITH_PROFILER",
    "Call",
    "Finding",
    "Parent",
    "Profile",
    "Profiler",
    "Row",
    "Schedule",
    "count",
    "here",
    "load",
    "operator",
    "perf_guard",
    "scope",
    "tag",
]
__version__: str = _VERSION

_hooks.connect_native_module()
_integrations.register_all()


def load_ipython_extension(shell: object) -> None:
    """`%load_ext scopeline` calls this, to add the %%scopeline magic."""
    from scopeline._ipython.magic import register

    register(shell)
