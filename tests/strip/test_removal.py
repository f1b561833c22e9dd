"""What goes from one file, and what stays."""

import ast
import io
import sys
import tokenize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.instructions import instructions

IMPORT = "from scopeline import ROOT, count, here, operator, perf_guard, scope, tag\n"


def code_of(text):
    return instructions(compile(text, "a.py", "exec"))


def comments_in(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return [(token.start[0], token.string) for token in tokens if token.type == tokenize.COMMENT]


def in_function(body):
    return "async def f(a, b, x):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


def test_a_file_reads_as_before_without_its_guards(stripped):
    text, left = stripped("""
        import os, scopeline as sl
        from scopeline import count, scope  # profiling

        @sl.operator
        @staticmethod
        def layer(x):
            with scope("read"), open(x) as file:  # both
                count("bytes", os.stat_result.n_fields)
                with sl.perf_guard("é"):
                    return file.read()
    """)
    assert left == []
    assert text.splitlines()[:10] == [
        "import os",
        "# profiling",
        "",
        "",
        "@staticmethod",
        "def layer(x):",
        "    with open(x) as file:  # both",
        "",
        "        if True:",
        "            return file.read()",
    ]


@pytest.mark.parametrize(
    ("guarded", "plain"),
    [
        ("with scope('a'): return x", "return x"),
        ("with scope(f'a{x.y[0]}', device=b), perf_guard('b') as unread:\n  a()", "a()"),
        ("with a, scope('a'), b as c:\n  c()", "with a, b as c:\n  c()"),
        ("with (scope('a')), (a) as c, (scope('b')):\n  c()", "with a as c:\n  c()"),
        ("with (  # 1\n  scope('a'),  # 2\n  a,  # 3\n  scope('b'),\n):\n  x()", "with a:\n  x()"),
        ("@scope(a)\ndef g():\n  with scope(b): pass", "def g(): pass"),
        ("with a, \\\n  scope('a'):\n  x()", "with a:\n  x()"),
        ("with scope('a'), \\\n  a:\n  x()", "with a:\n  x()"),
        ("with scope(  # 1\n  'a'\n), a:\n  x()", "with a:\n  x()"),
        ("with scope(  # 1\n  '''a\n#b'''\n): x()", "x()"),
        ("with scope('a'):\n  async with a:\n    await x", "async with a:\n  await x"),
        ("with scope('a'):\n  yield x", "yield x"),
        ("for y in x:\n  with scope('a'):\n    a(y)", "for y in x:\n  a(y)"),
        ("a(); count('é', len(x)); tag(id=x.numel(), **b); b()", "a(); b()"),
        ("count(  # 1\n  'a'\n); b()", "b()"),
        ("if x: count('a')\nelse:\n  tag(a=1)\n  tag(a=2)", "if x: pass\nelse: pass"),
        ("return x or count('a', max(a, 1))", "return x or None"),
        ("count('a')\n'no docstring'", "pass\n'no docstring'"),
        ("@scope\n@(  # 1\n scope('a')\n)\n@operator(name='b')\ndef g(): pass", "def g(): pass"),
        ("return scope('a')(a), operator(b,), scope('b')(x())", "return a, b, x()"),
        ("p = here()\nwith scope('a', parent=p), scope('b', parent=ROOT): a()", "a()"),
        ("timed = scope\nguard: int = timed('a')\nwith guard: a()", "a()"),
        ("import scopeline.compat as c\nwith c.pref_guard('a'): a()", "a()"),
        ("import os, \\\n scopeline; os.a()", "import \\\n os; os.a()"),
        ("from scopeline import (  # 1\n  scope as s,  # 2\n)\nwith s('a'): a()", "a()"),
    ],
)
def test_the_code_is_that_of_source_without_guards(stripped, guarded, plain):
    text, left = stripped(source := IMPORT + in_function(guarded))
    assert left == []
    assert code_of(text) == code_of(in_function(plain))
    assert (text.count("\n"), comments_in(text)) == (source.count("\n"), comments_in(source))


@pytest.mark.parametrize(
    "body",
    [
        "def g(scope):\n  with scope('a'): pass",
        "count = x\ncount('a')",
        "from itertools import count\ncount(1)",
        "return [count(1) for count in x], lambda tag: tag()",
        "[(count := y) for y in x]\ncount(1)",
        "try: a()\nexcept x as tag: tag()",
        "match x:\n  case {'a': count, **tag}: count(1), tag()",
        "def count(): pass\ndef g(): count()",
        "x.count('a'); x.scope('a')",
        "'with scope(1): count(1)'  # count('a')",
    ],
)
def test_other_things_of_the_same_name_stay(stripped, body):
    assert stripped(IMPORT + in_function(body)) == ("\n" + in_function(body), [])


@pytest.mark.parametrize(
    ("body", "kept", "reason"),
    [
        ("with perf_guard('a') as perf: pass\nreturn lambda: perf", "perf_guard", "`as perf` is"),
        ("with perf_guard('a') as x.perf: pass", "perf_guard", "`as x.perf` is used"),
        ("with scope('a') as y: y += 1", "scope", "`as y` is used"),
        ("with scope(next(x)): pass", "scope", "side effects"),
        ("count('a', y := 1)", "count", "side effects"),
        ("count('a', await x)", "count", "side effects"),
        ("count(*x)", "count", "side effects"),
        ("count('a', max(x))", "count", "side effects"),
        ("len = a\ncount('a', len(x))", "count", "side effects"),
        ("@scope(a())\ndef g(): pass", "scope", "side effects"),
        ("x.enter_context(scope('a'))", "scope", "used as a value"),
        ("return scope(a)", "scope", "used as a value"),
        ("return scope(a)(x)", "scope", "used as a value"),
        ("g = scope(a)\n@g\ndef h(): g(x)", "scope", "used as a value"),
        ("return here()", "here", "scopeline.here is not compiled out"),
        ("print(f'{count(x)}')", "count", "f-string"),
        ("g = scope('a')\nif x: g = a\nwith g: pass", "scope", "may also be something else"),
        ("g = scope('a')\ndef h():\n  nonlocal g\n  g = a\nwith g: pass", "scope", "may also be"),
        ("g = scope('a')\ndel g", "scope", "still needed"),
        ("class A:\n  guard = scope('a')", "scope", "attribute of a class"),
        ("class A:\n  @scope\n  def scope(self): pass", "scope", "may also be"),
        ("global tag\ntag(a=1)\ntag = a", "tag", "may also be"),
    ],
)
def test_what_cannot_go_stays_with_its_import_and_is_listed(command, stripped, body, kept, reason):
    text, left = stripped(IMPORT + in_function(body))
    assert text == f"from scopeline import {kept}\n{in_function(body)}"
    assert any(reason in line for line in left)
    command("strip", "a.py", "--check", returncode=1)


def test_guards_go_from_around_and_inside_what_stays(stripped):
    text, left = stripped("""
        import scopeline
        with scopeline.Profiler() as p, scopeline.scope("a"):
            scopeline.count("a", scopeline.load(p, scopeline.tag(a=1)))
    """)
    assert text.splitlines()[:3] == [
        "import scopeline",
        "with scopeline.Profiler() as p:",
        '    scopeline.count("a", scopeline.load(p, None))',
    ]
    assert left[0] == "2: scopeline.Profiler is not compiled out"


def test_star_imports(stripped):
    assert stripped("from scopeline import *\nx = 1\ncount('a')\n") == ("\nx = 1\n\n", [])
    assert stripped("from os import *\n" + IMPORT + "count('a')\n")[1] == []
    (left,) = stripped(IMPORT + "from itertools import *\ncount(1)\n")[1]
    assert "may also be" in left


def test_an_import_for_type_checkers_needs_nothing(stripped):
    source = "if TYPE_CHECKING:\n    from scopeline import Profile\ndef f(a: 'Profile'): pass\n"
    assert stripped(source) == (source, [])


def test_a_fallback_for_a_missing_scopeline_keeps_working(stripped):
    source = "try: from scopeline import scope\nexcept ImportError: scope = a\nwith scope(1): b\n"
    text, left = stripped(source)
    assert (text, len(left)) == (source, 2)


@pytest.mark.parametrize(
    ("head", "encoding", "end"),
    [
        ("", "utf-8", "\r\n"),
        ("", "utf-8", "\r"),
        ("", "utf-8-sig", "\n"),
        ("# coding: latin-1\n", "latin-1", "\r\n"),
        ("#!/usr/bin/env python\n# -*- coding: cp1252 -*-\n\f\n", "cp1252", "\n"),
    ],
)
def test_encodings_tabs_and_line_ends_are_kept(stripped, head, encoding, end):
    def saved(text):
        return (head + text).replace("\n", end).encode(encoding)

    source = IMPORT + "é = 'é'; count(é)\nwith scope(\n\t'é'  # é\n):\n\té\n\ttag(a=é)"
    assert stripped(saved(source)) == (saved("\né = 'é'; pass\nif (True\n  # é\n):\n\té\n"), [])


ITEMS = st.lists(
    st.sampled_from(["a", "b as y", "(a)", "scope('s')", "(scope(x))", "scope(  # c\n'é')"]),
    min_size=1,
    max_size=4,
)


@st.composite
def blocks(draw, depth=2):
    """The lines of a block, with guards and without."""
    guarded, plain = [], []
    for _ in range(draw(st.integers(1, 3))):
        kind = draw(st.sampled_from(["call", "note", *["with", "with", "for"] * bool(depth)]))
        if kind == "call":
            guarded.append("x()  # call")
            plain.append("x()")
        elif kind == "note":
            guarded.append(draw(st.sampled_from(["count('a')", "tag(  # c\na=1)", "tag(); tag()"])))
            plain.append("pass")
        else:
            inner, plain_inner = draw(blocks(depth - 1))
            header = plain_header = "for y in x:"
            if kind == "with":
                items, comma = draw(ITEMS), draw(st.sampled_from([", ", ",", ", \\\n "]))
                header = draw(st.sampled_from(["with {}:", "with ({},\n):"])).format(
                    comma.join(items)
                )
                others = ", ".join(item for item in items if "scope" not in item)
                plain_header = others and f"with {others}:"
            guarded += [header, *(f" {line}" for line in inner)]
            plain += (
                [plain_header, *(f" {one}" for one in plain_inner)] if plain_header else plain_inner
            )
    return guarded, plain


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_what_remains_of_a_lazy_import_stays_lazy(stripped):
    text, _ = stripped(
        "lazy import scopeline, json\nlazy from scopeline import tag, load\nload()\n"
    )
    assert text == "lazy import json\nlazy from scopeline import load\nload()\n"


class WithoutFillers(ast.NodeTransformer):
    def visit_If(self, node):
        assert node.test.value is True
        return self.generic_visit(node).body

    def visit_Pass(self, node):
        return None

    def visit_Expr(self, node):
        return None if isinstance(node.value, ast.Constant) else node


@settings(max_examples=120)
@given(blocks())
def test_any_mix_keeps_its_statements_on_their_lines(stripped, block):
    source, plain = (IMPORT + "\n".join(block[0]) + "\n"), "\n".join(block[1])
    text, left = stripped(source)
    trees = (ast.dump(WithoutFillers().visit(ast.parse(one))) for one in (text, plain))
    assert (len(set(trees)), left) == (1, [])
    assert (text.count("\n"), comments_in(text)) == (source.count("\n"), comments_in(source))
