"""Files the work of a ThreadPoolExecutor under the scope that submitted it."""

from __future__ import annotations

import sys
from functools import partial, wraps

from scopeline._native import here, run_errand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def attach() -> None:
    executor: Any = sys.modules["concurrent.futures.thread"].ThreadPoolExecutor
    submit = executor.submit

    @wraps(submit)
    def submit_from_here(self: Any, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
        return submit(self, fn if _pickles_its_work(self) else as_errand(fn), *args, **kwargs)

    executor.submit = submit_from_here


def as_errand(function: Any) -> Any:
    """Unlike a copy of the context, this shows the function none of the caller's variables.

    It is needed while nothing records too: the work may open a guard, and leave it open.
    """
    return partial(run_errand, here(), function)


def _pickles_its_work(executor: object) -> bool:
    interpreters = sys.modules.get("concurrent.futures.interpreter")
    return isinstance(executor, getattr(interpreters, "InterpreterPoolExecutor", ()))
