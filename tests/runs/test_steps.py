"""step(), schedules and the steps view, on a clock that moves only when told."""

import json
import pickle
from contextlib import nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scopeline
from scopeline import Profiler, Schedule, scope
from support.checks import figures, in_thread
from support.jobs import table
from support.traces import read_events, x


def test_step_times_samples_and_each_scopes_part(clock):
    with Profiler() as profiler, scope("epoch"):
        for number in range(100):
            clock.call("forward", 3000)
            clock.call("save", 100_000 * (number == 40))
            clock.advance(1000)
            profiler.step(samples=8)
        clock.call("evaluate", 10**6)  # after the last step, so part of none
        clock.call("forward", 10**6)
    (steps,) = table(profiler.profile, "steps", "steps")
    assert (steps["steps"], steps["total_ns"], steps["mean_ns"]) == (100, 500_000, 5000)
    assert (steps["min_ns"], steps["max_ns"]) == (4000, 104_000)
    assert steps["p50_ns"] == steps["p99_ns"] == pytest.approx(4000, rel=0.07)
    assert (steps["samples"], steps["samples_per_second"]) == (800, 1.6e6)
    assert steps["drift_percent"] == 0
    scopes = table(profiler.profile, "steps", "scope")
    assert {row["path"]: (row["mean_ns"], row["percent"]) for row in scopes} == {
        "epoch": (5000, 100),
        "epoch/forward": (3000, 60),
        "epoch/save": (1000, 20),
    }
    slowest = table(profiler.profile, "steps", "slow")[0]
    assert (slowest["first_step"], slowest["start_ns"], slowest["total_ns"]) == (
        40,
        160_000,
        104_000,
    )
    text = profiler.profile.report("steps")
    assert all(part in text for part in ("1,600,000", "epoch/forward", "step 40"))


def test_scopes_are_listed_by_their_time_in_steps(clock):
    with Profiler() as profiler:
        for _ in range(2):
            clock.call("load", 10)
            clock.call("gemm", 500)
            profiler.step()
        clock.call("load", 9000)
    assert [row["path"] for row in table(profiler.profile, "steps", "scope")] == ["gemm", "load"]


def test_a_thread_that_ends_within_a_step_counts_in_it(clock):
    with Profiler() as profiler:
        in_thread(clock.call, "inside", 50)
        profiler.step()
        in_thread(clock.call, "after", 70)
    assert [(row["path"], row["mean_ns"]) for row in table(profiler.profile, "steps", "scope")] == [
        ("inside", 50)
    ]


def test_drift_in_bounded_memory(clock):
    with Profiler() as profiler:
        for number in range(10_000):
            clock.advance(1000 if number < 5000 else 1500)
            profiler.step()
    (steps,) = table(profiler.profile, "steps", "steps")
    assert (steps["drift_percent"], steps["samples_per_second"]) == (50, None)
    periods = table(profiler.profile, "steps", "period")
    assert 32 <= len(periods) <= 64
    assert [row["first_step"] for row in periods] == [0] + [
        row["last_step"] + 1 for row in periods[:-1]
    ]
    assert sum(row["total_ns"] for row in periods) == steps["total_ns"] == 12_500_000


@pytest.mark.parametrize("schedule", [None, Schedule(record=4, every=7)])
def test_a_stall_keeps_its_events_after_the_ring_has_moved_on(clock, tmp_path, schedule):
    with Profiler(events=16, schedule=schedule) as profiler:
        for number in range(5000):
            with scope("step"):
                clock.call("load", 10**6 if number == 71 else 10)
            profiler.step()
    profiler.profile.save(tmp_path / "run.json")
    profile = scopeline.load(tmp_path / "run.json")
    events = profile.events()
    assert sorted(events["path"][events["duration_ns"] == 10**6]) == ["step", "step/load"]
    assert len(set(map(tuple, events.tolist()))) == len(events) <= 16 + 5 * 2 * 3
    assert len(events) + profile.dropped["events"] == 2 * profile["step"].calls
    assert table(profile, "steps") == table(profiler.profile, "steps")
    late = scopeline.Profile(profile._data.between(710, 710 + 10**6))
    assert (late.wall_ns, late["step/load"].total_ns) == (10**6, 10**6)
    marks = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    assert {"name": "slow step 71: 1.00ms", "ts": 0.71}.items() <= next(
        mark for mark in marks if mark["ph"] == "i"
    ).items()


