"""Data flows one way, so a part may use only the parts below it."""

import ast
import re

import pytest

from support.checks import ROOT

PACKAGE = ROOT / "python/scopeline"

# From the bottom up. A module belongs to the longest name that it starts with.
PYTHON_LAYERS = {
    "plumbing": "_native _arguments _optional _record _import_watch _decoding _suggestions",
    "guards": "_decorators _wrappers _generators _stand_ins _streams _operators _schedule",
    "data": "_row _selection _table _spelling _events _printing _saving "
    "_checkpoint _folders _runs _rank_matching",
    "views": "_views",
    "renderers": "_render _export _html _notebook",
    "profiles": "_profile _loading",
    "recordings": "_profiler _output _children _endings",
    "tools": "bench torch compat _magic _compiling _html.sweep_page _html.comparison_page",
    "entry points": "__init__ __main__ _setup _scripting _start_up _cli",
}
HEIGHTS = {
    name: height for height, names in enumerate(PYTHON_LAYERS.values()) for name in names.split()
}

NATIVE_USES = {
    "profile": [],
    "trace": ["profile/"],
    "cuda": ["profile/text", *(f"runtime/{n}" for n in ("clock", "counter", "harmless", "limits"))],
    "runtime": ["profile/", "cuda/", "scopeline/"],
    "abi": ["profile/", "runtime/", "scopeline/"],
    "bindings": ["profile/", "trace/", "runtime/", "scopeline/"],
}


def height_of(module):
    parts = module.split(".")
    prefixes = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
    return next((HEIGHTS[prefix] for prefix in prefixes if prefix in HEIGHTS), None)


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "scopeline":
            yield from (f"{node.module}.{alias.name}".partition(".")[2] for alias in node.names)


def test_python_imports():
    faults = []
    for file in PACKAGE.rglob("*.py"):
        module = ".".join(file.relative_to(PACKAGE).with_suffix("").parts)
        assert height_of(module) is not None, f"give {module} a layer"
        for used in imports_of(file):
            # A public name comes from the recordings' layer or below.
            height = HEIGHTS["_profiler"] if height_of(used) is None else height_of(used)
            if height > height_of(module):
                faults.append(f"{module} imports {used}")
    assert faults == []


@pytest.mark.parametrize("folder", NATIVE_USES)
def test_native_includes(folder):
    allowed = (f"{folder}/", "build_id.hpp", *NATIVE_USES[folder])
    files = list((ROOT / "csrc" / folder).glob("*.[ch]pp"))
    used = [
        (file.name, one)
        for file in files
        for one in re.findall(r'#include "(.*)"', file.read_text())
    ]
    assert used
    assert [(name, header) for name, header in used if not header.startswith(allowed)] == []
    assert folder == "bindings" or not any("<Python.h>" in file.read_text() for file in files)
