"""Who waits for whom, in jobs whose every time is known."""

import random

import pytest

import scopeline
from support.checks import shared_file
from support.jobs import table
from support.made_ranks import MS, record_ranks, verdicts
from support.traces import kernel, named, read_bytes, trace, x


@pytest.fixture
def job(clock, tmp_path):
    return lambda *arguments, **options: record_ranks(clock, tmp_path, *arguments, **options)


def slow_in(place, is_slow, time=50):
    return lambda rank, step: [{"train": 49} | ({place: time} if is_slow(rank, step) else {})]


@pytest.mark.parametrize("steps", [1, 20, 3000])
@pytest.mark.parametrize("ranks", [2, 5])
@pytest.mark.parametrize("place", ["load", None])
def test_one_slow_rank(job, tmp_path, ranks, steps, place):
    profile = job(ranks, steps, slow_in(place, lambda rank, step: rank == 1))
    profile.save(tmp_path / "merged.json")
    for one in profile, scopeline.load(tmp_path / "merged.json"):
        assert verdicts(one) == [("straggler", 1, place or "(untracked)", 50)]
    (finding,) = profile.findings()
    assert finding.cost_ns == 50 * MS * steps
    assert "a step takes 50.0ms instead of 100ms" in finding.remedy
    rows = table(profile, "ranks", "rank")
    assert [(row["rank"], row["path"]) for row in rows if row["straggler"]] == [(1, place)]
    assert [row["waiting_ns"] / steps / MS for row in rows[:2]] == [51, 1]


def test_two_slow_ranks_of_one_host(job):
    profile = job(6, 20, slow_in("load", lambda rank, step: rank in (2, 3)))
    assert [row["rank"] for row in table(profile, "ranks", "rank") if row["straggler"]] == [2, 3]
    assert verdicts(profile)[0][3] == 50


def test_a_rare_cost_is_counted_exactly_beyond_the_sample(job):
    profile = job(3, 4096, slow_in("save", lambda rank, step: rank == step % 200 == 0, 5000))
    (finding,) = profile.findings()
    assert (finding.rank, finding.where, finding.cost_ns) == (0, "save", 21 * 5000 * MS)


@pytest.mark.parametrize("steps", [24, 3000])
@pytest.mark.parametrize("ranks", [2, 4, 8])
def test_a_slow_rank_that_moves(job, ranks, steps):
    def work(rank, step):
        return [{"train": 48, "load": 1 + 50 * (rank == step % ranks)}]

    profile = job(ranks, steps, work)
    assert verdicts(profile) == [("straggler", None, "load", 50)]
    assert not any(row["straggler"] for row in table(profile, "ranks", "rank"))


@pytest.mark.parametrize("seed", range(12))
def test_chance_accuses_nobody(job, seed):
    chance = random.Random(seed)
    ranks, steps = chance.choice([2, 3, 8]), chance.choice([12, 40])
    late = [chance.randrange(ranks) for _ in range(steps)]

    def work(rank, step):
        return [{"train": chance.gauss(50, 4) + 40 * (seed % 2 and rank == late[step])}]

    assert all(rank is None for _, rank, _, _ in verdicts(job(ranks, steps, work)))


def test_slow_communication(job):
    profile = job(3, 20, lambda rank, step: [{"train": 20}] * 3, transfer=20)
    assert verdicts(profile) == [("communication", None, "all_reduce", 50)]


def test_ranks_that_are_late_in_turn_within_a_step_are_no_slow_network(job):
    def work(rank, step):
        return [{"train": 24 + 25 * (rank == part)} for part in (0, 1)]

    assert [one[:2] for one in verdicts(job(2, 20, work))] == [("straggler", None)]


@pytest.mark.parametrize("last", [10, 700, 2000])
def test_only_the_steps_that_all_recorded_are_compared(job, last):
    def work(rank, step):
        return [
            {"train": 49, "load": 50 * (rank == 2)} | {"late": 900 * (rank == 0 and step > last)}
        ]

    assert verdicts(job(3, 3000, work, last_steps={1: last})) == [("straggler", 2, "load", 50)]


@pytest.mark.parametrize(
    "is_slow",
    [lambda rank, step: rank != 1, lambda rank, step: (rank, step) == (1, 7), lambda *_: False],
    ids=["one is early", "one stall", "healthy"],
)
def test_nobody_is_named(job, is_slow):
    profile = job(3, 20, slow_in("load", is_slow, 200))
    assert verdicts(profile) == []
    assert "None of the 3 ranks stands out" in profile.report("ranks")


