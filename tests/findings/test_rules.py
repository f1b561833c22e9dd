"""Each rule finds its planted cause, and keeps quiet about what only looks like one."""

import pytest

from scopeline._findings import findings_of
from support.made_jobs import MS, STEPS, block, found, job, phase, scope, stack, training

LOOP = "<module>:40", "main:25"
LOGGING = stack(*LOOP, "log:3")


def test_a_healthy_job():
    assert found(job(*training(), phase("data", 3), phase("gc", 2), other={LOGGING: 4})) == []


def test_the_largest_comes_first():
    slow = job(*training(), phase("data", 20), phase("gc", 30), other={LOGGING: 54})
    assert [one[::2] for one in found(slow)] == [("function", 54), ("gc", 30), ("input", 20)]
    assert findings_of([slow])[0].percent == pytest.approx(27, abs=0.1)


def test_input_names_the_function_in_the_worker():
    item = "<module>:40", "main:20", "Images.__getitem__:5"
    batch = phase("batch", 120, samples={stack(*item, "decode:23"): 90, stack(*item, "crop:9"): 30})
    (finding,) = findings_of([job(*training(), phase("data", 30), others=[batch], workers=1)])
    assert finding.where == "Images.__getitem__ > decode (train.py:23)"
    assert "Its worker spends 90.0ms a batch" in finding.text
    assert "more than 1 worker" in finding.remedy


def test_input_without_workers_is_timed_by_the_step():
    waits = phase("data", 50, calls=3 * STEPS, samples={stack("main:20", "decode:23"): 50})
    (finding,) = findings_of([job(*training(), waits, workers=0)])
    assert "It spends 50.0ms a step" in finding.text


def test_waiting_for_evaluation_data_is_no_input_wait():
    assert (
        found(job(*training(), scope("(evaluation)", "phase,evaluation", 9, phase("data", 50))))
        == []
    )


def test_a_function_is_summed_over_its_helpers():
    helpers = {stack(*LOOP, "log:3", f"{name}:1"): 5 for name in "abc"}
    assert found(job(*training(), other=helpers)) == [("function", "log (train.py:3)", 15)]


def test_lines_of_the_loop_itself():
    lines = {stack(*LOOP): 6, stack(LOOP[0], "main:26"): 5, stack(LOOP[0], "main:21"): 4}
    assert found(job(*training(), other=lines)) == [("function", "main (train.py:25)", 11)]


@pytest.mark.parametrize(
    "sampled",
    [
        stack(*LOOP, library="torch/nn/functional.py:cross_entropy"),
        stack(*LOOP, state="waiting", library="torch/distributed/distributed_c10d.py:barrier"),
        stack(*LOOP, "log:3", state="device"),
        stack(*LOOP, "Net.forward:9"),
    ],
)
def test_the_model_a_collective_and_a_wait_for_the_gpu_are_not_blamed(sampled):
    assert found(job(*training(), other={sampled: 50})) == []


@pytest.mark.parametrize(
    ("category", "frames", "library", "where"),
    [
        ("backward", ["+track:3"], None, "track (train.py:3)"),
        ("backward", ["+Fused.backward:3"], None, None),
        ("module,Net", ["+Net.forward:8", "+watch:3"], None, "watch (train.py:3)"),
        ("module,Net", ["+Net.forward:8", "rotate:3"], None, None),
        (
            "phase,optimizer",
            ["+Mine.step:5", "log:3"],
            "numpy/lib.py:percentile",
            "log (train.py:3)",
        ),
        ("phase,optimizer", ["+Mine.step:5", "orthogonalise:3"], None, None),
    ],
)
def test_hooks_and_logging_inside_a_pass(category, frames, library, where):
    inside = scope("inside", category, 30, samples={stack(*LOOP, *frames, library=library): 30})
    assert found(job(*training(), inside)) == [("function", where, 30)] * bool(where)


