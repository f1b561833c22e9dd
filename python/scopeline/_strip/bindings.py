"""Which statements of one module can give each name its value, by Python's rules of scope."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

Import = ast.Import | ast.ImportFrom


@dataclass(eq=False)
class Scope:
    kind: Literal["module", "class", "function", "comprehension"]
    parent: "Scope | None" = None
    bindings: defaultdict[str, list["Binding"]] = field(default_factory=lambda: defaultdict(list))
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Binding:
    name: str
    scope: Scope
    # An import with its alias, or an assignment to this name alone. Other values are not followed.
    statement: Import | ast.Assign | ast.AnnAssign | None = None
    node: ast.AST | None = None  # the alias, or the name that is stored to


class Bindings(ast.NodeVisitor):
    def __init__(self, tree: ast.Module) -> None:
        self.module = self._scope = Scope("module")
        self.stars: list[ast.ImportFrom] = []
        self.every: list[Binding] = []
        self.scopes: dict[ast.Name, Scope] = {}
        self.declared: set[str] = set()  # global or nonlocal somewhere
        self.visit(tree)
        # Only now is it known which function a nonlocal name belongs to.
        for binding in self.every:
            if binding.name not in binding.scope.nonlocals:
                self._file(binding)
        for binding in self.every:
            if binding.name in binding.scope.nonlocals:
                binding.scope = self._owners(binding.name, binding.scope)[-1]
                self._file(binding)

    def owners_of(self, name: ast.Name) -> list[Scope]:
        return self._owners(name.id, self.scopes[name])

    def _owners(self, name: str, start: Scope) -> list[Scope]:
        """Where it is looked up. A class falls back on the module until it has bound the name."""
        scope: Scope | None = start
        while scope and name not in scope.globals:
            if name in scope.bindings and (scope is start or scope.kind != "class"):
                return [scope, self.module] if scope.kind == "class" else [scope]
            scope = scope.parent
        return [self.module]

    def _file(self, binding: Binding) -> None:
        if binding.name in binding.scope.globals:
            binding.scope = self.module
        binding.scope.bindings[binding.name].append(binding)

    def _bind(self, name: str | None) -> None:
        if name:
            self.every.append(Binding(name, self._scope))

    def _visit_all(self, nodes: Iterable[ast.AST | None], scope: Scope | None = None) -> None:
        outer, self._scope = self._scope, scope or self._scope
        for node in filter(None, nodes):
            self.visit(node)
        self._scope = outer

    def generic_visit(self, node: ast.AST) -> None:
        # The plain strings that bind: of except, of patterns, and of type parameters.
        if not isinstance(node, ast.alias) and isinstance(getattr(node, "name", None), str):
            self._bind(getattr(node, "name", None))
        self._bind(getattr(node, "rest", None))
        super().generic_visit(node)

    def visit_Name(self, node: ast.Name) -> None:
        self.scopes[node] = self._scope
        if not isinstance(node.ctx, ast.Load):
            self.every.append(Binding(node.id, self._scope, node=node))

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        self._visit_all([node.value, getattr(node, "annotation", None), *targets])
        if len(targets) == 1 and isinstance(targets[0], ast.Name) and node.value:
            self.every[-1].statement = node

    visit_AnnAssign = visit_Assign

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        scope = self._scope
        while scope.kind == "comprehension" and scope.parent:
            scope = scope.parent
        self.visit(node.value)
        self._visit_all([node.target], scope)

    def visit_Import(self, node: Import) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom) and alias.name == "*":
                self.stars.append(node)
            else:
                name = alias.asname or alias.name.partition(".")[0]
                self.every.append(Binding(name, self._scope, node, alias))

    visit_ImportFrom = visit_Import

    def visit_If(self, node: ast.If) -> None:
        """An import for type checkers never runs."""
        test = getattr(node.test, "id", None) or getattr(node.test, "attr", None)
        runs = (one for one in node.body if test != "TYPE_CHECKING" or not isinstance(one, Import))
        self._visit_all([node.test, *runs, *node.orelse])

    def visit_Global(self, node: ast.Global) -> None:
        self._scope.globals.update(node.names)
        self.declared.update(node.names)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> None:
        self._scope.nonlocals.update(node.names)
        self.declared.update(node.names)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> None:
        given, inner = node.args, Scope("function", self._scope)
        every = *given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg
        parameters = list(filter(None, every))
        self._bind(getattr(node, "name", None))
        self._visit_all([*getattr(node, "decorator_list", ()), getattr(node, "returns", None)])
        self._visit_all([*given.defaults, *given.kw_defaults])
        self._visit_all(parameter.annotation for parameter in parameters)
        self.every += (Binding(parameter.arg, inner) for parameter in parameters)
        body = node.body if isinstance(node.body, list) else [node.body]
        self._visit_all([*getattr(node, "type_params", ()), *body], inner)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._bind(node.name)
        self._visit_all([*node.decorator_list, *node.bases, *node.keywords])
        self._visit_all(
            [*getattr(node, "type_params", ()), *node.body], Scope("class", self._scope)
        )

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
    ) -> None:
        first = node.generators[0]
        self.visit(first.iter)
        inside = [child for child in ast.iter_child_nodes(node) if child is not first]
        self._visit_all([first.target, *first.ifs, *inside], Scope("comprehension", self._scope))

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp
