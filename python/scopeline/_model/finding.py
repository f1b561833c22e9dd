"""One thing that costs a job time, or threatens it."""

from __future__ import annotations

from scopeline._model.record import Record


class Finding(Record):
    """`where` names the function, scope or layer, and `step` is set for a single step.

    `cost_ns` is the wall time that it cost, and `percent` its share of the time in steps, or of
    wall time if there are none. Both are None for a threat that has cost no time yet.
    """

    __slots__ = ("kind", "where", "rank", "step", "cost_ns", "percent", "text", "remedy")  # noqa: RUF023
    __module__ = "scopeline"

    kind: str
    where: str
    rank: int | None
    step: int | None
    cost_ns: int | None
    percent: float | None
    text: str
    remedy: str

    def __init__(self, **fields: object) -> None:
        self.__setstate__(fields)

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}"
