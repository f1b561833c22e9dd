"""Real jobs on two gloo ranks. Run as a script, it records each into a folder of its name."""

import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.fsdp
from torch import nn
from torch.distributed import _functional_collectives, all_reduce, pipelining

from scopeline import Profiler, scope

STEPS, DELAY = 8, 0.08


def hold_up(rank=1):
    time.sleep(DELAY * (dist.get_rank() == rank))


class SlowGradient(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        hold_up()
        return gradient


class Slow(nn.Module):
    def __init__(self, place):
        super().__init__()
        self.place = place

    def forward(self, x):
        if self.place == "forward":
            hold_up()
        return SlowGradient.apply(x) if self.place == "backward" else x


def network(place=None):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), Slow(place), nn.Linear(8, 8))


def train(model, before=lambda step: None):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    torch.manual_seed(dist.get_rank())
    for step in range(STEPS):
        before(step)
        loss = model(torch.randn(4, 8)).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return loss.item()


def ddp_outside():
    return train(nn.parallel.DistributedDataParallel(network()), lambda step: hold_up())


def ddp_backward():
    return train(nn.parallel.DistributedDataParallel(network("backward")))


def ddp_moving():
    return train(nn.parallel.DistributedDataParallel(network()), lambda step: hold_up(step % 2))


def fsdp():
    model = network("forward")
    for part in model[0], model[3], model:
        dist.fsdp.fully_shard(part)
    return train(model)


def pipeline():
    rank, model = dist.get_rank(), network("forward")
    stage = pipelining.PipelineStage(model, rank, 2, torch.device("cpu"))
    schedule = pipelining.ScheduleGPipe(stage, 2, nn.functional.mse_loss)
    optimizer, batch = torch.optim.SGD(model.parameters(), 0.1), torch.ones(4, 8).cumsum(0)
    for _ in range(STEPS // 2 + 1):
        schedule.step(*[batch][: 1 - rank], target=batch if rank else None)
        optimizer.step()


def direct():
    x, rank = torch.ones(2), dist.get_rank()
    for _ in range(STEPS):
        with scope("load"):
            hold_up(0)
        all_reduce(x)
    work = dist.broadcast(x, 0, async_op=True)
    with scope("later"):
        work.wait()
    dist.all_gather_object([None, None], rank)
    (dist.recv if rank else dist.send)(x, 1 - rank)
    total = _functional_collectives.all_reduce(x, "sum", dist.group.WORLD) + 0
    dist.monitored_barrier()
    return total.tolist()


def futures():
    """Rank 0 is a little late too, which must not outweigh its wait."""
    x = torch.ones(2)
    for _ in range(STEPS):
        with scope("load"):
            hold_up()
        done = all_reduce(x, async_op=True).get_future().then(lambda future: future.value())
        torch.futures.wait_all([done])
        time.sleep(DELAY / 8 * (dist.get_rank() == 0))
        dist.barrier()
    (own := torch.futures.Future()).set_result(3)
    with scope("no collective"):
        return own.wait(), x.tolist()


def recomputed():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = network("forward")

        def forward(self, x):
            return torch.utils.checkpoint.checkpoint(self.body, x, use_reentrant=False)

    return train(nn.parallel.DistributedDataParallel(Net()))


def subclassed():
    """PyTorch's C++ looks for overrides on a group's class, and must find none of ours."""

    class Done(dist.Work):
        def wait(self, timeout=None):
            return True

    class Group(dist.ProcessGroup):
        def allreduce(self, tensors, options=None):
            tensors[0].add_(1)
            return Done()

    group, x = Group(0, 1), torch.zeros(1)
    group.allreduce([x]).wait()
    try:
        group.barrier(dist.BarrierOptions())
    except RuntimeError as error:  # not a RecursionError
        return x.item(), type(error).__name__
    return None


def traced(folder):
    model = nn.parallel.DistributedDataParallel(network())
    with torch.profiler.profile(
        schedule=lambda step: torch.profiler.ProfilerAction.RECORD
    ) as trace:

        def before(step):
            trace.step()
            with torch.profiler.record_function("load"):
                hold_up()

        train(model, before)
    (folder / "traces").mkdir(exist_ok=True)
    trace.export_chrome_trace(str(folder / "traces" / f"{dist.get_rank()}.json"))


def with_a_peer_that_leaves():
    model = nn.parallel.DistributedDataParallel(nn.Linear(2, 2))
    if dist.get_rank() == 0:
        try:
            model(torch.ones(2)).sum().backward()
        except RuntimeError:
            return "raised"
    return None


JOBS = (
    ddp_outside,
    ddp_backward,
    ddp_moving,
    *[fsdp] * (torch.__version__ >= "2.7"),  # before, it needs a GPU
    pipeline,
    direct,
    futures,
    recomputed,
    subclassed,
)


def run_rank(rank, folder):
    global DELAY
    # No variable gives the rank.
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    results = {}
    for job in JOBS:
        dist.barrier()
        with Profiler(auto=True, output=folder / job.__name__):
            results[job.__name__] = job()
    traced(folder)
    DELAY = 0
    results["unrecorded"] = {job.__name__: job() for job in JOBS}
    with Profiler(auto=True, output=folder / "leaving"):
        results["leaving"] = with_a_peer_that_leaves()
        (folder / f"{rank}.results").write_text(json.dumps(results))
        if rank == 1:
            os._exit(0)  # with its connections


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    fork = multiprocessing.get_context("fork")  # PyTorch is then imported once
    ranks = [fork.Process(target=run_rank, args=(rank, Path(sys.argv[1]))) for rank in (0, 1)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    sys.exit(any(process.exitcode for process in ranks))
