"""What torch.compile traces in place of our native code.

A guard's has to be nullcontext: with a class of our own, a graph break in the block would leave the
whole function uncompiled.
"""

from contextlib import nullcontext
from typing import Any


def no_scope(
    name: object, *, parent: object = None, device: object = None, stream: object = None
) -> Any:
    return name if callable(name) else nullcontext()


def no_guard(guard: object) -> Any:
    return nullcontext()


def no_parent() -> None:
    return None


def no_count(name: object, amount: object = 1) -> None:
    return None


def no_tag(**labels: object) -> None:
    return None


def untimed(guard: object, generator: object) -> object:
    return generator


def never() -> bool:
    return False


def nothing_observed(slot: object, module: object, owner: object = None) -> None:
    return None
