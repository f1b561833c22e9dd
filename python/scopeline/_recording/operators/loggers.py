"""The loggers of the Profilers that are recording."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from logging import Logger

loggers: list[Logger] = []
