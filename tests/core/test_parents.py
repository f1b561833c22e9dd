import asyncio
import contextlib
import copy
import pickle
import threading

import pytest

from scopeline import ROOT, Profiler, count, here, perf_guard, scope
from support.checks import calls, figures, in_thread, run_python


def work(clock, parent, nanoseconds=5):
    with scope("work", parent=parent):
        clock.call("inner", nanoseconds)


def test_work_on_another_thread_leaves_the_parents_self_time_alone(clock):
    with Profiler() as profiler:
        for name in "a", "b", "a":
            with scope("request"), scope(name):
                in_thread(work, clock, here())
    assert figures(profiler.profile, "calls", "total_ns", "self_ns") == {
        "request": (3, 15, 0),
        "request/a": (2, 10, 10),
        "request/a/work": (2, 10, 0),
        "request/a/work/inner": (2, 10, 10),
        "request/b": (1, 5, 5),
        "request/b/work": (1, 5, 0),
        "request/b/work/inner": (1, 5, 5),
    }
    assert not profiler.profile.dropped


def test_on_one_thread_self_times_still_add_up(clock):
    with Profiler() as profiler:
        for _ in range(3):
            with scope("request"):
                work(clock, here(), 1)
                work(clock, ROOT, 10)
                clock.call("after", 100)
    assert figures(profiler.profile, "total_ns", "self_ns") == {
        "request": (333, 0),
        "request/after": (300, 300),
        "request/work": (3, 0),
        "request/work/inner": (3, 3),
        "work": (30, 0),
        "work/inner": (30, 30),
    }
    assert "overlap" not in profiler.profile.report()


def test_root_detaches_a_task_that_a_request_started():
    @scope("batch", parent=ROOT)
    async def batch():
        await asyncio.sleep(0)
        await asyncio.create_task(model())

    @scope("model")
    async def model():
        await asyncio.sleep(0)

    async def engine():
        for _ in range(3):
            await batch()

    async def main():
        with scope("first"):
            task = asyncio.create_task(engine())
        await task

    with Profiler() as profiler:
        asyncio.run(main())
    assert calls(profiler.profile) == {"first": 1, "batch": 3, "batch/model": 3}


def test_a_decorated_generator_keeps_its_parent(clock):
    @scope("tokens", parent=ROOT)
    def tokens():
        for _ in range(2):
            yield clock.call("token", 1)

    with Profiler() as profiler, scope("request"):
        list(tokens())
    assert figures(profiler.profile) == {
        "request": (1, 2),
        "tokens": (1, 2),
        "tokens/token": (2, 2),
    }


def test_a_parent_outlasts_its_scope_and_its_thread_but_not_its_recording(clock):
    parents = []

    def request():
        with scope("request"):
            parents.append(here())

    with Profiler() as first:
        in_thread(request)
        work(clock, parents[0])
    with Profiler() as second, scope("other"):
        in_thread(request)
        work(clock, parents[0])
    assert set(first.profile) == {"request", "request/work", "request/work/inner"}
    assert set(second.profile) == {"other", "request", "work", "work/inner"}
    assert not second.profile.dropped


def test_a_parent_that_has_been_forgotten_is_counted(clock):
    parents = []

    def requests(names):
        for name in names:
            with scope(name):
                parents.append(here())

    with Profiler() as profiler:
        in_thread(requests, [f"request {number}" for number in range(5000)])
        work(clock, parents[0])
        work(clock, parents[-1])
    assert {"work", "request 4999/work"} <= set(profiler.profile)
    assert profiler.profile.dropped["parents"] == 1


def test_a_thread_for_each_request_fills_no_workers_tree(clock):
    parents = []

    def request():
        with scope("request"):
            parents.append(here())

    with Profiler() as profiler:
        for _ in range(50):
            in_thread(request)
            work(clock, parents[-1])
    (row,) = profiler.profile.rows(threads=True, match="inner")
    assert (row.path, row.calls) == ("request/work/inner", 50)


