"""Hides scopes from TorchScript, which reads a function's source and closure.

The rest of PyTorch may not have been imported yet.
"""

import ast
import functools
import inspect
import sys
from typing import Any

from scopeline._native import Guard, count, perf_guard, scope, tag
from scopeline._recording.wrappers import undecorated


def attach() -> None:
    frontend, internal, modules = (
        sys.modules[f"torch.{name}"] for name in ("jit.frontend", "_jit_internal", "jit._recursive")
    )
    parse_def, get_closure = frontend.parse_def, internal.get_closure
    find_builtin = modules._find_builtin

    def parse_without_guards(function: Any) -> Any:
        parsed = parse_def(function)
        _GuardRemover(function, parsed.ast).visit(parsed.ast)
        return parsed

    def undecorated_closure(function: Any) -> dict[str, Any]:
        return {name: undecorated(one) for name, one in get_closure(undecorated(function)).items()}

    vars(frontend)["parse_def"] = parse_without_guards
    vars(internal)["get_closure"] = undecorated_closure
    vars(modules)["_find_builtin"] = lambda fn: find_builtin(undecorated(fn))


class _GuardRemover(ast.NodeTransformer):
    """Leaves each guard's block in its place, and drops counts and tags. It runs no user code."""

    def __init__(self, function: Any, tree: ast.AST) -> None:
        self._owner = getattr(function, "__self__", None)
        self._function = inspect.unwrap(function)
        names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
        self._read = {name.id for name in names if isinstance(name.ctx, ast.Load)}

    def visit_With(self, block: ast.With) -> ast.With | list[ast.stmt]:
        self.generic_visit(block)
        guards = [item for item in block.items if self._is_guard(item.context_expr)]
        block.items = [item for item in block.items if item not in guards]
        for target in (guard.optional_vars for guard in guards):
            if isinstance(target, ast.Name) and target.id in self._read:
                nothing = ast.copy_location(ast.Constant(None), target)
                block.body.insert(0, ast.copy_location(ast.Assign([target], nothing), target))
        return block if block.items else block.body

    def visit_Expr(self, statement: ast.Expr) -> ast.stmt:
        call = statement.value
        called = self._value_of(call.func) if isinstance(call, ast.Call) else None
        is_ours = called is count or called is tag
        return ast.copy_location(ast.Pass(), statement) if is_ours else statement

    def _is_guard(self, expression: ast.expr) -> bool:
        if not isinstance(expression, ast.Call):
            return type(self._value_of(expression)) is Guard
        factory = self._value_of(expression.func)
        if type(factory) is functools.partial:
            factory = factory.func
        return factory is scope or factory is perf_guard

    def _value_of(self, expression: ast.expr) -> Any:
        if isinstance(expression, ast.Attribute):
            return inspect.getattr_static(self._value_of(expression.value), expression.attr, None)
        if not isinstance(expression, ast.Name) or not hasattr(self._function, "__code__"):
            return None
        name, code = expression.id, self._function.__code__
        if name in code.co_varnames:
            return self._owner if name == code.co_varnames[0] else None
        if name in code.co_freevars:
            return self._function.__closure__[code.co_freevars.index(name)].cell_contents
        return self._function.__globals__.get(name)
