"""Starts each request where its connection's first did.

uvicorn resumes reading from inside a request, so the next one's task would inherit its open scope.
"""

import sys
from functools import partial, wraps
from typing import Any

from scopeline._integrations.import_watch import when_imported
from scopeline._native import TASK_PARENT


def attach() -> None:
    for protocol in "h11", "httptools":
        module = f"uvicorn.protocols.http.{protocol}_impl"
        when_imported(module, partial(_attach_to, module), "its requests may nest")


def _attach_to(module: str) -> None:
    cycle = sys.modules[module].RequestResponseCycle
    run = cycle.run_asgi

    @wraps(run)
    async def run_apart(self: Any, *args: Any, **kwargs: Any) -> Any:
        inherited = TASK_PARENT.get(None)
        connection = getattr(getattr(self, "flow", None), "__dict__", {})
        if (first := connection.setdefault("_scopeline_parent", inherited)) is not inherited:
            TASK_PARENT.set(first)
        return await run(self, *args, **kwargs)

    cycle.run_asgi = run_apart