@pytest.mark.parametrize(("ms", "is_found"), [(15, False), (60, True)])
def test_a_loss_has_to_be_large(ms, is_found):
    loss = scope("Loss", "module,Loss", ms, samples={stack(*LOOP, "+Loss.forward:3"): ms})
    made = job(*training(), loss, parameters={"Loss": 0})
    assert found(made) == [("function", "Loss.forward (train.py:3)", ms)] * is_found
    inline = job(*training(), other={stack("<module>:40", "main:21"): ms})
    assert found(inline) == [("function", "main (train.py:21)", ms)] * is_found


def test_a_method_named_forward_is_not_always_the_models():
    made = job(*training(), other={stack(*LOOP, "Pairs.forward:3"): 12})
    assert found(made) == [("function", "Pairs.forward (train.py:3)", 12)]


def test_a_block_of_the_loop_is_one_finding_and_names_what_it_calls():
    parts = {stack(*LOOP, f"main.<locals>.<{name}>:25"): 10 for name in ("listcomp", "genexpr")}
    assert found(job(*training(), other=parts)) == [("function", "main (train.py:25)", 20)]
    copying = {stack(*LOOP, library="copy.py:deepcopy"): 20}
    assert found(job(*training(), other=copying))[0][1] == "main (train.py:25) > deepcopy"


def test_a_wait_for_a_thread_names_its_work():
    waiting = stack(*LOOP, "take:3", state="waiting", library="queue.py:Queue.get")
    producer = scope("fill", "", 90, samples={stack("fill:7", "download:2", state="waiting"): 90})
    (finding,) = findings_of([job(*training(), other={waiting: 40}, others=[producer])])
    assert "in fill > download (train.py:2)" in finding.text


def test_a_sampler_runs_in_the_main_process():
    data = phase("data", 30, samples={stack(*LOOP, "+Hard.__iter__:3"): 30})
    (finding,) = findings_of([job(*training(), data, others=[phase("batch", 2)], workers=1)])
    assert (finding.where, "not run in workers" in finding.remedy) == (
        "Hard.__iter__ (train.py:3)",
        True,
    )


@pytest.mark.parametrize(("batch", "remedy"), [(2, "persistent_workers"), (110, "more than 1")])
def test_workers_that_start_at_each_epoch(batch, remedy):
    data = scope("(data)", "phase,data", 2, phase("data", 30, "(first batch)", calls=25))
    (finding,) = findings_of([job(*training(), data, others=[phase("batch", batch)], workers=1)])
    assert remedy in finding.remedy


def test_host_time_costs_only_what_the_gpu_idles():
    assert found(job(*training(), phase("data", 60), gpu_idle=2)) == []
    assert found(job(*training(), phase("data", 60), gpu_idle=25)) == [("input", "DataLoader", 25)]
    launches = [block(f"h.{at}", 40 if at == 2 else 10) for at in range(4)]
    assert found(job(*training(*launches), gpu_idle=2)) == []


@pytest.mark.parametrize(
    ("slow", "where"), [({"ms": 25}, "Net.h.1.mlp"), ({"own": 15.1}, "Net.h.1")]
)
def test_a_layer_that_is_slower_than_its_like(slow, where):
    blocks = [block(f"h.{at}", **(slow if at == 1 else {})) for at in range(4)]
    assert found(job(*training(*blocks))) == [("layer", where, 15)]


@pytest.mark.parametrize("times", [(5, 50, 5), (5, 5, 5, 5, 60), (40, 20, 10, 5)])
def test_layers_of_a_sequential_differ_by_design(times):
    layers = [scope(f"body.{at}", "module,Linear", ms) for at, ms in enumerate(times)]
    assert found(job(*training(*layers))) == []


def test_stages_of_a_network_differ_by_design_and_a_wider_block_does_not():
    blocks = [block(f"h.{at}", ms) for at, ms in enumerate([10, 10, 10, 30])]
    assert found(job(*training(*blocks), parameters={"h.1": 4, "h.2": 16, "h.3": 64})) == []
    assert found(job(*training(*blocks), parameters={"h.3": 4})) == [("layer", "Net.h.3", 20)]


