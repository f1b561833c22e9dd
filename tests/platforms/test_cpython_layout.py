"""Holds what the binding assumes of CPython's private structures against CPython's own headers."""

import os
import sys
import sysconfig

import pytest

from support.checks import ROOT
from support.native import run

pytestmark = pytest.mark.skipif(not (ROOT / "csrc").exists(), reason="needs the sources")

NEW = sys.version_info >= (3, 13)
FRAME = {
    "executable": "f_executable" if NEW else "f_code",
    "previous": "previous",
    "object": "frame_obj",
    "instruction": "instr_ptr" if NEW else "prev_instr",
    "owner": "owner",
}
FIELDS = {
    ("FrameFields", "_PyInterpreterFrame"): FRAME,
    ("ContextFields", "PyContext"): {
        "previous": "ctx_prev",
        "variables": "ctx_vars",
        "entered": "ctx_entered",
    },
}
GIL = {name: name for name in ("interval", "last_holder", "locked", "switch_number")}
THEIR_HEADERS = ["pycore_frame.h", "pycore_context.h", "pycore_gil.h"]
THEIR_HEADERS += ["pycore_interpframe_structs.h"] * (sys.version_info >= (3, 14))


def values_of(expressions, start, file, compiler, *flags):
    prints = "".join(f'printf("%d\\n", (int)({one}));\n' for one in expressions)
    file.write_text(f"{start}\n#include <stddef.h>\nint main(void) {{\n{prints}}}\n")
    run(compiler, *flags, "-I", sysconfig.get_path("include"), file, "-o", file.with_suffix(""))
    return run(file.with_suffix("")).stdout.split()


# From 3.13 one set of headers serves both kinds of build.
@pytest.mark.parametrize("has_gil", [True, False] if NEW else [True])
def test_offsets_and_owners_are_as_assumed(tmp_path, has_gil):
    if has_gil and sysconfig.get_config_var("Py_GIL_DISABLED"):
        pytest.skip("these headers turn the GIL off")
    fields = dict(FIELDS)
    pairs = {"1": "FRAME_OWNED_BY_GENERATOR", "2": "FRAME_OWNED_BY_FRAME_OBJECT"}
    if has_gil:
        fields["GilFields", "struct _gil_runtime_state"] = GIL
        pairs["gil_size"] = "sizeof(struct _gil_runtime_state)"
    elif sys.version_info >= (3, 14):
        fields["FrameFields", "_PyInterpreterFrame"] = FRAME | {"bytecode_copy": "tlbc_index"}
    pairs["sizeof(PyObject) + sizeof(void*)"] = "offsetof(PyFrameObject, f_frame)"
    for (our_type, their_type), names in fields.items():
        for ours, theirs in names.items():
            pairs[f"offsetof({our_type}, {ours})"] = f"offsetof({their_type}, {theirs})"

    flags = [] if has_gil else ["-DPy_GIL_DISABLED=1"]
    start = '#include "bindings/samples/frame_layout.hpp"\nusing namespace scopeline::detail;'
    compiler = os.environ.get("CXX", "c++"), "-std=c++17", "-I", ROOT / "csrc"
    assumed = values_of(pairs, start, tmp_path / "ours.cpp", *compiler, *flags)
    start = "\n".join(f'#include "internal/{name}"' for name in THEIR_HEADERS)
    compiler = os.environ.get("CC", "cc"), "-DPy_BUILD_CORE", "-include", "Python.h"
    real = values_of(pairs.values(), start, tmp_path / "theirs.c", *compiler, *flags)
    assert dict(zip(pairs, assumed, strict=True)) == dict(zip(pairs, real, strict=True))
