"""Collectives as rows, and the verdicts on real gloo jobs."""

import json
import sys
from pathlib import Path

import pytest
import torch

import scopeline
from support.jobs import table
from support.made_ranks import verdicts
from support.native import run
from support.phases import calls_of

STEPS, DELAY_NS = 8, 80e6
needs_fsdp = pytest.mark.skipif(torch.__version__ < "2.7", reason="its FSDP needs a GPU")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gloo")
    run(sys.executable, Path(__file__).with_name("gloo_jobs.py"), folder)
    return folder


@pytest.mark.parametrize(
    ("job", "rank", "place"),
    [
        ("ddp_outside", 1, "hold_up (gloo_jobs.py"),
        ("ddp_backward", 1, "(backward)/DistributedDataParallel/module/2: SlowGradient.backward"),
        ("ddp_moving", None, "hold_up (gloo_jobs.py"),
        pytest.param("fsdp", 1, "FSDPSequential/2: Slow.forward > hold_up", marks=needs_fsdp),
        ("pipeline", 1, "Sequential/2"),
        ("direct", 0, "load"),
        ("futures", 1, "load"),
        ("recomputed", 1, "hold_up (gloo_jobs.py"),
        ("traces", 1, "ProfilerStep/load"),
    ],
)
def test_the_rank_and_the_place(folder, job, rank, place):
    profile = scopeline.load(folder / job)
    (finding,) = (one for one in profile.findings() if one.kind == "straggler")
    assert (finding.rank, place in finding.where) == (rank, True), finding
    delays = {"pipeline": STEPS, "traces": STEPS, "recomputed": 2 * STEPS - 2}.get(job, STEPS - 1)
    assert finding.cost_ns == pytest.approx(delays * DELAY_NS, rel=0.3)
    assert ("pipeline stage" in finding.text) == (job == "pipeline")


def test_results_are_those_of_a_run_that_is_not_recorded(folder):
    for rank in 0, 1:
        results = json.loads((folder / f"{rank}.results").read_text())
        plain = results.pop("unrecorded")
        assert results == plain | {"leaving": None if rank else "raised"}
        assert plain["subclassed"] == [1, "RuntimeError"]


def test_direct_calls(folder):
    assert calls_of(scopeline.load(folder / "direct")) == {
        **{"load": 2 * STEPS, "(all_reduce)": 2 * STEPS, "later": 2, "later/(broadcast)": 2},
        **{"(all_gather)": 4, "(send)": 1, "(recv)": 1, "(collective)": 2, "(barrier)": 2},
    }


def test_a_future_of_the_programs_own_is_no_collective(folder):
    assert "no collective/(collective)" not in scopeline.load(folder / "futures")


def test_a_wait_is_no_layers_time(folder):
    profile = scopeline.load(folder / "ddp_outside")
    calls, waited = calls_of(profile), profile["DistributedDataParallel/(broadcast)"].total_ns
    assert calls["(backward)/(all_reduce)"] == 2 * STEPS
    assert calls["DistributedDataParallel/(broadcast)"] == 2 * STEPS + 2  # once for its buckets
    assert waited > STEPS * DELAY_NS / 2
    model = next(
        row for row in table(profile, "layers") if row["name"] == "DistributedDataParallel"
    )
    assert model["forward"]["total_ns"] <= profile["DistributedDataParallel"].total_ns - waited
    assert (profile.warnings, dict(profile.dropped)) == ((), {})


@needs_fsdp
def test_fsdp_waits_under_the_layer_that_it_gathers(folder):
    calls = calls_of(scopeline.load(folder / "fsdp"))
    assert calls["FSDPSequential/3/(all_gather)"] == 2 * STEPS
    assert sum(count for path, count in calls.items() if "(reduce_scatter)" in path) == 6 * STEPS


def test_a_rank_that_leaves_is_named_and_the_wait_for_it_is_closed(folder):
    profile = scopeline.load(folder / "leaving")
    assert (profile["(backward)/(all_reduce)"].calls, dict(profile.dropped)) == (1, {})
    assert verdicts(profile) == [("hang", 1, "rank 1", None)]
    assert "Rank 1 exited before all_reduce" in profile.findings()[0].text
