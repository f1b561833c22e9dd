import asyncio
import pickle
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scopeline import ROOT, Profiler, here, load, perf_guard, scope, tag
from support.checks import calls, figures, in_thread, run_python
from support.command import error_of, event, report, scopeline, write_trace


def request(clock, number, model=100, parse=10):
    with scope("request"):
        tag(id=number)
        clock.call("parse", parse)
        with scope("model"):
            for _ in range(2):
                clock.call("layer", model // 2)


def ids(profile, path="request"):
    return [call.tags["id"] for call in profile.slowest(path)]


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=40, unique=True))
def test_they_are_the_five_slowest(clock, times):
    with Profiler() as profiler:
        for number, time in enumerate(times):
            request(clock, number, parse=time)
    slowest = sorted(times, reverse=True)[:5]
    found = profiler.profile.slowest("request")
    assert [(call.duration_ns, call.tags) for call in found] == [
        (time + 100, {"id": times.index(time)}) for time in slowest
    ]
    assert [figures(call.profile, "calls", "total_ns", "self_ns") for call in found] == [
        {
            "request": (1, time + 100, 0),
            "request/parse": (1, time, time),
            "request/model": (1, 100, 0),
            "request/model/layer": (2, 100, 100),
        }
        for time in slowest
    ]


def test_on_the_real_clock_untagged_calls_agree_with_the_events():
    with Profiler() as profiler:
        for size in np.random.default_rng(0).integers(1, 2000, 20_000).tolist():
            with scope("request"):
                sum(range(size))
    profile = profiler.profile
    durations = [call.duration_ns for call in profile.slowest("request")]
    assert durations[0] == profile["request"].max_ns
    assert durations == pytest.approx(np.sort(profile.events()["duration_ns"])[:-6:-1], abs=2)


@pytest.mark.parametrize("events", [0, 100])
def test_one_that_left_the_event_buffer_keeps_its_tree(clock, events):
    with Profiler(events=events) as profiler:
        for number in range(3000):
            request(clock, number, model=311_000 if number == 7 else 100)
    call = profiler.profile.slowest("request")[0]
    assert (call.tags, call.start_ns, call.profile.warnings) == ({"id": 7}, 770, ())
    assert call.profile["request/model/layer"].total_ns == 311_000


def test_overlapping_requests_keep_their_own_tasks_and_threads():
    def work(name, times, parent=None):
        for _ in range(times):
            with scope(name, parent=parent):
                tag(**{name: times})

    async def fetch(times):
        for _ in range(times):
            with scope("fetch"):
                await asyncio.sleep(0)

    async def handler(number):
        with scope("request"):
            tag(id=number)
            await asyncio.gather(fetch(number), fetch(1))
            with scope("model"):
                await asyncio.to_thread(work, "layer", number)
            in_thread(work, "copy", number, here())
            with scope("log", parent=ROOT), scope("write"):
                pass
            if number % 13 == 0:
                await asyncio.wait(quick)
                await asyncio.sleep(0.2)

    async def main():
        tasks = {number: asyncio.create_task(handler(number)) for number in range(1, 66)}
        quick.extend(task for number, task in tasks.items() if number % 13)
        await asyncio.gather(*tasks.values())

    quick = []
    with Profiler() as profiler:
        asyncio.run(main())
    assert sorted(ids(profiler.profile)) == [13, 26, 39, 52, 65]
    for call in profiler.profile.slowest("request"):
        number = call.tags["id"]
        assert call.tags == {"id": number, "layer": number, "copy": number}
        assert calls(call.profile) == {
            "request": 1,
            "request/fetch": number + 1,
            "request/model": 1,
            "request/model/layer": number,
            "request/copy": number,
        }
        assert call.profile.wall_ns == call.duration_ns


def test_a_loop_that_runs_inside_the_call(clock):
    async def main():
        clock.call("step", 5)

    with Profiler() as profiler:
        for _ in range(2):
            with scope("request"):
                asyncio.run(main())
    for call in profiler.profile.slowest("request"):
        assert figures(call.profile) == {"request": (1, 5), "request/step": (1, 5)}


