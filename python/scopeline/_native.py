"""Python imports this only where the compiled module of the same name is absent."""

from scopeline._pure.guards import *  # noqa: F403
from scopeline._pure.results import *  # noqa: F403
from scopeline._pure.results import compiled_only

STANDS_IN = True
WITH_PROFILER = ENABLED = False
VERSION = "0.1.0"


def __getattr__(name: str) -> type:
    """The rest can be imported, and raises if it is called."""
    if name.startswith("__"):
        raise AttributeError(name)
    return compiled_only(name)
