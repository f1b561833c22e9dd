"""A time range has true figures, or says which it lacks."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scopeline import Profile, Profiler, Schedule, load, operator, scope
from support.checks import figures, in_thread
from support.traces import kernel, launch, read_bytes, read_events, trace, x

EVERY_TIME = "calls", "open", "total_ns", "self_ns", "min_ns", "max_ns"


def cut(profile, start, end=None):
    return Profile(profile._data.between(start, end))


def reloaded(profile, tmp_path):
    profile.save(tmp_path / "saved.json")
    return load(tmp_path / "saved.json")


def steps(clock, count, ops=10):
    for _ in range(count):
        with scope("step"):
            for _ in range(ops):
                clock.call("op", 9)
            clock.advance(10)


@pytest.fixture
def overflowed(clock):
    """20 steps of 100 ns. The buffer holds the last three, and the end of the one before."""
    with Profiler(events=35) as profiler, scope("train"):
        steps(clock, 20)
    return profiler.profile


def test_a_range_whose_events_are_gone_is_refused(overflowed):
    with pytest.raises(ValueError, match=r"are missing.*kept \(from 0.0000017s on\)"):
        cut(overflowed, 0, 1000)


def test_a_range_shrinks_to_the_part_that_has_all_its_events(overflowed):
    part = cut(overflowed, 0)
    assert figures(part, "total_ns", "self_ns") == {
        "train": (300, 0),
        "train/step": (300, 30),
        "train/step/op": (270, 270),
    }
    assert "only the part from 0.0000017s to 0.000002s" in part.warnings[0]
    assert cut(overflowed, 1800, 1900).warnings == ()


def test_a_thread_whose_events_are_gone_is_left_out_and_named(clock):
    with Profiler(events=35) as profiler, scope("main"):
        in_thread(steps, clock, 20, name="busy")
    part = cut(profiler.profile, 0, 1000)
    assert figures(part) == {"main": (0, 1000)}
    assert part.warnings[0].endswith("are left out: busy.")


def test_a_file_that_was_cut_short_gives_no_range(overflowed, tmp_path):
    overflowed.save(path := tmp_path / "saved.json")
    path.write_text("".join(path.read_text().splitlines(True)[:-4]))
    with pytest.raises(ValueError, match="are missing"):
        cut(load(path), 1800)


def test_a_snapshot_of_a_busy_thread_may_count_a_call_that_has_no_event_yet(clock, tmp_path):
    with Profiler() as profiler:
        steps(clock, 3)
    profiler.profile.save(path := tmp_path / "saved.json")
    path.write_text(path.read_text().replace('"calls":30,', '"calls":31,'))
    assert load(path)["step/op"].calls == 31
    assert figures(cut(load(path), 0, 200)) == {"step": (2, 200), "step/op": (20, 180)}


def run_with_a_stall(clock, events, ops_in_stall=3):
    """Step 50 runs from 2,000 ns on, and stalls for 1,000 ns."""
    with Profiler(events=events) as profiler, scope("train"):
        for epoch in range(4):
            with scope("epoch"):
                for number in range(100 * epoch, 100 * epoch + 100):
                    steps(clock, 1, ops_in_stall if number == 50 else 3)
                    clock.call("load", 1003 if number == 50 else 3)
                    profiler.step()
    return profiler.profile


def test_a_slow_step_is_cut_out_without_the_scopes_whose_events_are_gone(clock):
    part = cut(run_with_a_stall(clock, 20), 2000, 3040)
    assert part.wall_ns == 1040
    assert figures(part, "calls", "total_ns", "self_ns") == {
        "train/epoch/load": (1, 1003, 1003),
        "train/epoch/step": (1, 37, 10),
        "train/epoch/step/op": (3, 27, 27),
    }
    assert part.warnings[0].endswith("no row in this time range: train, train/epoch.")


def test_a_slow_step_that_overflowed_the_buffer_gives_its_end(clock):
    part = cut(run_with_a_stall(clock, 20, ops_in_stall=100), 2000, 3913)
    assert figures(part, "calls", "self_ns")["train/epoch/step"] == (1, 10)
    assert part["train/epoch/step"].max_ns == 910
    assert "only the part" in part.warnings[0]


def test_a_slow_step_of_tasks_is_cut_out(clock):
    async def work(duration):
        clock.call("work", duration)

    async def run(profiler):
        for number in range(100):
            await asyncio.create_task(work(10**6 if number == 20 else 10))
            profiler.step()

    with Profiler(events=8) as profiler:
        asyncio.run(run(profiler))
    assert figures(cut(profiler.profile, 200, 200 + 10**6)) == {"work": (1, 10**6)}


@settings(max_examples=150)
@given(
    work=st.lists(st.tuples(st.integers(0, 9), st.integers(1, 300)), min_size=8, max_size=30),
    events=st.integers(2, 30),
    inside=st.booleans(),
    start=st.integers(0, 95),
    length=st.integers(1, 60),
)
def test_whatever_a_range_gives_is_what_all_the_events_give(
    clock, work, events, inside, start, length
):
    def record(size):
        with Profiler(events=size) as profiler, scope("train"):
            for ops, wait in work:
                with scope("outer"):
                    steps(clock, 1, ops)
                    with scope("wait"):
                        clock.advance(wait)
                        inside and profiler.step()
                        clock.advance(7)
                clock.advance(2)
                inside or profiler.step()
        return profiler.profile

    whole, lossy = record(10_000), record(events)
    start, end = (whole.wall_ns * share // 100 for share in (start, start + length))
    try:
        part = cut(lossy, start, end + 1)
    except ValueError:
        return
    end += 1
    for warning in part.warnings:
        if "only the part" in warning:
            start, end = (round(float(warning.split()[at][:-1]) * 1e9) for at in (6, 8))
    found, true = (figures(one, *EVERY_TIME) for one in (part, cut(whole, start, end)))
    assert found.items() <= true.items()
    assert found == true or "have no row" in part.warnings[-1]


def test_steps_that_a_schedule_skipped_are_nobodys_self_time(clock):
    with Profiler(schedule=Schedule(record=1, every=2)) as profiler, scope("train"):
        for _ in range(5):
            steps(clock, 1)
            profiler.step()
    part = cut(profiler.profile, 0)
    own = {row.path: row.self_ns for row in part.rows() if row.self_ns}
    assert own == {"train/step": 30, "train/step/op": 270}
    assert part.report().split("(untracked)")[1].split()[0] == "-"


def test_a_call_counts_whole_where_it_ends_also_in_a_range_of_a_range(tmp_path):
    whole = read_events(x("a", 0, 10), x("a", 10, 10))
    part = reloaded(cut(whole, 8000, 15_000), tmp_path)
    assert figures(part, *EVERY_TIME)["a"] == (1, 1, 7000, 7000, 10_000, 10_000)
    assert figures(cut(part, 1000, 3000), *EVERY_TIME)["a"] == (1, 1, 2000, 2000, 10_000, 10_000)


def test_the_pieces_of_a_generator_are_not_counted_as_calls(clock):
    @scope("items")
    def items():
        for _ in range(4):
            clock.advance(10)
            yield

    with Profiler() as profiler:
        list(items())
    assert figures(cut(profiler.profile, 0), "calls", "mean_ns") == {"items": (1, 40)}
    part = cut(profiler.profile, 0, 25)
    assert figures(part, "calls", "total_ns", "mean_ns") == {"items": (0, 25, None)}
    assert "ran in pieces" in part.warnings[0]


def test_shapes_count_where_their_calls_end(clock):
    work = operator(name="work")(clock.advance)
    with Profiler(shapes=True) as profiler:
        work(10)
        work(20)
    assert "20ns" in cut(profiler.profile, 25).report("ops")


def operators(rank=0):
    """Three calls, 100 us apart, each of which launches twice through an inner operator."""
    events = []
    for call, start in enumerate((0, 100, 200)):
        events += [x("linear", start, 20, cat="cpu_op"), x("mm", start, 20, cat="cpu_op")]
        for second in 0, 1:
            link = 2 * call + second + 1
            events += [launch(start + 10 * second, link)]
            events += [kernel("gemm", start + 30 + 20 * second, 5 + call, link)]
    for event in events:
        event["ts"] += 1000 * rank
    return trace(*events, distributedInfo={"rank": rank})


def test_operators_keep_their_gpu_time(tmp_path):
    whole = read_bytes(operators())
    for source in whole, reloaded(whole, tmp_path):
        assert cut(source, 0).rows() == whole.rows()
        part = reloaded(cut(source, 105_000, 225_000), tmp_path)
        outer, inner = part["linear"], part["linear/mm"]
        assert (outer.gpu_ns, outer.gpu.self_ns, inner.gpu.self_ns) == (20_000, 0, 20_000)
        assert (outer.gpu.calls, outer.gpu.min_ns, outer.gpu.max_ns) == (2, 12_000, 14_000)
        assert cut(part, 50_000)["linear"].gpu_ns == 14_000
        assert part.warnings == ()


def test_operators_of_merged_ranks_keep_their_gpu_time(tmp_path):
    whole = reloaded(read_bytes(operators(0), operators(1)), tmp_path)
    assert cut(whole, 200_000, 1_050_000)["linear"].gpu_ns == 14_000 + 10_000
