"""Takes the guards, decorators, counts and tags out of one module, and notes what has to stay."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from scopeline._strip.bindings import Binding
from scopeline._strip.effects import has_no_effects, has_plain_arguments
from scopeline._strip.names import (
    DECORATOR,
    FACTORIES,
    GUARD,
    GUARD_OR_WRAPPER,
    OPERATOR,
    Meaning,
    Module,
    Names,
)

_NOTES = {"scopeline.count", "scopeline.tag"}
_GUARDS = {GUARD, GUARD_OR_WRAPPER}
_DECORATORS = {*FACTORIES, OPERATOR, GUARD, DECORATOR}
_EFFECTS = "an argument may have side effects"


class Use(NamedTuple):
    """A name that stays in the code, and may stand for something of scopeline's."""

    line: int
    meaning: Meaning
    reason: str


class Removal(ast.NodeVisitor):
    def __init__(self, module: Module, names: Names) -> None:
        self.module, self._names, self._source = module, names, module.source
        self.uses: list[Use] = []
        self.mentioned: set[Binding] = set()  # by any code, whether that goes or stays
        self.dropped: set[ast.stmt] = set()
        # Statements that go unless their name is needed, with what they would then need.
        self.aliases: dict[Binding, list[Use]] = {}
        self._reason: str | None = None
        self._bindings = {one.node: one for one in module.bindings.every}
        self._reads: defaultdict[str, list[ast.Name]] = defaultdict(list)
        for name in module.bindings.scopes:
            if not isinstance(name.ctx, ast.Store):
                self._reads[name.id].append(name)
        for node in ast.walk(self._source.tree):
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                self._reads[node.target.id].append(node.target)
        self.visit(self._source.tree)

    def visit_Name(self, node: ast.Name | ast.Attribute) -> None:
        meaning = self._meaning(node)
        self.mentioned |= meaning.through
        if meaning.may_be_ours:
            self.uses.append(Use(node.lineno, meaning, self._reason or _why_kept(node, meaning)))
        if isinstance(node, ast.Attribute):
            if not meaning.may_be_ours:
                self.visit(node.value)
            elif not isinstance(base := _base_of(node), ast.Name):
                self.visit(base)

    visit_Attribute = visit_Name

    def visit_With(self, node: ast.With) -> None:
        dropped = [self._drops_item(item) for item in node.items]
        if any(dropped):
            self._source.drop_items(node, dropped)
        self._visit_all(node.body)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        for decorator in node.decorator_list:
            is_written_here = isinstance(decorator, ast.Call)
            if self._drops(decorator, _DECORATORS | _GUARDS if is_written_here else _DECORATORS):
                self._source.drop_decorator(decorator)
        self._visit_all(one for one in ast.iter_child_nodes(node) if one not in node.decorator_list)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Expr(self, node: ast.Expr) -> None:
        if self._is_idle_note(node.value):
            self._forget(node.value)
            self.dropped.add(node)
        else:
            self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        called = self._meaning(node.func).name
        if self._is_idle_note(node):
            self._forget(node)
            self._source.replace(node, "None")
        elif self._wraps_a_function(node, called) and self._is_plain(node.func):
            self._forget(node.func)
            self._source.unwrap(node)
            self.visit(node.args[0])
        else:
            is_blocked = called in {*_NOTES, *FACTORIES} and not self._has_plain_arguments(node)
            self._keep(node.func, self._reason or (_EFFECTS if is_blocked else None))
            self._visit_all([*node.args, *node.keywords])

    def visit_JoinedStr(self, node: ast.JoinedStr) -> None:
        for name in _references(node):
            self._keep(name, "it is inside an f-string")

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        binding = self._bindings.get(
            node.targets[0] if isinstance(node, ast.Assign) else node.target
        )
        value = node.value
        if not (binding and binding.statement and value and self._is_alias(binding, value)):
            self.generic_visit(node)
            return
        uses, self.uses = self.uses, []
        for name in _references(node):
            self._keep(name, f"`{binding.name}` is still needed")
        self.aliases[binding], self.uses = self.uses, uses

    visit_AnnAssign = visit_Assign

    def _is_alias(self, binding: Binding, value: ast.expr) -> bool:
        """A class's attribute can be reached in ways that are not followed."""
        is_followed = (
            binding.scope.kind != "class" and binding.name not in self.module.bindings.declared
        )
        return is_followed and self._meaning(value).name is not None and self._is_plain(value)

    def _drops_item(self, item: ast.withitem) -> bool:
        target = item.optional_vars
        if target is None or self._is_unread(target):
            return self._drops(item.context_expr, _GUARDS)
        is_guard = self._meaning(item.context_expr).name in _GUARDS
        self._keep(item.context_expr, f"`as {ast.unparse(target)}` is used" if is_guard else None)
        self.visit(target)
        return False

    def _is_unread(self, target: ast.expr) -> bool:
        if not isinstance(target, ast.Name) or target.id in self.module.bindings.declared:
            return False
        scope, bindings = self._bindings[target].scope, self.module.bindings
        if scope.kind != "function" and self._names.is_wanted_elsewhere(target.id, self.module):
            return False
        return not any(scope in bindings.owners_of(read) for read in self._reads[target.id])

    def _drops(self, node: ast.expr, kinds: set[str]) -> bool:
        if self._meaning(node).name in kinds and self._is_plain(node):
            self._forget(node)
            return True
        self.visit(node)
        return False

    def _is_idle_note(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Call):
            return False
        return self._meaning(node.func).name in _NOTES and self._has_plain_arguments(node)

    def _wraps_a_function(self, call: ast.Call, called: str | None) -> bool:
        has_one = len(call.args) == 1 and not isinstance(call.args[0], ast.Starred)
        return has_one and not call.keywords and called in (GUARD, DECORATOR, OPERATOR)

    def _is_plain(self, node: ast.expr) -> bool:
        return has_no_effects(node, self.module, self._names)

    def _has_plain_arguments(self, call: ast.Call) -> bool:
        return has_plain_arguments(call, self.module, self._names)

    def _meaning(self, node: ast.expr) -> Meaning:
        return self._names.of(node, self.module)

    def _forget(self, node: ast.expr) -> None:
        for name in _references(node):
            self.mentioned |= self._meaning(name).through

    def _keep(self, node: ast.expr, reason: str | None) -> None:
        outer, self._reason = self._reason, reason
        self.visit(node)
        self._reason = outer

    def _visit_all(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            self.visit(node)


def _why_kept(node: ast.expr, meaning: Meaning) -> str:
    if meaning.name is None:
        return f"`{ast.unparse(node)}` may also be something else here"
    if meaning.name in _DECORATORS | _GUARDS | _NOTES:
        return f"`{ast.unparse(node)}` is used as a value"
    return f"{meaning.name.removesuffix('()')} is not compiled out"


def _base_of(node: ast.expr) -> ast.expr:
    return _base_of(node.value) if isinstance(node, ast.Attribute) else node


def _references(node: ast.AST) -> Iterable[ast.Name | ast.Attribute]:
    """The names and dotted names that it reads. Visiting these edits nothing."""
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(_base_of(node), ast.Name):
        return [node] if isinstance(node.ctx, ast.Load) else []
    return [name for child in ast.iter_child_nodes(node) for name in _references(child)]
