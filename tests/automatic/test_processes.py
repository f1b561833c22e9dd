"""Unedited programs, their ranks and their workers."""

import gc
import signal
import textwrap

import pytest
import torch

import scopeline
from scopeline import Profiler
from support.command import scopeline as command
from support.phases import calls_of, counts_of, series_of

# The ranks are forked, so that PyTorch is imported once.
JOB = """
    import multiprocessing, os, signal, sys, time
    import torch, torch._dynamo
    import torch.distributed as dist

    def train(rank):
        time.sleep(0.3)  # by which its samples have earned it a file
        os.environ.update(RANK=str(rank), WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo")
        dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=2)
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for batch in torch.utils.data.DataLoader(torch.ones(15, 4), 3, num_workers=1):
            model(batch).sum().backward()
            optimizer.step()
        dist.barrier()
        if rank == 1:
            time.sleep(0.5)  # for a checkpoint
            os.kill(os.getpid(), signal.SIGKILL)

    ranks = [multiprocessing.get_context("fork").Process(target=train, args=[n]) for n in (0, 1)]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    print(*(rank.exitcode for rank in ranks))
"""

GUARDED = """
    import gc, scopeline
    with scopeline.perf_guard("own") as perf:
        gc.collect()
    print([(row.path, row.self_ns == row.total_ns) for row in perf.profile.rows()])
"""


def run(folder, source, *options):
    (script := folder / "job.py").write_text(textwrap.dedent(source))
    result = command("run", "-o", folder / "out", *options, script, folder / "meeting")
    return result.stdout.strip(), scopeline.load(folder / "out")


def test_two_ranks_with_workers_and_a_kill(tmp_path):
    printed, profile = run(tmp_path, JOB, "--interval", "0.05")
    assert printed.splitlines()[-1] == f"0 -{signal.SIGKILL:d}"
    found = [(s.rank, s.steps, s.samples, s.workers) for s in profile._data.step_series(1)]
    assert found == [(0, 4, 12, 1), (1, 4, 12, 1)]
    calls = calls_of(profile)
    assert calls["(load batch)"] == calls["DistributedDataParallel"] == calls["(backward)"] == 10


@pytest.mark.parametrize("option", ["--auto", "--no-auto"])
def test_a_guard_does_not_notice(tmp_path, option):
    printed, profile = run(tmp_path, GUARDED, option)
    assert printed == "[('own', True)]"
    assert ("own/(gc)" in profile) == (option == "--auto")


def test_a_spawned_worker():
    model = torch.nn.Linear(4, 1)
    batches = torch.utils.data.DataLoader(
        torch.ones(9, 4), 3, num_workers=1, multiprocessing_context="spawn"
    )
    with Profiler(auto=True, children=True) as profiler, torch.no_grad():
        for batch in batches:
            model(batch)
    assert (counts_of(profiler.profile), series_of(profiler.profile).workers) == ((1, 2, 6), 1)
    assert calls_of(profiler.profile)["(load batch)"] == 3


def test_slight_collections_alone_make_no_row():
    with Profiler(auto=True) as profiler:
        gc.collect(0)
    assert profiler.profile.rows() == []
