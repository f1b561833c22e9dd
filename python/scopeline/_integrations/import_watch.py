"""Runs a callback once the program has imported a module, without importing it for the program."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def when_imported(name: str, callback: Callable[[], object], otherwise: str) -> None:
    """`otherwise` tells the user what it means if the callback fails."""

    def call_or_warn() -> None:
        try:
            callback()
        except Exception as error:
            from scopeline._optional import warn_of_version

            warn_of_version(name, otherwise, error)

    if sys.modules.get(name) is not None:
        call_or_warn()
    else:
        sys.meta_path.insert(0, _Watch(name, call_or_warn))


class _Watch:
    """A finder that finds nothing itself, and leaves once its module has run."""

    def __init__(self, name: str, callback: Callable[[], object]) -> None:
        self._name = name
        self._callback = callback
        self._is_searching = False  # a later finder may ask all the others in turn

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        finders = sys.meta_path
        if name != self._name or self._is_searching or self not in finders:
            return None
        self._is_searching = True
        try:
            later = finders[finders.index(self) + 1 :]
            spec = next(filter(None, (_ask(one, name, path, target) for one in later)), None)
        finally:
            self._is_searching = False
        if spec is not None and spec.loader is not None:
            kind = _Loader if hasattr(spec.loader, "exec_module") else _OldLoader
            spec.loader = kind(spec.loader, self._finish)  # type: ignore[assignment]
        return spec

    def _finish(self) -> None:
        if self in sys.meta_path:
            # A new list: another thread may be in the middle of this one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            self._callback()


def _ask(
    finder: Any, name: str, path: Sequence[str] | None, target: ModuleType | None
) -> ModuleSpec | None:
    """As the import system does, which until Python 3.12 falls back on find_module."""
    if hasattr(finder, "find_spec"):
        return finder.find_spec(name, path, target)  # type: ignore[no-any-return]
    if sys.version_info >= (3, 12) or (loader := finder.find_module(name, path)) is None:
        return None
    from importlib.util import spec_from_loader

    return spec_from_loader(name, loader)


class _OldLoader:
    def __init__(self, loader: Any, finish: Callable[[], None]) -> None:
        self._loader = loader
        self._finish = finish

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def load_module(self, name: str) -> Any:
        module = self._loader.load_module(name)
        self._finish()
        return module


class _Loader(_OldLoader):
    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._finish()
