import asyncio
import copy
import enum
import pickle
import threading
from collections import Counter
from fractions import Fraction

import numpy
import pytest

from scopeline import Profiler, Schedule, count, load, perf_guard, scope
from support.checks import in_thread, run_python
from support.jobs import WORKER_PRELUDE


def counts(profile, **options):
    return {row.path: dict(row.counts) for row in profile.rows(**options) if row.counts}


def serve(tokens=3):
    with scope("request"):
        count("tokens", tokens)


def test_a_count_goes_to_the_innermost_scope(clock, capsys):
    with perf_guard("info") as perf:
        count("batches")
        for _ in range(4):
            with scope("decode"):
                clock.advance(500_000_000)
                count("tokens", 100)
                count(name="loss", amount=0.25)
                count("misses", 0)
    assert counts(perf.profile) == {
        "info": {"batches": 1},
        "info/decode": {"tokens": 400, "loss": 1, "misses": 0},
    }
    assert perf.profile.dropped == {}
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "tokens" in line)
    assert "400" in line
    assert "200" in line


def test_any_real_number_and_any_text():
    class Unit(enum.StrEnum):
        TOKENS = "tokens"

    with Profiler() as profiler, scope("a"):
        for amount in True, numpy.int32(2), numpy.float32(0.5), Fraction(1, 2), 1.0:
            count("tokens", amount)
        count(Unit.TOKENS)
        count("größe \udc80", 2**70)
    assert counts(profiler.profile) == {"a": {"tokens": 6, "größe \udc80": 2**70}}


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: count(), TypeError),
        (lambda: count(3), TypeError),
        (lambda: count(""), ValueError),
        (lambda: count("a", 1, 2), TypeError),
        (lambda: count("a", 1, amount=2), TypeError),
        (lambda: count("a", size=2), TypeError),
        (lambda: count("a", "3"), TypeError),
        (lambda: count("a", None), TypeError),
        (lambda: count("a", -1), ValueError),
        (lambda: count("a", float("nan")), ValueError),
        (lambda: count("a", float("inf")), ValueError),
        (lambda: count("a", 10**400), ValueError),
    ],
)
def test_bad_arguments_raise_whether_or_not_something_records(call, error):
    with pytest.raises(error, match=r"count\(\)"):
        call()
    with Profiler() as profiler, scope("a"), pytest.raises(error):
        call()
    assert counts(profiler.profile) == {}


def test_it_can_be_copied_and_pickled():
    assert pickle.loads(pickle.dumps(count)) is copy.deepcopy(count) is count


def test_a_count_with_no_recorded_scope_is_reported():
    count("before")
    with scope("older"), Profiler() as profiler:
        count("tokens", 5)
        count("tokens", 5)
    assert (profiler.profile.rows(), profiler.profile.dropped) == ([], {"unscoped_counts": 2})
    assert "2 counts went unrecorded" in profiler.profile.report()


def test_a_recording_in_the_background_changes_nothing_for_a_profiler(tmp_path):
    source = """
        from scopeline import Profiler, count, scope
        with scope("older"), Profiler() as profiler:
            count("tokens", 5)
            with scope("inner"):
                count("tokens", 7)
        profile = profiler.profile
        print({row.path: dict(row.counts) for row in profile.rows()}, dict(profile.dropped))
    """
    printed = run_python(source, env={"SCOPELINE_OUTPUT": str(tmp_path)}).stdout
    assert (
        printed == run_python(source).stdout == "{'inner': {'tokens': 7}} {'unscoped_counts': 1}\n"
    )
    assert counts(load(tmp_path)) == {"older": {"tokens": 5}, "older/inner": {"tokens": 7}}


def test_windows_resets_and_snapshots_each_have_their_own():
    with Profiler() as outer:
        serve(1)
        with Profiler() as inner:
            serve(10)
            first = inner.reset()
            serve(100)
            assert counts(inner.snapshot()) == {"request": {"tokens": 100}}
        serve(1000)
    serve(10_000)
    totals = [one["request"].counts["tokens"] for one in (first, inner.profile, outer.profile)]
    assert totals == [10, 100, 1111]


def test_only_scheduled_steps_count():
    with Profiler(schedule=Schedule(skip=1, record=1, every=2)) as profiler:
        for step in range(5):
            serve(10**step)
            profiler.step()
    assert counts(profiler.profile) == {"request": {"tokens": 1010}}


def test_each_task_counts_in_its_own_scope():
    async def request(name):
        count("started")
        with scope(name):
            for _ in range(5):
                await asyncio.sleep(0)
                count("tokens", len(name))

    async def main():
        with scope("server"):
            await asyncio.gather(request("a"), request("bb"))

    with Profiler() as profiler:
        asyncio.run(main())
    assert counts(profiler.profile) == {
        "server": {"started": 2},
        "server/a": {"tokens": 5},
        "server/bb": {"tokens": 10},
    }


def test_threads_are_kept_apart_after_they_end():
    with Profiler() as profiler:
        in_thread(serve, 1)
        in_thread(serve, 2)
    rows = profiler.profile.rows(threads=True)
    assert {row.thread: row.counts["tokens"] for row in rows} == {0: 1, 1: 2}


def test_no_count_falls_between_resets():
    threads = [threading.Thread(target=lambda: [serve() for _ in range(50_000)]) for _ in range(4)]
    total = Counter()
    with Profiler() as profiler:
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            total.update(counts(profiler.reset()).get("request", {}))
    total.update(counts(profiler.profile).get("request", {}))
    assert total == {"tokens": 600_000}


def test_saved_loaded_and_merged(tmp_path):
    for number in 1, 2:
        with Profiler() as profiler:
            serve(number + 0.1)
        profiler.profile.save(tmp_path / f"{number}.json")
    assert counts(load(tmp_path / "1.json")) == {"request": {"tokens": 1.1}}
    assert counts(load(sorted(tmp_path.iterdir()))) == {"request": {"tokens": 1.1 + 2.1}}


def test_workers_that_come_and_go():
    printed = run_python(f"""{WORKER_PRELUDE}
    from scopeline import Profiler, count, scope

    def load_batch():
        with scope("load"):
            count("bytes", 100)

    with Profiler(children=True) as profiler:
        load_batch()
        for _ in range(20):
            worker = multiprocessing.get_context("fork").Process(target=load_batch)
            worker.start()
            worker.join()
    print(profiler.profile["load"].counts["bytes"])
    """).stdout
    assert printed == "2100\n"


def test_names_past_the_limit_are_reported_and_the_others_go_on():
    with Profiler() as profiler, scope("a"):
        for number in range(10_000):
            count(f"name{number}")
            count("name0")
    kept = profiler.profile["a"].counts
    assert (len(kept), kept["name0"], profiler.profile.dropped) == (1000, 10_001, {"counts": 9000})


def test_a_thread_for_each_request_loses_nothing():
    names = [f"name{number}" for number in range(1000)]

    def request():
        with scope("request"):
            for name in names:
                count(name)

    with Profiler(events=0) as profiler:
        for _ in range(400):
            in_thread(request)
    assert counts(profiler.profile) == {"request": dict.fromkeys(names, 400)}
    assert profiler.profile.dropped == {}
