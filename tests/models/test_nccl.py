"""Collectives under NCCL, where the host only queues them."""

import textwrap

import pytest
import torch

import scopeline
from support.command import scopeline as command
from support.made_ranks import verdicts

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no NVIDIA GPU"),
]

JOB = """
    import sys, torch
    import torch.distributed as dist

    def train(rank, ranks):
        torch.cuda.set_device(rank)
        dist.init_process_group("nccl", f"file://{sys.argv[1]}", rank=rank, world_size=ranks)
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64).cuda())
        for _ in range(20):
            torch.cuda._sleep(100_000_000 * (rank == 1))
            loss = model(torch.ones(4, 64, device="cuda")).sum()
            loss.backward()
            dist.all_reduce(loss.detach())
            loss.item()
        dist.destroy_process_group()

    if __name__ == "__main__":
        ranks = int(sys.argv[2])
        torch.multiprocessing.spawn(train, (ranks,), ranks)
"""


@pytest.mark.parametrize("ranks", [1, 2])
def test_waits_are_timed_on_the_stream(tmp_path, monkeypatch, ranks):
    if torch.cuda.device_count() < ranks:
        pytest.skip("NCCL needs a GPU for each rank")
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    (script := tmp_path / "job.py").write_text(textwrap.dedent(JOB))
    command("run", "-o", tmp_path / "out", script, tmp_path / "store", ranks)
    profile = scopeline.load(tmp_path / "out")
    for path in "(backward)/(all_reduce)", "(all_reduce)":
        assert profile[path].calls == profile[path].gpu.calls == 20 * ranks
    assert [one[:2] for one in verdicts(profile)] == [("straggler", 1)] * (ranks - 1)
