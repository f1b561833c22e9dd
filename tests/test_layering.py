"""A part uses only the parts below it, and no parts use each other in a circle."""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name

import pytest

from support.checks import ROOT

# Lowest first. Parts on one line may use each other, but not in a circle.
PYTHON_LAYERS = (
    "_pure _native _build _arguments _optional",
    "_model",
    "_findings",
    "_io _report",
    "_profile _loading _row",
    "_recording",
    "__init__ torch _integrations _ipython bench compat transformers lightning prometheus",
    "_strip",
    "_cli _start_up __main__",
)
NATIVE_LAYERS = (
    "include",
    "base",
    "os",
    "profile",
    "profile/analysis",
    "profile/text",
    "format",
    "cuda",
    "recorder",
    "session",
    "collectors checkpoint",
    "abi",
    "bindings",
)
# Beside C++'s own, which have no suffix. The last three are the compiler's.
PORTABLE_HEADERS = "stddef.h stdint.h locale.h wchar.h cpuid.h cxxabi.h unwind.h"
PYTHON_HEADERS = "Python.h", "structmember.h", "nanobind/"


def python_uses(package):
    """Pairs of modules, such as ("_io/runs", "_io/checkpoint"), from imports of any form."""
    files = {
        file.relative_to(package).with_suffix("").as_posix(): file
        for file in (*package.rglob("*.pyi"), *package.rglob("*.py"))
    }

    def module_of(dotted):
        parts = dotted.split(".")[1:]
        for count in range(len(parts), -1, -1):
            for module in "/".join(parts[:count]), "/".join([*parts[:count], "__init__"]):
                if module in files:
                    return module
        raise AssertionError(f"{package} has no __init__.py")

    for module, file in files.items():
        if file.suffix == ".py":
            inside = ".".join([package.name, *module.split("/")[:-1]])
            for name in imported_names(file, inside):
                if name.partition(".")[0] == package.name:
                    yield module, module_of(name)


def imported_names(file, inside):
    for node in ast.walk(ast.parse(file.read_text())):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                base = resolve_name("." * node.level + (node.module or ""), inside)
                yield from (f"{base}.{alias.name}" for alias in node.names)
            case ast.Call(args=[ast.Constant(str(name)), *_]):
                if ast.unparse(node.func).endswith(("import_module", "__import__")):
                    yield resolve_name(name, inside)


def includes(sources):
    for file in sources.rglob("*.[ch]*"):
        for mark, header in re.findall(
            r'^\s*#\s*include\s*([<"])(.*?)[>"]', file.read_text(), re.M
        ):
            yield file, header, mark == "<"


def native_uses(sources):
    """Pairs of files. A header that is generated belongs to no folder."""
    for file, header, _ in includes(sources):
        for used in file.parent / header, sources / header, sources / "include" / header:
            if used.is_file():
                yield tuple(one.resolve().relative_to(sources).as_posix() for one in (file, used))
                break


def system_includes(sources):
    faults = []
    for file, header, is_external in includes(sources):
        name = file.relative_to(sources).as_posix()
        allowed = ("scopeline/", *PORTABLE_HEADERS.split())
        allowed += PYTHON_HEADERS * name.startswith("bindings/")
        is_system = is_external and "." in header and not header.startswith(allowed)
        if is_system and (not name.startswith("os/") or header.startswith(PYTHON_HEADERS)):
            faults.append(f"{name} includes {header}")
    return sorted(faults)


def upward_uses(uses, layers):
    heights = {part: height for height, parts in enumerate(layers) for part in parts.split()}

    def height_of(file):
        parts = [part for part in heights if f"{file}/".startswith(f"{part}/")]
        assert parts, f"give {file} a layer"
        return heights[max(parts, key=len)]

    return sorted(
        {f"{user} uses {used}" for user, used in uses if height_of(used) > height_of(user)}
    )


def cycles(uses):
    """At most one among the files and subfolders of each folder."""
    graphs = defaultdict(lambda: defaultdict(set))
    for user, used in uses:
        user, used = user.split("/"), used.split("/")
        for depth, (first, second) in enumerate(zip(user, used, strict=False)):
            if first != second:
                graphs["/".join(user[:depth])][first].add(second)
                break
    found = {}
    for folder, graph in graphs.items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            found[folder] = set(error.args[1])
    return found


def test_python_layers():
    assert upward_uses(python_uses(ROOT / "python/scopeline"), PYTHON_LAYERS) == []


def test_python_has_no_cycles():
    assert cycles(python_uses(ROOT / "python/scopeline")) == {}


def test_native_layers():
    assert upward_uses(native_uses(ROOT / "csrc"), NATIVE_LAYERS) == []


def test_native_code_has_no_cycles():
    assert cycles(native_uses(ROOT / "csrc")) == {}


def test_only_os_includes_the_systems_headers():
    assert system_includes(ROOT / "csrc") == []


def tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    "statement",
    [
        "import scopeline._cli.app",
        "import os, scopeline._cli.app as app",
        "from scopeline._cli import app",
        "from scopeline._cli.app import run",
        "from .._cli import app",
        "def late():\n    from .._cli.app import run",
        "importlib.import_module('scopeline._cli.app')",
    ],
)
def test_an_import_of_any_form_is_noticed(tmp_path, statement):
    files = {
        "__init__.py": "",
        "_cli/app.py": "import scopeline._io.runs",
        "_io/runs.py": statement,
    }
    uses = list(python_uses(tree(tmp_path / "scopeline", files)))
    assert upward_uses(uses, PYTHON_LAYERS) == ["_io/runs uses _cli/app"]
    assert cycles(uses) == {"": {"_cli", "_io"}}


def test_cycles_inside_a_package_are_noticed():
    circle = [("bench/a", "bench/b"), ("bench/b", "bench/c/one"), ("bench/c/two", "bench/a")]
    assert cycles(circle) == {"bench": {"a", "b", "c"}}
    assert cycles(circle[1:]) == {}


def test_a_new_part_needs_a_layer():
    with pytest.raises(AssertionError, match="give _new a layer"):
        upward_uses([("_new", "_native")], PYTHON_LAYERS)


def test_native_faults_are_noticed(tmp_path):
    files = {
        "os/clock.hpp": "#include <unistd.h>\n#include <Python.h>",
        "profile/row.hpp": '#include "text/table.hpp"\n#include <vector>',
        "profile/text/table.hpp": "#  include <sys/ioctl.h>\n#include <wchar.h>",
        "collectors/gpu/a.hpp": '#include "collectors/counts/b.hpp"',
        "collectors/counts/b.hpp": '#include "os/clock.hpp"',
        "collectors/counts/b.cpp": '#include "../gpu/a.hpp"',
    }
    uses = list(native_uses(tree(tmp_path, files)))
    assert upward_uses(uses, NATIVE_LAYERS) == ["profile/row.hpp uses profile/text/table.hpp"]
    assert cycles(uses) == {"collectors": {"gpu", "counts"}}
    assert system_includes(tmp_path) == [
        "os/clock.hpp includes Python.h",
        "profile/text/table.hpp includes sys/ioctl.h",
    ]
