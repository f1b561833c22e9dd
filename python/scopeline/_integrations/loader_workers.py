"""Has a DataLoader's worker write its checkpoint before PyTorch's handler of SIGTERM ends it.

That is how workers end that are still alive at exit, as persistent ones are.
"""

import sys
from typing import Any

from scopeline._native import note_fatal_handler


def attach() -> None:
    handling: Any = sys.modules["torch.utils.data._utils.signal_handling"]
    set_handlers = handling._set_worker_signal_handlers

    def _set_worker_signal_handlers() -> None:
        set_handlers()
        note_fatal_handler()

    handling._set_worker_signal_handlers = _set_worker_signal_handlers
