"""What an expression stands for, through imports, aliases and the other modules of the source."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import scopeline
from scopeline._strip.bindings import Binding, Bindings
from scopeline._strip.source import Source

# What calls return. Anything else of scopeline's goes by its dotted name.
GUARD, DECORATOR, PARENT = "scopeline.scope()", "scopeline.operator()", "scopeline.here()"
GUARD_OR_WRAPPER = "scopeline.scope(x)"  # where x is a name or a function
FACTORIES = {"scopeline.scope", "scopeline.perf_guard", "scopeline.compat.pref_guard"}
OPERATOR = "scopeline.operator"


class Module:
    def __init__(self, path: Path, source: Source) -> None:
        self.path, self.source = path, source
        self.bindings = Bindings(source.tree)
        for star in self.bindings.stars:
            if star.module == "scopeline" and not star.level:
                for name in scopeline.__all__:
                    binding = Binding(name, self.bindings.module, star, star.names[0])
                    self.bindings.every.append(binding)
                    self.bindings.module.bindings[name].append(binding)

    @cached_property
    def exported(self) -> set[str] | None:
        """The strings in the statements that make its __all__, or None if it has none."""
        if "__all__" not in self.bindings.module.bindings:
            return None
        statements = (
            list(ast.walk(statement))
            for statement in ast.walk(self.source.tree)
            if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr)
        )
        return {
            node.value
            for nodes in statements
            if any(getattr(node, "id", None) == "__all__" for node in nodes)
            for node in nodes
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        }

    @cached_property
    def taken(self) -> set[str]:
        """The names that it imports or reads as attributes."""
        nodes = ast.walk(self.source.tree)
        return {
            node.attr if isinstance(node, ast.Attribute) else node.name
            for node in nodes
            if isinstance(node, ast.Attribute | ast.alias)
        }

    @cached_property
    def words(self) -> set[str]:
        bound = {binding.name for binding in self.bindings.every}
        return self.taken | bound | {name.id for name in self.bindings.scopes}

    @property
    def place(self) -> Path:
        """What imports call it: its path without a suffix, or a package's folder."""
        return self.path.parent if self.path.stem == "__init__" else self.path.with_suffix("")


@dataclass(frozen=True)
class Meaning:
    # Each is a name of scopeline's, the place of a module in the source, or None for any other.
    values: frozenset[str | Path | None] = frozenset()
    through: frozenset[Binding] = frozenset()

    @property
    def name(self) -> str | None:
        """Its name in scopeline, if that is all that it can be."""
        (value, *others) = self.values or [None]
        return value if isinstance(value, str) and not others else None

    @property
    def may_be_ours(self) -> bool:
        return any(isinstance(value, str) for value in self.values)


def _one(value: str | Path | None) -> Meaning:
    return Meaning(frozenset([value]))


def _either(meanings: Iterable[Meaning], through: Iterable[Binding] = ()) -> Meaning:
    values, passed = set[str | Path | None](), set(through)
    for meaning in meanings:
        values |= meaning.values
        passed |= meaning.through
    return Meaning(frozenset(values), frozenset(passed))


