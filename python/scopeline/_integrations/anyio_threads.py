"""Files the work of AnyIO's threads, and so of Starlette's, under the scope that handed it over."""

import sys
from functools import wraps
from typing import Any

from scopeline._integrations.executors import as_errand


def attach() -> None:
    to_thread: Any = sys.modules["anyio.to_thread"]
    run_sync = to_thread.run_sync

    @wraps(run_sync)
    async def run_sync_from_here(func: Any, *args: Any, **options: Any) -> Any:
        return await run_sync(as_errand(func), *args, **options)

    to_thread.run_sync = run_sync_from_here
