"""Phase times and throughput in the Hugging Face Trainer's own loggers.

Trainer(model, args, callbacks=[scopeline.transformers.Callback()])
"""

import sys
from typing import Any

from scopeline._integrations.step_meter import StepMeter
from scopeline._optional import needing
from scopeline._profile import Profile

with needing("transformers", "scopeline.transformers"):
    from transformers.trainer_callback import CallbackHandler, TrainerCallback

__all__ = ["Callback"]


class Callback(TrainerCallback):
    """Records training as Profiler(auto=True) does, and adds its figures to each training log."""

    def __init__(self) -> None:
        self._meter = StepMeter()

    @property
    def profile(self) -> Profile | None:
        """Of the running training, or else the last. None before the first."""
        return self._meter.profile

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._go_first()
        self._meter.start()

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if "loss" in (logs := kwargs.get("logs") or {}):
            figures = self._meter.read()
            logs.update(figures)
            if state.log_history:
                state.log_history[-1].update(figures)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._meter.stop()

    def _go_first(self) -> None:
        """Loggers are callbacks too, and come before the user's. Only our caller has their list."""
        frame: Any = sys._getframe()
        while frame and frame.f_code is not CallbackHandler.call_event.__code__:
            frame = frame.f_back
        callbacks = frame.f_locals["self"].callbacks if frame else []
        if self in callbacks:
            callbacks.insert(0, callbacks.pop(callbacks.index(self)))
