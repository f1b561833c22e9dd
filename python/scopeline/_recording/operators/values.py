"""Sorts a call's values into arrays and short texts. The work is bounded, and calls no repr()."""

import dataclasses
import enum
from collections import UserDict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from scopeline._recording.operators.arrays import (
    NUMPY_SCALAR,
    UNKNOWN,
    buffer_of,
    describe,
    kind_of,
)

Array = tuple[str, str, str, tuple[int, ...]]  # name, dtype, device, dimensions
Argument = tuple[str, str]
Buffers = list[tuple[int, int, int]]

MOST_ITEMS = 64
_MOST_VISITS = 256
_MOST_SAMPLES = 1024
_DEEPEST = 4
LONGEST_TEXT = 80
_SHORT_LIST = 8
_TORCH_SETTINGS = ("dtype", "device", "layout", "memory_format")


class Values:
    def __init__(self, named: Iterable[tuple[str, Any]], scalars_are_arrays: bool = True) -> None:
        self._scalars_are_arrays = scalars_are_arrays
        self.arrays: list[Array] = []
        self.arguments: list[Argument] = []
        self._visits = 0
        for name, value in islice(named, _MOST_VISITS):
            self._add(name, value, 0)
        del self.arrays[MOST_ITEMS:], self.arguments[MOST_ITEMS:]

    def _add(self, name: str, value: Any, depth: int) -> None:
        self._visits += 1
        kind = kind_of(type(value))
        if kind is NUMPY_SCALAR and not self._scalars_are_arrays:
            self.arguments.append((name, text_of(value.item()) or f"<{type(value).__name__}>"))
        elif kind is not None:
            self.arrays.append((name, *describe(value, kind)))
        elif (text := text_of(value)) is not None:
            self.arguments.append((name, text))
        elif type(value) is list and len(value) > _SHORT_LIST and _is_batch(value):
            self.arrays.append((name, *_describe_batch(value)))
        elif depth < _DEEPEST and (members := members_of(value)) is not None:
            for suffix, member in members:
                if self._visits < _MOST_VISITS:
                    self._add(name + suffix, member, depth + 1)
        else:
            self.arguments.append((name, f"<{type(value).__name__[:LONGEST_TEXT]}>"))


def text_of(value: Any, nested: bool = False) -> str | None:
    """For a plain setting, or a short sequence of them. None for anything else."""
    cls = type(value)
    if value is None or cls is bool or cls is float or cls is complex:
        return str(value)
    if cls is int:
        return str(value) if value.bit_length() <= 128 else "<int>"
    if cls is str:
        short = value if len(value) <= LONGEST_TEXT else value[:LONGEST_TEXT] + "..."
        return repr(short) if nested else short
    if issubclass(cls, tuple | list) and not nested and cls.__module__ in ("builtins", "torch"):
        texts = [text_of(item, True) for item in value[: _SHORT_LIST + 1]]
        if None in texts:
            return None
        shown = ", ".join(map(str, texts[:_SHORT_LIST])) + ", ..." * (len(texts) > _SHORT_LIST)
        return f"[{shown}]" if cls is list else f"({shown}{',' * (len(texts) == 1)})"
    if issubclass(cls, enum.Enum):
        return f"{cls.__name__}.{value.name}"
    is_torch_setting = cls.__module__ == "torch" and cls.__name__ in _TORCH_SETTINGS
    return (
        str(value)[:LONGEST_TEXT] if is_torch_setting or cls.__module__ == "numpy.dtypes" else None
    )


def members_of(value: Any) -> list[tuple[str, Any]] | None:
    """Each with what follows the container's name. No method of a subclass is run."""
    cls = type(value)
    if issubclass(cls, UserDict):  # what tokenizers return
        return members_of(value.data)
    if issubclass(cls, dict):
        pairs = islice(dict.items(value), MOST_ITEMS)
        return [("." + (text_of(key) or "?"), member) for key, member in pairs]
    if issubclass(cls, tuple | list):
        items = islice((tuple if issubclass(cls, tuple) else list).__iter__(value), MOST_ITEMS)
        fields = getattr(cls, "_fields", ())
        return [
            (f".{fields[at]}" if at < len(fields) else f"[{at}]", item)
            for at, item in enumerate(items)
        ]
    if dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)[:MOST_ITEMS]]
        return [("." + name, getattr(value, name, None)) for name in names]
    return None


def outputs_of(result: Any) -> list[tuple[str, Any]]:
    """A tuple, dict or dataclass is several outputs. A list is one, of separate samples."""
    is_one = kind_of(type(result)) is not None or issubclass(type(result), list)
    members = None if is_one else members_of(result)
    if members is None:
        return [("output", result)]
    return [(key[1:] if key[0] == "." else "output" + key, member) for key, member in members]


def buffers_of(output: Any) -> Buffers | None:
    """None if it holds no array whose memory is known."""
    if (kind := kind_of(type(output))) is not None:
        buffer = buffer_of(output, kind)
        return None if buffer is None else [buffer]
    if not _is_batch(output):
        return None
    kinds = ((sample, kind_of(type(sample))) for sample in output)
    found = (buffer_of(sample, kind) for sample, kind in kinds if kind is not None)
    return [(used, reserved, 1) for used, reserved, _ in filter(None, found)] or None


def _is_batch(value: Any) -> bool:
    return type(value) in (list, tuple) and bool(value) and kind_of(type(value[0])) is not None


def _describe_batch(samples: Sequence[Any]) -> tuple[str, str, tuple[int, ...]]:
    """As one array, with the dimensions that all the samples share."""
    kinds = ((sample, kind_of(type(sample))) for sample in samples[:_MOST_SAMPLES])
    dtypes, devices, shapes = zip(
        *{describe(one, kind) for one, kind in kinds if kind}, strict=True
    )
    same_rank = len(set(map(len, shapes))) == 1 and len(samples) <= _MOST_SAMPLES
    dims = [sizes[0] if len(set(sizes)) == 1 else UNKNOWN for sizes in zip(*shapes, strict=False)]
    dtype = dtypes[0] if len(set(dtypes)) == 1 else "mixed"
    return dtype, max(devices), (len(samples), *(dims if same_rank else [UNKNOWN]))
