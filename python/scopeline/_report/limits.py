"""The peaks of the hardware that a profile was recorded on."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from scopeline._model.cpu_peaks import Processor, cached_peaks, keep_peaks
from scopeline._model.gpu_peaks import published_peak
from scopeline._model.work import BANDWIDTH, PEAKS, THREADS, grouped, kind_of_work
from scopeline._native import ProfileData, has_session_with

_MEASURABLE = {"float32", "float64", "float16", "bfloat16", BANDWIDTH}
_LONGEST_SECONDS = 120


class Limits(NamedTuple):
    peaks: dict[str, float]
    notes: list[str]  # why any is missing


def limits_of(data: ProfileData, kinds: Iterable[str]) -> Limits:
    """For those kinds of work, and for the bandwidth of their devices."""
    wanted: dict[str, set[str]] = {}
    for dtype, _, device in (kind.partition(" on ") for kind in kinds):
        wanted.setdefault(device, {BANDWIDTH}).add(dtype)
    limits = Limits({}, [])
    for device, dtypes in sorted(wanted.items()):
        if device == "cpu":
            found, reason = _cpu_peaks(data, dtypes)
        else:
            found = {one: peak for one in dtypes if (peak := published_peak(device, one))}
            reason = "no published figure is known"
        limits.peaks.update({kind_of_work(one, device): found[one] for one in dtypes & {*found}})
        if missing := sorted(dtypes - {*found}):
            what = " or ".join(one for one in missing if one != BANDWIDTH) or "bandwidth"
            limits.notes.append(f"There is no peak for {what} on {device}: {reason}.")
    return limits


def _cpu_peaks(data: ProfileData, wanted: set[str]) -> tuple[dict[str, float], str]:
    every = [grouped(one.figures) for one in data.resources()]
    used = {Processor(name, int(count)) for one in every for name, count in one[THREADS].items()}
    if len(used) != 1:
        return {}, "the processes differ in their processors or threads"
    (processor,) = used
    known: dict[str, float] = {
        name: peak
        for one in every
        for name in wanted
        if (peak := one[PEAKS][processor.key_of(name)])
    }
    if processor != Processor.own(processor.threads):
        return known, "it is measured by the first report on the machine that ran the job"
    known = cached_peaks(processor) | known
    if not (missing := wanted & _MEASURABLE - {*known}):
        return known, "that dtype is not measured"
    if _is_running(data):
        return known, "it is measured only once the job has ended"
    measured = _measure(processor, tuple(sorted(missing - {BANDWIDTH})))
    return measured | known, "the machine was too busy to measure it, or lacks PyTorch"


def _is_running(data: ProfileData) -> bool:
    living = (one.incomplete and os.path.exists(f"/proc/{one.pid}") for one in data.processes())
    return has_session_with("flops") or any(living)


@cache
def _measure(processor: Processor, dtypes: tuple[str, ...]) -> dict[str, float]:
    """In a process of its own, which leaves this one's threads and memory as they are."""
    command = [sys.executable, "-P", "-m", "scopeline.bench._limits", str(processor.threads)]
    try:
        text = subprocess.check_output(
            [*command, *dtypes],
            env=os.environ | {"SCOPELINE": "0"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_LONGEST_SECONDS,
        )
        peaks: dict[str, float] = json.loads(text) or {}
    except (OSError, ValueError, subprocess.SubprocessError):
        return {}
    if peaks:
        keep_peaks(processor, peaks)
    return peaks
