"""The integrations that find steps and phases. They are attached while an auto session is open.

Each is a file here with an attach(), which raises if it cannot, and a line below.
"""

from __future__ import annotations

import gc
import os
from _thread import RLock

from scopeline._integrations.import_watch import when_imported
from scopeline._native import has_automatic_session, time_collection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from scopeline.torch._patches import Patches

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
    ("safetensors.torch", "safetensors_saving", "its saving is not timed"),
    ("transformers.generation.utils", "generating", "generate() is not timed"),
    ("transformers.modeling_utils", "pretrained_saving", "save_pretrained is not timed"),
    ("transformers.trainer", "hugging_face_trainer", "its evaluation is only partly timed"),
    ("accelerate.accelerator", "accelerator", "its saving is only partly timed"),
    ("lightning.pytorch", "lightning_trainer", "its evaluation is only partly timed"),
    ("pytorch_lightning", "lightning_trainer", "its evaluation is only partly timed"),
)

_lock = RLock()
_attached: dict[tuple[str, str], Patches] | None = None  # None unless a session is open
_awaited: set[tuple[str, str]] = set()
_failed: set[tuple[str, str]] = set()


def follow_sessions() -> None:
    """Call it whenever an auto session may have started or stopped."""
    global _attached
    with _lock:
        if has_automatic_session() == (_attached is not None):
            return
        if _attached is not None:
            attached, _attached = _attached, None
            if time_collection in gc.callbacks:
                gc.callbacks.remove(time_collection)
            for patches in reversed(attached.values()):
                patches.undo()
            return
        _attached = {}
        gc.callbacks.append(time_collection)
        for library, file, otherwise in _INTEGRATIONS:
            if (library, file) not in _awaited | _failed:
                _await(library, file, otherwise)


def _await(library: str, file: str, otherwise: str) -> None:
    key = library, file

    def attach() -> None:
        # Outside the lock, which a thread that is importing may be waiting for.
        from scopeline.torch._patches import Patches

        _awaited.discard(key)
        _failed.add(key)
        integration = __import__(f"{__name__}.{file}", fromlist=["attach"])
        with _lock:
            if _attached is not None and key not in _attached:
                patches = Patches()
                try:
                    integration.attach(patches, library)
                except BaseException:
                    patches.undo()
                    raise
                _attached[key] = patches
        _failed.discard(key)

    _awaited.add(key)
    when_imported(library, attach, otherwise)


def _after_fork() -> None:
    _lock._at_fork_reinit()  # type: ignore[attr-defined]
    if _attached is not None:
        follow_sessions()


os.register_at_fork(after_in_child=_after_fork)
