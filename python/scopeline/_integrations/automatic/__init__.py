"""The integrations that find steps and phases. They are attached while an auto session is open.

Each is a file here with an attach(), which raises if it cannot, and a line below.
"""

import gc

from scopeline._integrations.while_open import WhileOpen
from scopeline._native import time_collection

# The library, the file, and what is lost if that cannot attach.
_INTEGRATIONS = (
    ("torch", "models", "its models are not timed"),
    ("torch", "optimizers", "its optimizers end no steps"),
    ("torch", "loaders", "waits for data are not timed"),
    ("torch", "torch_saving", "torch.save is not timed"),
    ("torch", "process_groups", "collectives are not timed"),
    ("torch", "data_parallel", "DistributedDataParallel's waits are not timed"),
    ("torch.distributed._functional_collectives", "async_tensors", "their waits are not timed"),
    ("torch._dynamo", "compiling", "compilation is not timed"),
    (
        "torch._functorch._aot_autograd.runtime_wrappers",
        "lazy_backward",
        "its compiling is not timed",
    ),
    ("safetensors.torch", "safetensors_saving", "its saving is not timed"),
    ("transformers.generation.utils", "generating", "generate() is not timed"),
    ("transformers.modeling_utils", "pretrained_saving", "save_pretrained is not timed"),
    ("transformers.trainer", "hugging_face_trainer", "its evaluation is only partly timed"),
    ("accelerate.accelerator", "accelerator", "its saving is only partly timed"),
    ("lightning.pytorch", "lightning_trainer", "its evaluation is only partly timed"),
    ("pytorch_lightning", "lightning_trainer", "its evaluation is only partly timed"),
)


class _Automatic(WhileOpen):
    def _begin(self) -> None:
        gc.callbacks.append(time_collection)
        super()._begin()

    def _end(self) -> None:
        if time_collection in gc.callbacks:
            gc.callbacks.remove(time_collection)
        super()._end()


follow_sessions = _Automatic("auto", __name__, *_INTEGRATIONS).follow_sessions