class Names:
    def __init__(self, modules: Iterable[Module]) -> None:
        self._modules = {module.place: module for module in modules}
        self._places = {above for place in self._modules for above in (place, *place.parents)}
        self._top_level: defaultdict[str, list[Path]] = defaultdict(list)
        for place in self._places:
            if not (place.parent / "__init__.py").exists():
                self._top_level[place.name].append(place)
        self._known: dict[Binding, Meaning] = {}
        self._open: set[object] = set()

    def of(self, node: ast.expr, module: Module) -> Meaning:
        match node:
            case ast.Name(name):
                owners = module.bindings.owners_of(node)
                return _either(
                    self._global(module, name)
                    if owner is module.bindings.module
                    else self._bound(owner.bindings[name], module)
                    for owner in owners
                )
            case ast.Attribute(value, name):
                return self._attribute(self.of(value, module), name)
            case ast.Call(function):
                called = self.of(function, module)
                return Meaning(_one(_result_of(called.name, node)).values, called.through)
        return _one(None)

    def is_wanted_elsewhere(self, name: str, module: Module) -> bool:
        """Whether it may be read as an attribute or imported, going by its spelling alone."""
        listed = module.exported or ()
        return name in listed or any(
            name in other.taken
            or (other is not module and other.bindings.stars and name in other.words)
            for other in self._modules.values()
        )

    def of_binding(self, binding: Binding, module: Module) -> Meaning:
        if binding in self._known:
            return self._known[binding]
        if binding in self._open:
            # `from . import a` in __init__.py means the submodule. `a = a.b` could be anything.
            return Meaning() if isinstance(binding.node, ast.alias) else _one(None)
        self._open.add(binding)
        meaning = _either([self._value_of(binding, module)], [binding])
        self._open.remove(binding)
        self._known[binding] = meaning
        return meaning

    def _value_of(self, binding: Binding, module: Module) -> Meaning:
        match binding.statement, binding.node:
            case ast.Import(), ast.alias(name, asname):
                return self._imported(name if asname else binding.name, 0, module)
            case ast.ImportFrom(source, _, level), ast.alias(name):
                name = binding.name if name == "*" else name
                return self._attribute(self._imported(source, level, module), name)
            case ((ast.Assign(value=value) | ast.AnnAssign(value=value)), _) if value:
                meaning = self.of(value, module)
                return meaning if meaning.values else _one(None)
        return _one(None)

    def _bound(self, bindings: Iterable[Binding], module: Module) -> Meaning:
        return _either(self.of_binding(binding, module) for binding in bindings)

    def _global(self, module: Module, name: str) -> Meaning:
        """It has no values if it is a built-in, or not defined."""
        own = module.bindings.module.bindings.get(name, [])
        meanings = [self._bound(own, module)]
        lines = [binding.statement.lineno for binding in own if binding.statement]
        for star in module.bindings.stars:
            if (star, name) in self._open or star.lineno < max(lines, default=0):
                continue
            self._open.add((star, name))
            for place in self._imported(star.module, star.level, module).values:
                if isinstance(place, Path) and place in self._modules:
                    meanings.append(self._starred(self._modules[place], name))
                elif own and not isinstance(place, str) and not name.startswith(("_", "scopeline")):
                    meanings.append(_one(None))  # it may define the name anew
            self._open.remove((star, name))
        return _either(meanings)

    def _starred(self, module: Module, name: str) -> Meaning:
        listed = module.exported
        is_taken = not name.startswith("_") if listed is None else name in listed
        return self._global(module, name) if is_taken else Meaning()

    def _attribute(self, owner: Meaning, name: str) -> Meaning:
        def of_one(value: str | Path | None) -> Meaning:
            if not isinstance(value, Path):
                return _one(value and f"{value}.{name}")
            found = (
                self._global(self._modules[value], name) if value in self._modules else Meaning()
            )
            submodule = value / name if value / name in self._places else None
            return found if found.values else _either([found, _one(submodule)])

        return _either(map(of_one, owner.values or [None]), owner.through)

    def _imported(self, dotted: str | None, level: int, module: Module) -> Meaning:
        parts = dotted.split(".") if dotted else []
        if level:
            starts, rest = list(module.path.parents[level - 1 : level]), parts
        elif parts[0] == "scopeline":
            return _one(dotted)
        else:
            starts, rest = self._top_level.get(parts[0], []), parts[1:]
        places = [start.joinpath(*rest) for start in starts]
        found = frozenset(places) & self._places
        return Meaning(found) if found else _one(None)


def _result_of(name: str | None, call: ast.Call) -> str | None:
    if name in FACTORIES:
        given = [*call.args, *(one.value for one in call.keywords if one.arg == "name")]
        is_named = given and isinstance(given[0], ast.Constant | ast.JoinedStr)
        return GUARD if is_named else GUARD_OR_WRAPPER
    if name == OPERATOR and not call.args and all(one.arg == "name" for one in call.keywords):
        return DECORATOR
    return PARENT if name == "scopeline.here" else None