def test_generators_that_take_turns_and_change_threads(clock):
    @scope("request")
    def stream(number):
        tag(id=number)
        for _ in range(3):
            clock.call("token", number)
            yield

    with Profiler() as profiler, ThreadPoolExecutor(1) as pool:
        streams = [stream(1), stream(2)]
        for turn in range(4):
            for one in streams:
                pool.submit(next, one, None).result() if turn % 2 else next(one, None)
    assert [(call.tags, figures(call.profile)) for call in profiler.profile.slowest("request")] == [
        ({"id": number}, {"request": (1, 3 * number), "request/token": (3, 3 * number)})
        for number in (2, 1)
    ]


def test_a_call_longer_than_the_buffer_says_what_its_rows_cover(clock):
    def long_call():
        with scope("request"):
            for _ in range(10_000):
                clock.call("token", 10)

    with Profiler(events=0) as profiler:
        long_call()
        (only,) = profiler.profile.slowest("request")
        long_call()
    assert (figures(only.profile)["request/token"], only.profile.warnings) == (
        (10_000, 100_000),
        (),
    )
    call = profiler.profile.slowest("request")[0]
    assert call.duration_ns == call.profile["request"].max_ns == 100_000
    assert call.profile["request"].self_ns == 0
    assert call.profile["request/token"].total_ns == call.profile.wall_ns < 50_000
    assert "cover only the last" in call.profile.warnings[0]


def test_in_a_backlog_the_last_have_their_trees():
    async def handler(number, turn):
        with scope("request"):
            tag(id=number)
            async with turn:
                with scope("work"):
                    await asyncio.sleep(0)

    async def main():
        turn = asyncio.Lock()
        await asyncio.gather(*(handler(number, turn) for number in range(5000)))

    with Profiler() as profiler:
        asyncio.run(main())
    found = profiler.profile.slowest("request")
    assert found[0].duration_ns == profiler.profile["request"].max_ns
    assert [calls(call.profile) for call in found] == [{"request": 1, "request/work": 1}] * 5


def test_a_thread_that_has_only_just_ended_is_in_the_tree():
    def work(parent):
        for _ in range(3000):
            with scope("work", parent=parent):
                pass

    for _ in range(200):
        with Profiler() as profiler, scope("request"):
            (thread := threading.Thread(target=work, args=[here()])).start()
            thread.join()
        assert profiler.profile.slowest("request")[0].profile["request/work"].calls == 3000


def test_tags_from_a_pool_outlast_many_other_requests():
    with Profiler() as profiler, ThreadPoolExecutor(1) as pool, scope("slow"):
        pool.submit(tag, id="slow").result()
        for number in range(10_000):
            with scope("request", parent=ROOT):
                pool.submit(tag, id=number).result()
    assert ids(profiler.profile, "slow") == ["slow"]


def test_one_that_ends_away_from_its_thread_is_not_missed(clock):
    def stream():
        with scope("request"):
            yield

    with Profiler() as profiler:
        clock.call("request", 10)
        next(generator := stream())
        clock.advance(300)
        in_thread(generator.close)
        assert [call.duration_ns for call in profiler.profile.slowest("request")] == [300, 10]
        clock.call("request", 400)
    assert [call.duration_ns for call in profiler.profile.slowest("request")] == [400, 300, 10]


def test_a_reset_begins_anew(clock):
    with Profiler() as profiler:
        for number in range(9):
            request(clock, number, parse=1000 + number)
        before = profiler.reset()
        request(clock, "later")
    assert (ids(before), ids(profiler.profile)) == ([8, 7, 6, 5, 4], ["later"])


def test_through_checkpoints_merges_and_pickles(clock, tmp_path):
    for run in 0, 1:
        with Profiler(output=tmp_path / str(run)) as profiler:
            for number in range(run, 12, 2):
                request(clock, number, parse=number)
            assert ids(load(tmp_path / str(run))) == ids(profiler.profile)
    with perf_guard("request") as perf:
        tag(id="guard")
        clock.call("parse", 500)
    perf.profile.save(tmp_path / "guard.json")
    merged = pickle.loads(pickle.dumps(load(sorted(tmp_path.iterdir()))))
    assert ids(merged) == ["guard", 11, 10, 9, 8]
    assert [one.profile["request/parse"].total_ns for one in merged.slowest("request")][:2] == [
        500,
        11,
    ]


