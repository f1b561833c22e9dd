"""Strips a set of modules together, since one may import a guard from another."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

from scopeline._strip.bindings import Binding, Import
from scopeline._strip.names import Module, Names
from scopeline._strip.removal import Removal
from scopeline._strip.source import Source, parsed

_UNREADABLE = SyntaxError, ValueError, LookupError, RecursionError, MemoryError, TokenError


class Leftover(NamedTuple):
    file: Path
    line: int
    reason: str


def strip_all(files: Mapping[Path, bytes]) -> tuple[dict[Path, bytes], list[Leftover]]:
    """The new contents of the files that changed, and what they still need scopeline for."""
    if not any("scopeline" in _text_of(data) for data in files.values()):
        return {}, []
    modules, unread = _read(files)
    names = Names(modules)
    shared = _shared_names(modules, names)
    unread = {path: error for path, error in unread.items() if shared & _words_in(files[path])}
    removals = [Removal(one, names) for one in modules if shared & one.words]
    left = [
        Leftover(path, getattr(error, "lineno", None) or 1, f"it cannot be parsed: {_gist(error)}")
        for path, error in unread.items()
    ]
    words = set[str]().union(*(_words_in(files[path]) for path in unread))
    needed = _needed(removals, names, words, left)
    changed = {}
    for removal in removals:
        _drop_unneeded(removal, names, needed)
        path = removal.module.path
        if (data := removal.module.source.edited()) != files[path]:
            changed[path] = _checked(data, path)
    return changed, sorted(set(left))


def _read(files: Mapping[Path, bytes]) -> tuple[list[Module], dict[Path, Exception]]:
    modules: list[Module] = []
    unread: dict[Path, Exception] = {}
    for path, data in files.items():
        try:
            modules.append(Module(path, Source(data)))
        except _UNREADABLE as error:
            unread[path] = error
    return modules, unread


def _shared_names(modules: list[Module], names: Names) -> set[str]:
    """Scopeline's own, and those by which one module can have something of it from another."""
    return {"scopeline"} | {
        binding.name
        for module in modules
        for binding in module.bindings.every
        if binding.scope.kind == "module" and names.of_binding(binding, module).may_be_ours
    }


def _words_in(data: bytes) -> set[str]:
    return set(re.findall(r"\w+", _text_of(data)))


def _text_of(data: bytes) -> str:
    return data.replace(b"\0", b"").decode(errors="replace")  # so that UTF-16 is listed too


def _needed(
    removals: list[Removal], names: Names, unread_words: set[str], left: list[Leftover]
) -> set[Binding]:
    """The imports and aliases that must stay. Adds to `left` each reason why."""
    waiting = [(removal.module.path, use) for removal in removals for use in removal.uses]
    aliases = {
        binding: [(removal.module.path, use) for use in uses]
        for removal in removals
        for binding, uses in removal.aliases.items()
    }
    mentioned = set[Binding]().union(*(removal.mentioned for removal in removals))
    needed = set[Binding]()

    def need(bindings: frozenset[Binding]) -> None:
        for binding in bindings - needed:
            needed.add(binding)
            waiting.extend(aliases.get(binding, ()))

    for removal in removals:
        module, listed = removal.module, removal.module.exported or set()
        for binding in module.bindings.every:
            meaning = names.of_binding(binding, module)
            if not binding.statement or not meaning.may_be_ours:
                continue
            is_offered = binding not in mentioned and _is_meant_for_others(binding, module)
            if binding.scope.kind == "class":
                reason = f"`{binding.name}` is an attribute of a class"
            elif binding.scope.kind == "module" and (
                is_offered or binding.name in listed | unread_words
            ):
                reason = f"other code may import `{binding.name}`"
            elif meaning.name is None or _is_deleted(binding):
                reason = f"`{binding.name}` is still needed"
            else:
                continue
            need(meaning.through)
            left.append(Leftover(module.path, binding.statement.lineno, reason))
    while waiting:
        path, use = waiting.pop()
        left.append(Leftover(path, use.line, use.reason))
        need(use.meaning.through)
    return needed


def _is_meant_for_others(binding: Binding, module: Module) -> bool:
    """Of a name that nothing in the source reads."""
    alias = binding.node
    if not isinstance(alias, ast.alias):
        return True
    return alias.name != "*" and (alias.name == alias.asname or module.path.stem == "__init__")


def _is_deleted(binding: Binding) -> bool:
    others = binding.scope.bindings[binding.name]
    return any(isinstance(getattr(one.node, "ctx", None), ast.Del) for one in others)


def _drop_unneeded(removal: Removal, names: Names, needed: set[Binding]) -> None:
    module, dropped = removal.module, removal.dropped
    dropped |= {one.statement for one in removal.aliases if one.statement and one not in needed}
    imported: defaultdict[ast.AST | None, list[Binding]] = defaultdict(list)
    for binding in module.bindings.every:
        if isinstance(binding.statement, Import):
            imported[binding.node].append(binding)

    def goes(alias: ast.alias) -> bool:
        bindings = imported.get(alias, [])
        unneeded = (one not in needed and names.of_binding(one, module).name for one in bindings)
        return bool(bindings) and all(unneeded)

    for node in ast.walk(module.source.tree):
        if isinstance(node, Import) and any(map(goes, node.names)):
            kept = [alias for alias in node.names if not goes(alias)]
            if not kept and isinstance(node, ast.ImportFrom) and not _is_of_scopeline(node):
                # The source's own module is still imported, for whatever that does.
                kept = [ast.alias("__name__", imported[node.names[0]][0].name)]
            if kept:
                module.source.rewrite_import(node, kept)
            else:
                dropped.add(node)
    for block in _blocks(module.source.tree):
        kept_statements = [statement for statement in block if statement not in dropped]
        # An empty block is an error, and a string that came first would be a docstring.
        needs_pass = not kept_statements or _is_string(kept_statements[0])
        for statement in block:
            if statement in dropped:
                module.source.drop_statement(
                    statement, leave_pass=needs_pass and statement is block[0]
                )


def _is_of_scopeline(node: ast.ImportFrom) -> bool:
    return not node.level and (node.module or "").partition(".")[0] == "scopeline"


def _blocks(tree: ast.Module) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(tree):
        for _, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                yield value


def _is_string(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _checked(data: bytes, path: Path) -> bytes:
    try:
        parsed(data)
    except SyntaxError as error:
        message = f"{path}, line {error.lineno}: stripping would break it; simplify that statement"
        raise ValueError(message) from error
    return data


def _gist(error: Exception) -> str:
    return str(getattr(error, "msg", error)) or type(error).__name__
