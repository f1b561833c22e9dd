"""Shares work that releases the GIL among the process's cores."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def spread(
    work: Callable[[Item], None], items: Sequence[Item], threads: int, failed: threading.Event
) -> None:
    """Raises the first error, once all threads have ended. `work` should heed `failed`.

    The caller is one of the threads. A pool would refuse to work in an exit handler.
    """
    waiting, errors = list(reversed(items)), []

    def run() -> None:
        try:
            while not failed.is_set():
                try:
                    item = waiting.pop()
                except IndexError:
                    return
                work(item)
        except BaseException as error:
            errors.append(error)
            failed.set()

    started = []
    try:
        with suppress(RuntimeError):  # no more threads can be started
            for _ in range(min(threads, len(items)) - 1):
                (thread := threading.Thread(target=run, name="scopeline-read")).start()
                started.append(thread)
        run()
        for thread in started:
            thread.join()
    finally:
        failed.set()
    if errors:
        raise errors[0]
