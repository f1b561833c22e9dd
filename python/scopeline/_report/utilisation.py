"""Model FLOPs utilisation: the share of the hardware's peak that the model's arithmetic needs."""

from statistics import mean
from typing import NamedTuple

from scopeline._model.work import FLOPS_IN_STEPS, GPUS, UNCOUNTED, grouped, least_seconds
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import flops
from scopeline._report.limits import limits_of


class Utilisation(NamedTuple):
    percent: float | None
    text: str


def utilisation_of(data: ProfileData) -> Utilisation | None:
    """Over the time in steps, as the mean of the ranks. None if nothing was counted in any."""
    counted = [(one, grouped(one.figures)) for one in data.resources()]
    counted = [(one, figures) for one, figures in counted if figures[FLOPS_IN_STEPS]]
    if not counted:
        return None
    if uncounted := _uncounted(data):
        names = printable(", ".join(uncounted))
        return Utilisation(None, f"The model's FLOPs are not known: {names} has no formula.")
    seconds: dict[int | None, float] = {}
    for series in data.step_series(1):
        seconds[series.rank] = seconds.get(series.rank, 0) + series.total_ns / 1e9
    limits = limits_of(data, {kind for _, one in counted for kind in one[FLOPS_IN_STEPS]})
    rates, shares = dict.fromkeys(seconds, 0.0), dict.fromkeys(seconds, 0.0)
    for one, figures in counted:
        if time := seconds.get(one.rank):
            rates[one.rank] += figures[FLOPS_IN_STEPS].total() / time
            least = least_seconds(figures[FLOPS_IN_STEPS], limits.peaks) or float("nan")
            shares[one.rank] += 100 * least / time / (len(figures[GPUS]) or 1)
    if not any(rates.values()):
        return None
    rate = f"{flops(mean(rates.values()))}/s{' on each rank' * (len(rates) > 1)}"
    if not (share := mean(shares.values())) > 0:
        return Utilisation(None, " ".join([f"The model does {rate} in its steps.", *limits.notes]))
    return Utilisation(share, f"Model FLOPs utilisation is {share:.0f}%: {rate} in its steps.")


def _uncounted(data: ProfileData) -> list[str]:
    passes = (one for row in data.layers(True) for one in (row.forward, row.backward) if one)
    return sorted({name for one in passes for group, name, _ in one.figures if group == UNCOUNTED})
