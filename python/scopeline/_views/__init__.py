"""The reports. A view makes a table of a profile's data, and lays out its own text."""

from importlib import import_module
from pkgutil import iter_modules

from scopeline._arguments import check_choice
from scopeline._views import timeline
from scopeline._views.view import View

VIEWS = dict(timeline.VIEWS)  # the defaults are listed first
for _module in iter_modules(__path__):
    VIEWS |= getattr(import_module(f"{__name__}.{_module.name}"), "VIEWS", {})


def find_view(name: str, iterations: int | None) -> View:
    check_choice("view", name, VIEWS)
    if iterations and name != "mxnet":
        raise ValueError(f"only the mxnet view has figures per iteration, not {name}")
    return VIEWS[name]
