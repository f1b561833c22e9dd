import asyncio
import ctypes
import gc
import weakref

from greenlet import getcurrent, greenlet

from scopeline import Profiler, perf_guard, scope
from support.checks import calls, figures, in_thread
from support.native import library


def wait():
    getcurrent().parent.switch()


def request():
    with scope("request"):
        wait()
        with scope("reply"):
            wait()


def take_turns(greenlets, between=lambda: None):
    while not all(one.dead for one in greenlets):
        for one in greenlets:
            one.switch()
        between()


def test_each_has_a_stack_under_the_main_ones_scope(clock):
    with perf_guard("info") as perf:
        take_turns([greenlet(request) for _ in range(3)], lambda: clock.call("hub", 10))
    assert figures(perf.profile) == {
        "info": (1, 30),
        "info/request": (3, 60),
        "info/request/reply": (3, 30),
        "info/hub": (3, 30),
    }
    assert not perf.profile.dropped
    events = perf.profile.events()
    assert len(set(events[events["path"] == "info/request"]["track"])) == 3


def test_one_that_is_dropped_ends_its_scopes_and_is_not_kept_alive():
    with Profiler() as profiler:
        for _ in range(300):
            waiting = greenlet(request)
            waiting.switch()
            weak = weakref.ref(waiting)
            del waiting
            assert weak() is None
    assert figures(profiler.profile, "calls", "open") == {"request": (300, 0)}
    assert not profiler.profile.dropped


def test_one_that_waits_as_its_thread_ends_is_counted_as_cut_short():
    kept = []

    def work():
        kept.append(greenlet(request))
        kept[0].switch()

    with Profiler() as profiler:
        in_thread(work)
        kept.clear()
        gc.collect()
    assert figures(profiler.profile, "calls", "open") == {"request": (1, 0)}
    assert profiler.profile.dropped == {"cut_short": 1}


def test_a_guard_in_one_records_the_others(capsys):
    def guarded():
        with perf_guard("info"):
            wait()
            wait()
            wait()

    take_turns([greenlet(guarded), greenlet(request)])
    report = capsys.readouterr().err
    assert report.count("info Time line:") == 1
    assert "request/reply" in report
    assert "info/request" not in report


def test_inside_a_task_it_is_a_call_of_that_task():
    async def query(name):
        with scope(name):
            driver = greenlet(request)
            while not driver.dead:
                driver.switch()
                await asyncio.sleep(0)

    async def main():
        await asyncio.gather(query("a"), query("b"))

    with Profiler() as profiler:
        asyncio.run(main())
    paths = [name + rest for name in "ab" for rest in ("", "/request", "/request/reply")]
    assert calls(profiler.profile) == dict.fromkeys(paths, 1)
    assert not profiler.profile.dropped


def test_a_c_scope_without_the_gil_finds_its_greenlet():
    runtime = ctypes.CDLL(str(library()))  # which releases the GIL
    runtime.scopeline_begin.restype = ctypes.c_uint64

    def work(name):
        with scope(name):
            wait()
            runtime.scopeline_end(ctypes.c_uint64(runtime.scopeline_begin(b"native")))

    with Profiler() as profiler:
        take_turns([greenlet(lambda name=name: work(name)) for name in "ab"])
    assert calls(profiler.profile) == {"a": 1, "a/native": 1, "b": 1, "b/native": 1}
