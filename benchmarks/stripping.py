"""Whether stripped code is the code without guards, on the standard library's own source."""

import ast
import filecmp
import sys
import sysconfig
import tempfile
import time
import warnings
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import CodeType

from harness import Result, medians, statement_timer
from scopeline._strip.copying import strip

sys.path.append(str(Path(__file__).parents[1] / "tests"))
instructions = import_module("support.instructions").instructions

IMPORT = "import scopeline as _sl\n"
LAYER = """
from scopeline import count, scope

@scope("layer")
def layer(x):
    with scope("add"):
        count("items", x)
        x += 1
    with scope("scale"):
        return x * 2
"""
PLAIN_LAYER = "def layer(x):\n    x += 1\n    return x * 2"


class Guarding(ast.NodeTransformer):
    """Decorates each function, puts its body under a guard with a count, and joins each `with`."""

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        self.generic_visit(node)
        guard = ast.parse("with _sl.scope('body'): _sl.count('calls')").body[0]
        assert isinstance(guard, ast.With)
        docstrings = int(ast.get_docstring(node) is not None)
        guard.body += node.body[docstrings:]
        node.body[docstrings:] = [guard]
        node.decorator_list.append(ast.parse("_sl.scope", mode="eval").body)
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_With(self, node: ast.With) -> ast.AST:
        node.items.append(ast.withitem(ast.parse("_sl.scope('with')", mode="eval").body))
        return self.generic_visit(node)


def library() -> dict[Path, bytes]:
    root = Path(sysconfig.get_path("stdlib"))
    files = (file for file in root.rglob("*.py") if "site-packages" not in file.parts)
    return {file.relative_to(root): file.read_bytes() for file in files}


def write(folder: Path, files: dict[Path, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def unchanged_library(work: Path) -> Result:
    files = library()
    # Beside one file that names scopeline, every other is parsed.
    write(work / "library", {**files, Path("own.py"): IMPORT.encode()})
    start = time.perf_counter()
    strip(work / "library", work / "copy")
    detail = f"of {len(files):,}, in {time.perf_counter() - start:.0f} s"
    same, _, _ = filecmp.cmpfiles(work / "library", work / "copy", files, shallow=False)
    what = "Files of the standard library that stripping changes"
    return Result(what, len(files) - len(same), "", 0, detail=detail)


def functions_in(code: CodeType) -> list[CodeType]:
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return [each for one in inner for each in (one, *functions_in(one))]


def own_instructions(code: CodeType) -> object:
    steps, handlers = instructions(code)
    return [(name, None if isinstance(value, tuple) else value) for name, value in steps], handlers


def same_instructions(work: Path) -> Result:
    plain, guarded = {}, {}
    for name, data in library().items():
        if "test" not in str(name) and b"__future__" not in data:
            plain[name] = ast.unparse(ast.parse(data))
            guarded[name] = (IMPORT + ast.unparse(Guarding().visit(ast.parse(data)))).encode()
    write(work / "guarded", guarded)
    left = strip(work / "guarded", work / "stripped").left
    functions = different = 0
    for name, text in plain.items():
        sources = text, (work / "stripped" / name).read_text()
        sides = (functions_in(compile(source, name, "exec")) for source in sources)
        for one, other in zip(*sides, strict=True):
            functions += 1
            different += own_instructions(one) != own_instructions(other)
    what = "Its functions, guarded and then stripped, that differ by more than `NOP`s"
    return Result(what, different, "", 0, detail=f"of {functions:,}; {len(left)} guards left")


def call_time(work: Path) -> Result:
    (work / "layer.py").write_text(LAYER)
    strip(work / "layer.py", work / "bare.py")
    sources = {"guarded": LAYER, "stripped": (work / "bare.py").read_text(), "plain": PLAIN_LAYER}
    samplers = {}
    for name, source in sources.items():
        exec(source, names := dict[str, object]())
        samplers[name] = statement_timer(["layer(1)"], names, 20_000)
    times = medians(samplers)
    detail = ", ".join(f"{name} {value:.0f} ns" for name, value in times.items())
    what = "A stripped call with three scopes and a count, against one written without"
    return Result(what, times["stripped"] / times["plain"], "x", detail=detail)


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        yield unchanged_library(Path(folder))
        yield same_instructions(Path(folder))
        yield call_time(Path(folder))
