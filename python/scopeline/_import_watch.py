"""Runs a callback once the program has imported a module, without importing it for the program."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def when_imported(name: str, callback: Callable[[], object]) -> None:
    if sys.modules.get(name) is not None:
        _call_harmlessly(name, callback)
    else:
        sys.meta_path.insert(0, _Watch(name, callback))


def _call_harmlessly(name: str, callback: Callable[[], object]) -> None:
    """A version that we do not know must not fail the program's import, under -W error either."""
    try:
        callback()
    except Exception as error:
        from contextlib import suppress

        with suppress(AttributeError, OSError, ValueError):  # no stream, or a closed one
            sys.stderr.write(
                f"scopeline: warning: this version of {name} is not supported, so the program "
                f"goes on without its models or graphs being timed: {error!r}\n"
            )


class _Watch:
    """A finder that finds nothing itself, and leaves once its module has run."""

    def __init__(self, name: str, callback: Callable[[], object]) -> None:
        self._name = name
        self._callback = callback

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (finder.find_spec(name, path, target) for finder in later)
        spec = next(filter(None, found), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, self._finish)  # type: ignore[assignment]
        return spec

    def _finish(self) -> None:
        if self in sys.meta_path:
            # A new list: another thread may be in the middle of this one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            _call_harmlessly(self._name, self._callback)


class _Loader:
    def __init__(self, loader: Any, finish: Callable[[], None]) -> None:
        self._loader = loader
        self._finish = finish

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._finish()