def test_a_call_with_a_parent_goes_on_through_resets_and_a_new_tree(clock):
    with Profiler(events=0) as profiler:
        with scope("request"):
            parent = here()
        with scope("work", parent=parent):
            for period in range(3):
                for number in range(45_000):
                    clock.call(f"{period} {number}")
                clock.advance(7)
                assert not profiler.reset().dropped
        clock.call("after", 1)
    assert figures(profiler.profile, "calls", "max_ns") == {
        "request/work": (1, 21),
        "after": (1, 1),
    }


def test_recursion_past_the_depth_limit_still_ends_every_call():
    def descend(levels):
        with scope("level", parent=ROOT):
            if levels:
                descend(levels - 1)

    with Profiler() as profiler:
        descend(599)
        with scope("after"):
            pass
    assert calls(profiler.profile) == {"level": 512, "(other)": 88, "after": 1}


def test_counts_go_to_the_scope():
    with Profiler() as profiler, scope("request"), scope("batch", parent=ROOT):
        count("tokens", 3)
    assert profiler.profile["batch"].counts == {"tokens": 3}


def test_a_guard_shows_other_threads_apart(clock, capsys):
    with perf_guard("main"):
        clock.call("own", 1)
        in_thread(work, clock, here())
        in_thread(clock.call, "stray", 100)
    labels = [line.split()[0] for line in capsys.readouterr().err.splitlines()[2:9]]
    assert labels == [
        "main",
        "main/work",
        "main/work/inner",
        "main/own",
        "(untracked)",
        "begun",
        "stray",
    ]


def test_exit_stacks_of_two_threads_are_closed_by_a_third(clock):
    stacks = [contextlib.ExitStack() for _ in range(2)]
    meeting = threading.Barrier(3)

    def begin(stack):
        stack.enter_context(scope("left by another thread"))
        meeting.wait()
        meeting.wait()

    threads = [threading.Thread(target=begin, args=(stack,)) for stack in stacks]
    with Profiler() as profiler:
        for thread in threads:
            thread.start()
        meeting.wait()
        clock.advance(50)
        for stack in stacks:
            stack.close()
        clock.advance(300)
        meeting.wait()
        for thread in threads:
            thread.join()
    assert figures(profiler.profile) == {"left by another thread": (2, 100)}
    assert not profiler.profile.dropped


def test_copies_keep_the_parent_and_pickles_take_the_root():
    with Profiler() as profiler, scope("request"):
        guard = scope("work", parent=here())
        with scope("other"):
            for one in copy.deepcopy(guard), pickle.loads(pickle.dumps(guard)):
                with one:
                    pass
    assert set(profiler.profile) == {"request", "request/other", "request/work", "work"}


def test_outside_every_scope_is_the_root():
    assert here() is ROOT
    with Profiler():
        assert here() is ROOT


def test_bad_parents():
    with pytest.raises(TypeError, match=r"ROOT, or what here\(\) returned, not str"):
        scope("work", parent="request")
    with pytest.raises(TypeError, match="unexpected argument 'parent'"):
        perf_guard("work", parent=ROOT)


def test_switched_off():
    source = """
        from scopeline import Profiler, here, scope
        with Profiler() as profiler, scope("request"), scope("work", parent=here()):
            print(here())
        print(profiler.profile.rows())
    """
    assert run_python(source, env={"SCOPELINE": "0"}).stdout == "scopeline.ROOT\n[]\n"


def test_tasks_that_detach_themselves_and_start_the_next():
    async def batch(left):
        with scope("batch", parent=ROOT):
            asyncio.create_task(batch(left - 1)) if left else done.set()

    async def main():
        await batch(1999)
        await done.wait()

    done = asyncio.Event()
    with Profiler() as profiler:
        asyncio.run(main())
    assert calls(profiler.profile) == {"batch": 2000}
