"""Attaches to other libraries once the program has imported them.

An integration is a file here with an attach(), which raises if it cannot, and a line below.
"""

import sys

from scopeline._integrations.import_watch import when_imported
from scopeline._native import ENABLED, has_session_with
from scopeline._recording.listeners import INTEGRATED_OPTIONS, listeners


def register_all() -> None:
    register("torch._dynamo", "torch_compile", "its graphs are not timed")
    register("torch.jit", "torchscript", "it may refuse code that has scopes")
    register("torch.fx", "torch_fx", "it may refuse a decorated forward()")
    if ENABLED:
        register("multiprocessing.spawn", "spawned_workers", "its workers are not counted")
        register("threading", "threads", "a thread may show in the wrong guard")
        register("concurrent.futures.thread", "executors", "its work starts at the root")
        register("anyio.to_thread", "anyio_threads", "a generator's scope may hold others' work")
        register("uvicorn", "uvicorn_requests", "its requests may nest")
        register("torch.distributed.distributed_c10d", "distributed_rank", "it gives no rank")
        register(
            "torch.utils.data._utils.signal_handling",
            "loader_workers",
            "its workers may lose their last calls",
        )
        listeners.append(_follow_sessions)
        _follow_sessions()  # the library may have begun to record as it was loaded


def _follow_sessions() -> None:
    for option, name in INTEGRATED_OPTIONS.items():
        package = f"{__name__}.{name}"
        if package in sys.modules or has_session_with(option):
            __import__(package, fromlist=["follow_sessions"]).follow_sessions()


def register(library: str, file: str, otherwise: str) -> None:
    """`otherwise` tells the user what is lost if it cannot attach."""

    def attach() -> None:
        __import__(f"{__name__}.{file}", fromlist=["attach"]).attach()

    when_imported(library, attach, otherwise)