def test_through_workers_that_continue_each_others_files(tmp_path):
    source = f"""
        import multiprocessing, time
        from scopeline import Profiler, scope, tag

        def serve(number):
            with scope("request"), scope("work"):
                tag(id=number)
                time.sleep(0.3 * (number == 1))

        with Profiler(output={str(tmp_path)!r}) as profiler:
            for number in range(10):
                worker = multiprocessing.get_context("fork").Process(target=serve, args=[number])
                worker.start()
                worker.join()
        call = profiler.profile.slowest("request")[0]
        print(profiler.profile["request"].calls, call.tags, *call.profile)
    """
    assert run_python(source).stdout == "10 {'id': 1} request request/work\n"


def test_values_keep_their_types_or_become_text():
    class Broken:
        def __str__(self):
            raise RuntimeError

    plain = {"a": 1, "b": 0.5, "c": "7", "d": True, "e": None, "f": "\udc80\n"}
    key = uuid.uuid4()
    with Profiler() as profiler, scope("request"):
        tag(a="earlier")
        tag(**plain, g=key, h=np.int32(3), i=np.zeros(9), j=Broken(), k="é" * 999, m=float("nan"))
    assert profiler.profile.slowest("request")[0].tags == plain | {
        **{"g": str(key), "h": 3, "i": "<ndarray>", "j": "<Broken>"},
        **{"k": "é" * 128 + "...", "m": "nan"},
    }


def test_tags_that_are_lost_are_counted():
    tag(id="nothing records")
    with Profiler() as profiler:
        tag(id="no scope")
        with scope("request"):
            tag(**{f"t{number}": number for number in range(20)})
    assert profiler.profile.dropped == {"tags": 5}
    with pytest.raises(TypeError, match="keywords"):
        tag("id")


def test_other_paths(clock):
    with Profiler(events=0) as without, Profiler() as profiler, scope("open"):
        for number in range(2):
            request(clock, number, model=100 * (number + 1))
        assert profiler.profile.slowest("open") == []
    assert [one.duration_ns for one in profiler.profile.slowest("open/request/model")] == [200, 100]
    with pytest.raises(ValueError, match="outermost"):
        without.profile.slowest("open/request")
    with pytest.raises(KeyError, match="nearest"):
        profiler.profile.slowest("opne")


def test_an_imported_trace(tmp_path):
    events = [
        event("request", 0, 10),
        event("db", 1, 2),
        event("request", 20, 50),
        event("db", 21, 45),
    ]
    found = load(write_trace(tmp_path / "trace.json", events)).slowest("request")
    assert [figures(call.profile)["request/db"] for call in found] == [(1, 45_000), (1, 2_000)]


@pytest.fixture
def saved(clock, tmp_path):
    with Profiler() as profiler:
        for number in range(100):
            model, parse = {7: (9100, 10), 9: (100, 2010)}.get(number, (100, 10))
            request(clock, "\x1b[2J" if number == 9 else number, model, parse)
    profiler.profile.save(tmp_path / "run.json")
    return tmp_path / "run.json"


def test_the_view_names_the_scope_that_made_the_difference(saved):
    text = " ".join(scopeline("report", saved, "--view", "slowest").stdout.split())
    assert (
        "1. request (id=7) took 9.11us. The median of 100 calls is 110ns. "
        "Most of the difference is in model/layer." in text
    )
    assert "Most of the difference is in parse." in text
    assert "\x1b" not in text
    causes = [row for row in report(saved, "--view", "slowest")["rows"] if row["is_cause"]]
    assert [(row["tags"], row["path"], row["typical_ns"], row["extra_ns"]) for row in causes] == [
        ({"id": 7}, "request/model/layer", 100, 9000),
        ({"id": "\x1b[2J"}, "request/parse", 10, 2000),
    ]
    assert "tags_id" in scopeline("report", saved, "--view", "slowest", "--format", "csv").stdout


def test_a_damaged_call_is_refused(saved):
    head, calls = saved.read_text().split('"slow_calls"')
    saved.write_text(
        head + '"slow_calls"' + calls.replace('"single_calls":[', '"single_calls":[99,0,1,1,1,', 1)
    )
    assert "invalid" in error_of("report", saved, "--view", "slowest")


def test_a_scope_can_be_renamed_in_the_file(saved):
    saved.write_text(saved.read_text().replace('"request"', '"hidden"', 1))
    assert "hidden/model" in load(saved).slowest("hidden")[0].profile
