"""The reports. A view chooses a profile's records, as a table of data and as text or sections."""

from importlib import import_module
from pkgutil import iter_modules

from scopeline._arguments import check_choice
from scopeline._report.views import timeline
from scopeline._report.views.request import View

VIEWS = dict(timeline.VIEWS)  # the defaults are listed first
for _module in iter_modules(__path__):
    VIEWS |= getattr(import_module(f"{__name__}.{_module.name}"), "VIEWS", {})


def find_view(name: str, **options: object) -> View:
    """Refuses an option that is given and would be ignored."""
    check_choice("view", name, VIEWS)
    for option, value in options.items():
        if value and option not in VIEWS[name].takes.split():
            others = ", ".join(key for key, view in VIEWS.items() if option in view.takes.split())
            raise ValueError(f"the {name} view takes no {option}: leave it out, or use {others}")
    return VIEWS[name]