@settings(max_examples=60)
@given(
    skip=st.integers(0, 4),
    record=st.integers(1, 3),
    gap=st.integers(0, 3),
    lengths=st.lists(st.integers(1, 10**6), max_size=25),
    is_window=st.booleans(),
)
def test_a_schedule_records_exactly_its_steps(clock, skip, record, gap, lengths, is_window):
    schedule = Schedule(skip=skip, record=record, every=record + gap)
    with Profiler() if is_window else nullcontext() as outer:
        with Profiler(schedule=schedule) as profiler, scope("epoch"):
            for length in lengths:
                clock.call("work", length)
                clock.advance(5)
                profiler.step()
    chosen = [length for at, length in enumerate(lengths[skip:]) if at % (record + gap) < record]
    profile = profiler.profile
    assert profile.wall_ns == sum(chosen) + 5 * len(chosen)
    assert len(profile.rows(threads=True)) == len(profile.rows())
    if chosen:
        work = profile["epoch/work"]
        assert (work.calls, work.total_ns, work.open) == (len(chosen), sum(chosen), 0)
        assert (profile["epoch"].total_ns, profile["epoch"].open) == (profile.wall_ns, 0)
        assert is_window or (work.min_ns, work.max_ns) == (min(chosen), max(chosen))
        (steps,) = table(profile, "steps", "steps")
        assert (steps["steps"], steps["skipped"]) == (len(chosen), len(lengths) - len(chosen))
    else:
        assert "epoch/work" not in profile
    if is_window and lengths:
        assert outer.profile["epoch/work"].total_ns == sum(lengths)


@pytest.mark.parametrize(
    ("schedule", "recorded"),
    [(Schedule(skip=7), 3), (Schedule(skip=1, record=2), 2), (Schedule(every=4), 3)],
)
def test_schedules_with_parts_left_out(clock, schedule, recorded):
    with Profiler(schedule=pickle.loads(pickle.dumps(schedule))) as profiler:
        for _ in range(10):
            clock.call("work", 1)
            profiler.step()
    assert profiler.profile["work"].calls == recorded


def test_a_schedule_that_never_began_says_why(clock):
    with Profiler(schedule=Schedule(skip=5)) as profiler:
        clock.call("work", 1)
    assert profiler.profile.rows() == []
    assert "it skips 5, and step() was called 0 times" in profiler.profile.warnings[0]


def test_a_reset_forgets_steps_and_keeps_the_schedule(clock):
    with Profiler(schedule=Schedule(every=2)) as profiler:
        for number in range(7):
            if number == 3:
                profiler.reset()
            clock.call("work", 10**number)
            profiler.step()
    assert figures(profiler.profile) == {"work": (2, 10**4 + 10**6)}
    assert [row["first_step"] for row in table(profiler.profile, "steps", "slow")] == [6, 4]


def test_imported_steps():
    profile = read_events(
        *(x(f"ProfilerStep#{at}", 100 * at, 10 * at, cat="user_annotation") for at in (1, 2, 3)),
        *(x("op", 100 * at, 5, cat="cpu_op") for at in (1, 2, 3)),
    )
    (steps,) = table(profile, "steps", "steps")
    assert (steps["steps"], steps["mean_ns"], steps["last_step"]) == (3, 20_000, 3)
    assert table(profile, "steps", "scope")[1]["mean_ns"] == 5000


def test_without_steps_the_view_says_how_to_get_them():
    assert "Call step()" in read_events(x("a", 0, 1)).report("steps")


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: Profiler().step(-1)),
        (TypeError, lambda: Profiler().step(1.5)),
        (TypeError, lambda: Profiler(schedule=lambda step: True)),
        (ValueError, lambda: Schedule(record=3, every=2)),
        (ValueError, lambda: Schedule(skip=-1)),
        (ValueError, lambda: Profiler(interval=0)),
        (ValueError, lambda: Profiler(interval=float("nan"))),
        (TypeError, lambda: Profiler(interval="5")),
        (ValueError, lambda: Profiler(output="")),
        (TypeError, lambda: Profiler(output=3)),
        (OSError, lambda: Profiler(output=__file__).start()),
    ],
)
def test_bad_arguments(error, call):
    with pytest.raises(error):
        call()
