"""How long another Python thread is held up while five million events are copied and saved."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator

from harness import Result
from scopeline import Profiler, scope

EVENTS = 5_000_000


def longest_pause(action: Callable[[], object]) -> float:
    """In milliseconds, of a thread that wakes every millisecond to enter a scope."""
    done, longest = threading.Event(), 0.0

    def beat() -> None:
        nonlocal longest
        while not done.is_set():
            before = time.perf_counter()
            with scope("beat"):
                time.sleep(0.001)
            longest = max(longest, time.perf_counter() - before)

    thread = threading.Thread(target=beat)
    thread.start()
    action()
    done.set()
    thread.join()
    return 1000 * longest


def run() -> Iterator[Result]:
    with Profiler(events=EVENTS) as profiler, tempfile.TemporaryDirectory() as folder:
        for _ in range(EVENTS):
            with scope("a"):
                pass
        pause = longest_pause(lambda: profiler.snapshot().save(f"{folder}/profile.json"))
    yield Result(
        "Longest pause of another thread while 5 million events are saved", pause, " ms", 50
    )
