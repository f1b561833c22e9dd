"""Phase times and throughput in Lightning's own loggers.

Trainer(callbacks=[scopeline.lightning.Callback()])
"""

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from scopeline._integrations.step_meter import StepMeter
from scopeline._optional import needing
from scopeline._profile import Profile

# It is published under two names, and each one's Trainer takes only its own callbacks.
if not TYPE_CHECKING and (
    "lightning" not in sys.modules
    and ("pytorch_lightning" in sys.modules or not find_spec("lightning"))
    and find_spec("pytorch_lightning")
):
    from pytorch_lightning import Callback as _Base
else:
    with needing("lightning", "scopeline.lightning"):
        from lightning.pytorch import Callback as _Base

__all__ = ["Callback"]


class Callback(_Base):
    """Records fit() as Profiler(auto=True) does, and logs its figures every log_every_n_steps."""

    def __init__(self) -> None:
        self._meter = StepMeter()
        self._logged_step = 0

    @property
    def profile(self) -> Profile | None:
        """Of the running fit(), or else the last. None before the first."""
        return self._meter.profile

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        self._logged_step = trainer.global_step
        self._meter.start()

    def on_train_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        step, every = trainer.global_step, trainer.log_every_n_steps
        if not (every and trainer.loggers) or step // every == self._logged_step // every:
            return
        self._logged_step = step
        if figures := self._meter.read():
            for logger in trainer.loggers:
                logger.log_metrics(figures, step=step - 1)  # as Lightning numbers its own

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        self._meter.stop()

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._meter.stop()
