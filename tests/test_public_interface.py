"""The public names. A line of public_interface.txt may grow; one that goes needs an upgrade step.

To add to it: python tests/test_public_interface.py > tests/public_interface.txt
"""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import scopeline
from scopeline._cli.app import COMMANDS, command_named
from scopeline._cli.parser import CommandParser
from scopeline._report.views import VIEWS


def public_modules(package):
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def spelled(name, value):
    if not callable(value):
        return name
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return name
    public = (one for one in parameters if one.name != "self" and not one.name.startswith("_"))
    plain = [one.replace(annotation=one.empty) for one in public]
    return name + re.sub(r"<.*?>", "...", str(inspect.Signature(plain)))


def names_in(module):
    for name in module.__all__:
        value, full_name = getattr(module, name), f"{module.__name__}.{name}"
        # Results are made by the library alone.
        is_result = isinstance(value, type) and name not in MADE_BY_USERS
        yield full_name if is_result else spelled(full_name, value)
        if isinstance(value, type):
            members = {*dir(value), *getattr(value, "__dataclass_fields__", ())}
            if name == "Callback":  # the rest is its trainer's
                members = {one for one in vars(value) if not hasattr(value.__base__, one)}
            for member in sorted(one for one in members if not one.startswith("_")):
                yield spelled(f"{full_name}.{member}", getattr(value, member, None))


def interface():
    for module in public_modules(scopeline):
        yield from names_in(module)
    for name in COMMANDS:
        yield f"scopeline {name} {' '.join(CommandParser(command_named(name)).options)}"
    yield from (f"view {name}" for name in sorted(VIEWS))
    headers = (Path(scopeline.__file__).parent / "include/scopeline").iterdir()
    macros = {m for file in headers for m in re.findall(r"#define (\w+)", file.read_text())}
    yield from sorted(one for one in macros if not re.search("_DETAIL_|_API|_IF_OFF|_H(PP)?$", one))


MADE_BY_USERS = "Profiler", "Collector", "Schedule", "Layer", "Architecture"


def test_it_is_as_promised():
    promised = Path(__file__).with_name("public_interface.txt").read_text().splitlines()
    assert list(interface()) == promised


if __name__ == "__main__":
    print(*interface(), sep="\n")
