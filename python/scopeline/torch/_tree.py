"""The modules that a module holds."""

from collections.abc import Iterable

import torch

# A module, its dotted names, and how many calls below the model it is.
Found = tuple[torch.nn.Module, list[str], int]


def named_modules(model: torch.nn.Module) -> list[Found]:
    """Each once, the model first. A compiled wrapper stands in for the module that it holds."""
    found: dict[int, Found] = {}
    pending: list[tuple[torch.nn.Module, str, int, frozenset[int]]] = [(model, "", 0, frozenset())]
    while pending:
        module, name, level, above = pending.pop()
        found.setdefault(id(module), (module, [], level))[1].append(name)
        inner, above = unwrapped(module), above | {id(module)}
        if children := list(inner._modules.items()):
            below = level + (has_forward(inner) or not name)
            pending += [
                (child, f"{name}.{key}" if name else key, below, above)
                for key, child in reversed(children)
                if child is not None and id(child) not in above
            ]
    return list(found.values())


def ids_under(top: torch.nn.Module) -> Iterable[int]:
    """Its own too. Ten times quicker than naming them."""
    seen: set[int] = set()
    level: list[torch.nn.Module | None] = [top]
    while level:
        new = {id(one): one for one in level if one is not None and id(one) not in seen}
        seen.update(new)
        level = []
        for module in new.values():
            level += module._modules.values()
    return seen


def is_at(model: torch.nn.Module, name: str, module: torch.nn.Module) -> bool:
    found = model
    for key in name.split(".") if name else ():
        children = unwrapped(found)._modules
        if key not in children or (child := children[key]) is None:
            return False
        found = child
    return found is module or unwrapped(found) is module


def unwrapped(module: torch.nn.Module) -> torch.nn.Module:
    inner = module._modules.get("_orig_mod") if type(module).__name__ == "OptimizedModule" else None
    return module if inner is None else inner


def has_forward(module: torch.nn.Module) -> bool:
    """It runs no code of the module's, which may define `forward` as a property."""
    for owner in module, *type(module).__mro__:
        if "forward" in (names := vars(owner)):
            return names["forward"] is not torch.nn.Module.forward
    return False
