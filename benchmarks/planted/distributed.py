"""Real gloo jobs on loopback, in which a delay can be planted."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.data import DataLoader, Dataset

WIDTH, BATCH, MICRO_BATCHES = 256, 512, 4


@dataclass
class Delay:
    place: str = ""  # data, forward, backward or outside
    seconds: float = 0  # in each step
    rank: int | None = None  # None moves on to the next rank at each step
    spins: bool = False
    step: int = 0

    def happen(self, place: str, parts: int = 1) -> None:
        slow = self.step % dist.get_world_size() if self.rank is None else self.rank
        if place == self.place and dist.get_rank() == slow:
            (compute if self.spins else hold_up)(self.seconds / parts)


def hold_up(seconds: float) -> None:
    time.sleep(seconds)


def compute(seconds: float) -> None:
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        pass


class Gradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: torch.Tensor, layer: Any) -> torch.Tensor:
        context.layer = layer
        return value.clone()

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        context.layer.delay.happen("backward", context.layer.parts)
        return gradients[0], None


class Delayed(nn.Module):
    def __init__(self, delay: Delay, parts: int) -> None:
        super().__init__()
        self.delay, self.parts = delay, parts

    def forward(self, value: torch.Tensor) -> Any:
        self.delay.happen("forward", self.parts)
        return Gradient.apply(value, self)  # type: ignore[no-untyped-call]


def network(delay: Delay, parts: int = 1) -> nn.Sequential:
    def block() -> nn.Module:
        return nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), nn.GELU())

    return nn.Sequential(block(), block(), Delayed(delay, parts), block(), block())


class Batches(Dataset[torch.Tensor]):
    def __init__(self, delay: Delay, steps: int) -> None:
        self.delay, self.steps, self.batch = delay, steps, torch.randn(BATCH, WIDTH)

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, index: int) -> torch.Tensor:
        self.delay.happen("data")
        return self.batch


def batches(delay: Delay, steps: int) -> Iterator[torch.Tensor]:
    for step, batch in enumerate(DataLoader(Batches(delay, steps), batch_size=None)):
        delay.step = step
        delay.happen("outside")
        yield batch


def _train(model: nn.Module, delay: Delay, steps: int) -> None:
    optimizer = torch.optim.SGD(model.parameters(), 1e-4)
    for batch in batches(delay, steps):
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def ddp(delay: Delay, steps: int) -> None:
    _train(nn.parallel.DistributedDataParallel(network(delay)), delay, steps)


def fsdp(delay: Delay, steps: int) -> None:
    from torch.distributed.fsdp import fully_shard

    model = network(delay)
    for part in *(one for one in model if isinstance(one, nn.Sequential)), model:
        fully_shard(part)
    _train(model, delay, steps)


def pipeline(delay: Delay, steps: int) -> None:
    from torch.distributed.pipelining import PipelineStage, ScheduleGPipe

    rank, model = dist.get_rank(), network(delay, MICRO_BATCHES)
    stage = PipelineStage(model, rank, dist.get_world_size(), torch.device("cpu"))
    schedule = ScheduleGPipe(stage, MICRO_BATCHES, nn.functional.mse_loss)
    optimizer = torch.optim.SGD(model.parameters(), 1e-4)
    for batch in batches(delay, steps):
        schedule.step(*[batch][: rank == 0], target=batch if rank else None)
        optimizer.step()
        optimizer.zero_grad()


def with_lightning(delay: Delay, steps: int) -> None:
    import lightning

    class Task(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.model = network(delay)

        def on_train_batch_start(self, batch: object, batch_idx: int) -> None:
            delay.step = batch_idx
            delay.happen("outside")

        def training_step(self, batch: torch.Tensor) -> Any:
            return self.model(batch).square().mean()

        def configure_optimizers(self) -> torch.optim.Optimizer:
            return torch.optim.SGD(self.parameters(), 1e-4)

    os.environ |= {"LOCAL_RANK": str(dist.get_rank()), "NODE_RANK": "0"}  # as its launcher does
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=dist.get_world_size(),
        strategy="ddp",
        max_epochs=1,
        barebones=True,
        use_distributed_sampler=False,
    )
    trainer.fit(Task(), DataLoader(Batches(delay, steps), batch_size=None))


JOBS: dict[str, Callable[[Delay, int], None]] = {
    "DDP": ddp,
    "FSDP2": fsdp,
    "pipeline": pipeline,
    "Lightning": with_lightning,
}
