"""A real DDP job and a real DataLoader."""

import json
import os
import sys

import pytest

import scopeline
from support.command import scopeline as command
from support.jobs import table
from support.native import run

pytest.importorskip("torch")

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


def test_torchrun_with_one_slow_rank(script, tmp_path):
    program = script("""
        import os, sys, time, torch
        import torch.distributed as dist
        from scopeline.torch import gather

        dist.init_process_group("gloo")
        rank = dist.get_rank()
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
        with Profiler(auto=True, schedule=Schedule(skip=2)) as profiler:
            for step in range(7):
                with scope("load"):
                    time.sleep(0.3 if rank == 2 else 0)
                with scope("forward"):
                    loss = model(torch.ones(4, 8)).sum()
                with scope("backward"):
                    loss.backward()
                if rank == 0:
                    with scope("on one rank alone"):
                        pass
                profiler.step(samples=4)
        whole = gather(profiler.profile)
        assert (whole is None) == (rank != 0)
        if whole:
            whole.save(sys.argv[1])
        dist.destroy_process_group()
    """)
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 4
    meeting = (
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    )
    result = command(
        *("run", "-o", tmp_path / "out", "--", *torchrun, *meeting, program, tmp_path / "all.json"),
        env={**os.environ, **LOOPBACK},
    )
    assert "profile Time line:" in result.stderr

    for source, steps in (tmp_path / "out", 7), (tmp_path / "all.json", 5):
        profile = scopeline.load(source)
        assert (profile["load"].calls, profile["on one rank alone"].calls) == (4 * steps, steps)
        assert profile.warnings == ()
        ranks = table(profile, "ranks", "rank")
        assert [(row["rank"], row["path"]) for row in ranks if row["straggler"]] == [(2, "load")]
        # On one clock, nobody's last backward pass ends before the slow rank's has begun.
        events = profile.events()
        last = events[events["path"] == "backward"]
        last = [last[last["thread"] == thread][-1] for thread in set(last["thread"])]
        assert max(one["start_ns"] for one in last) < min(
            one["start_ns"] + one["duration_ns"] for one in last
        )
    assert [row["samples"] for row in table(profile, "steps", "steps")] == [20] * 4
    processes = json.loads((tmp_path / "all.json").read_text())["scopeline"]["processes"]
    offset = [one["unix_start_ns"] - one["monotonic_start_ns"] for one in processes]
    for rank, process in enumerate(processes):  # one host, so the true offset is 0
        assert abs(offset[rank] - offset[0]) <= process["clock_error_ns"] + 10**8


def test_data_loader_workers(script):
    program = script("""
        import multiprocessing, torch, warnings

        class Items(torch.utils.data.Dataset):
            def __len__(self):
                return 24

            def __getitem__(self, index):
                with scope("item"):
                    return index

        if __name__ == "__main__":
            multiprocessing.set_forkserver_preload(["torch"])
            warnings.simplefilter("ignore")
            for method, epochs in ("fork", 2), ("spawn", 2), ("forkserver", 1):
                loader = torch.utils.data.DataLoader(
                    Items(), 4, num_workers=1 + (method != "spawn"), multiprocessing_context=method,
                    persistent_workers=method == "spawn",
                )
                with Profiler(children=True) as profiler:
                    for _ in range(epochs):
                        assert sum(batch.sum() for batch in loader) == 276
                profile = profiler.profile
                assert (profile["item"].calls, profile.warnings) == (24 * epochs, ()), method
    """)
    run(sys.executable, program)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_that_are_alive_at_exit_lose_nothing(script, tmp_path, method):
    program = script(f"""
        import torch

        class Items(torch.utils.data.Dataset):
            def __len__(self):
                return 24

            def __getitem__(self, index):
                with scope("item"):
                    return index

        if __name__ == "__main__":
            loader = torch.utils.data.DataLoader(
                Items(), 4, num_workers=1, multiprocessing_context="{method}",
                persistent_workers=True,
            )
            assert sum(batch.sum() for batch in loader) == 276
    """)
    assert "Error" not in command("run", "-o", tmp_path / "out", program).stderr
    profile = scopeline.load(tmp_path / "out")
    assert (profile["(load batch)/item"].calls, profile.warnings) == (24, ())


def test_clocks_are_compared_across_barriers():
    from scopeline.torch._gather import clock_offset

    ours = [(0, 100), (200, 204), (300, 390)]
    theirs = [(start + 5000, end + 5000) for start, end in [(98, 130), (150, 260), (385, 392)]]
    offset, error = clock_offset(ours, theirs)
    assert abs(offset - 5000) <= error < 40