def test_a_collection_inside_a_layer_is_not_that_layers():
    blocks = [block(f"h.{at}") for at in (0, 2, 3)]
    blocks.append(
        scope("h.1", "module,Block", 0.1, scope("mlp", "module,Linear", 10), phase("gc", 30))
    )
    assert found(job(*training(*blocks))) == [("gc", "gc", 30)]


@pytest.mark.parametrize(("calls", "expected"), [(2, []), (9, [("compile", "loss", 40)])])
def test_compilation_has_to_repeat(calls, expected):
    assert found(job(*training(), phase("compile", 40, "(compile loss)", calls=calls))) == expected


def test_checkpoints():
    assert found(job(*training(), phase("checkpoint", 30))) == [("checkpoint", "checkpoint", 30)]


def stalled(held, rank=None):
    """Step 30 takes two seconds more, in that scope or else in upload()."""
    upload = stack(*LOOP, "upload:7", state="waiting")
    scopes = [*training(), *[held] * bool(held)]
    made = job(*scopes, other={} if held else {upload: 20}, slowest=[(30, 2100)], rank=rank)
    for one in [held] if held else [made.main]:
        one.figures["_step 30"][stack(*LOOP) if held else upload] = 2000 * MS
    return made


def test_a_stall_is_no_steady_cost():
    (finding,) = findings_of([stalled(None)])
    assert (finding.kind, finding.step, finding.where) == ("stall", 30, "upload (train.py:7)")
    assert finding.cost_ns == 2000 * MS
    assert [one[0] for one in found(stalled(phase("data", 20)))] == ["stall"]


def test_evaluation_warm_up_and_uneven_steps_are_no_stalls():
    assert found(stalled(phase("evaluation", 20))) == []
    assert found(job(*training(), slowest=[(0, 2100)])) == []
    assert found(job(*training(), slowest=[(step, 500 - step) for step in range(1, 6)])) == []


def test_of_ranks_that_stall_together_the_one_that_held_the_others_is_named():
    waiting = stalled(scope("(backward)", "backward", 20), rank=0)
    (finding,) = findings_of([waiting, stalled(None, rank=1)])
    assert (finding.rank, finding.where) == (1, "upload (train.py:7)")


@pytest.mark.parametrize(
    ("delay", "figures", "where"),
    [
        (3, {"busy_threads": 32}, None),
        (40, {"busy_threads": 32}, "too many threads"),
        (40, {"quota_cores": 1, "throttled_ns": 40 * MS * STEPS}, "cgroup limit"),
        (40, {"busy_threads": 4}, "other processes"),
    ],
)
def test_starved_of_cores(delay, figures, where):
    made = job(*training())
    made.main.figures["_cpu"].update(figures, cores=4, run_delay_ns=delay * MS * STEPS)
    assert found(made) == [("starved", where, 40)] * bool(where)


def test_starved_of_the_gil():
    busy = scope("metrics", "", 90, samples={stack("poll:4"): 90})
    made = job(*training(), other={stack(*LOOP, "log:3", state="gil"): 40}, others=[busy])
    assert found(made) == [("starved", "poll (train.py:4)", 40)]


def test_memory_that_grows_steadily():
    made = job(*training(), sizes=range(1000, 1200, 10))
    grown = {"steps": 10, "forward": 5e9, "backward": -5e9, "after optimizer": 2e7}
    made.main.figures["_growth"].update(grown)
    (finding,) = findings_of([made])
    assert (finding.where, finding.cost_ns) == ("after optimizer", None)
    assert "2 MB a step" in finding.text
    # The pages were new there, but what is kept comes from the model.
    made.main.figures["_growth"].update({"heap forward": 5.02e9, "heap backward": -5e9})
    assert findings_of([made])[0].where == "forward or backward"


@pytest.mark.parametrize(
    "sizes", [[1000] * 10 + [1500] * 10, [1000, 1400] * 10, [*range(500, 1000, 50), *[1000] * 10]]
)
def test_memory_that_jumps_swings_or_levels_off(sizes):
    assert found(job(*training(), sizes=sizes)) == []