def test_a_single_step_that_held_the_others_up_is_mentioned(job):
    profile = job(3, 20, slow_in("load", lambda rank, step: (rank, step) == (1, 7), 900))
    assert "in step 7, the others waited 900ms for rank 1" in profile.report("ranks", width=200)


def test_ranks_may_wait_for_one_whose_file_is_missing(job, tmp_path):
    job(3, 20, lambda rank, step: [{"train": (30, 50, 120)[rank]}])
    (absent,) = tmp_path.glob("*-rank2-*")
    present = scopeline.load([file for file in tmp_path.iterdir() if file != absent])
    assert verdicts(present) == []
    assert "among the job's other 1" in present.report("ranks", width=200)


def test_of_many_ranks_the_straggler_is_looked_into(job):
    assert verdicts(job(40, 4, slow_in("load", lambda rank, step: rank == 33))) == [
        ("straggler", 33, "load", 50)
    ]


def test_a_file_stays_flat_over_steps(clock, tmp_path):
    sizes = []
    for steps in 1000, 10_000:
        profile = record_ranks(clock, tmp_path / str(steps), 1, steps, slow_in("load", min))
        (series,) = profile._data.step_series(64)
        sizes.append((len(series.sample.numbers), len(series.sample.itemised)))
    assert sizes == [(256 * 8, 8)] * 2


def test_the_slowest_steps_are_listed_once_with_the_rank_that_stalled(job):
    profile = job(8, 30, lambda rank, step: [{"train": 20 + step + 400 * ((rank, step) == (7, 9))}])
    rows = [
        line.split()[:4] for line in profile.report("steps").splitlines() if line[:5] == "step "
    ]
    assert rows[0] == ["step", "9,", "rank", "7"]
    assert [row[1] for row in rows[1:]] == ["29,", "28,", "27,", "26,"]


def kineto_events(rank, on_gpu, pid=1):
    """Rank 1 computes for 60 us more. A collective that is hidden behind work is no wait."""
    busy = 90 if rank == 1 else 30
    for step in range(4):
        at = 100 * step
        yield x(f"ProfilerStep#{step}", at, 100, pid=pid)
        spans = ("aten::mm", at, busy, 1), ("gloo:all_reduce", at + 20, 80, 2)
        for name, start, length, tid in spans:
            if on_gpu:
                name = {"aten::mm": "gemm"}.get(name, "ncclDevKernel_AllReduce")
                yield kernel(name, start, length, stream=tid + 6) | {"pid": pid}
            else:
                yield x(name, start, length, pid=pid, tid=tid)


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("layout", ["files", "named", "numbered"])
def test_imported_ranks(layout, on_gpu):
    if layout == "files":
        files = [trace(*kineto_events(at, on_gpu), distributedInfo={"rank": at}) for at in range(3)]
    else:
        pids = [0, 1, 2] if layout == "numbered" else [907, 15, 4040]
        events = [one for at, pid in enumerate(pids) for one in kineto_events(at, on_gpu, pid)]
        names = [named("process", f"python [Rank {at}]", pid) for at, pid in enumerate(pids)]
        files = [trace(*events, *names * (layout == "named"))]
    where = "gemm" if on_gpu else "ProfilerStep/aten::mm"
    for events in False, True:
        assert verdicts(read_bytes(*files, events=events)) == [("straggler", 1, where, 60)]


def test_processes_that_are_not_named_as_ranks_are_none():
    events = [one for at in range(2) for one in kineto_events(at, False, 500 + at)]
    assert "There are no ranks" in read_bytes(trace(*events)).report("ranks")


def test_two_real_ranks_of_a_large_job_say_too_little():
    profile = scopeline.load(shared_file(f"traces/real/kineto_rank{at}.json.gz") for at in (0, 1))
    # No rank is accused. That a GPU runs collectives alone takes no other rank to tell.
    assert verdicts(profile) == [("communication", 0, "collectives", 27)]
    # Only kernels within steps count, where the view gpu counts all.
    exposed = [row["exposed_communication_ns"] for row in table(profile, "gpu", "device")]
    waits = [row["waiting_ns"] for row in table(profile, "steps", "steps")]
    assert waits == pytest.approx(exposed, rel=0.05)
