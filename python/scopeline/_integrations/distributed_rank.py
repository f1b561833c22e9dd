"""Takes the process's rank from torch.distributed, once that is initialised."""

import sys
from contextlib import suppress
from typing import Any

from scopeline._recording.children import take_rank


def attach() -> None:
    c10d: Any = sys.modules["torch.distributed.distributed_c10d"]
    update = c10d._update_default_pg

    def _update_default_pg(group: Any) -> None:
        update(group)
        _take_rank_in(group)

    c10d._update_default_pg = _update_default_pg
    _take_rank_in(c10d.GroupMember.WORLD)


def _take_rank_in(group: Any) -> None:
    with suppress(Exception):  # there is none, or it is a program's own class
        # A group of one says nothing: each of a launcher's tasks may have its own.
        if group.size() > 1:
            take_rank(group.rank(), group.size())
