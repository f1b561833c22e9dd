"""Which steps a profiler records."""

from __future__ import annotations

import sys

from scopeline._arguments import check_count
from scopeline._model.record import Record


class Schedule(Record):
    """After `skip` steps of warm-up, records the first `record` steps of each `every`.

    Without `every`, it records `record` steps once, and with neither, all that follow.
    """

    __slots__ = ("skip", "record", "every")  # noqa: RUF023
    __module__ = "scopeline"

    skip: int
    record: int | None
    every: int | None

    def __init__(
        self, *, skip: int = 0, record: int | None = None, every: int | None = None
    ) -> None:
        if every is not None:
            every = check_count("every", every, 1, sys.maxsize)
        if record is not None or every is not None:
            record = check_count("record", 1 if record is None else record, 1, every or sys.maxsize)
        skip = check_count("skip", skip, 0, sys.maxsize)
        self.__setstate__({"skip": skip, "record": record, "every": every})

    def _numbers(self) -> tuple[int, int, int]:
        return self.skip, self.record or sys.maxsize, self.every or sys.maxsize
