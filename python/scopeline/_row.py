"""Rows that version 0.1.0 pickled name this module."""

from scopeline._model.row import GpuTimes

__all__ = ["GpuTimes"]
