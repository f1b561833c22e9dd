"""The figures that a trainer's callback logs."""

from collections import Counter

from scopeline._build import IS_PURE
from scopeline._model.scope_tree import PHASES, scope_tree
from scopeline._profile import Profile
from scopeline._pure import explain_once
from scopeline._recording.profiler import Profiler


class StepMeter:
    def __init__(self) -> None:
        self._profiler: Profiler | None = None
        self._last: Profile | None = None
        self._logged: Counter[str] = Counter()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return StepMeter, ()  # trainers are pickled for other processes, and recordings cannot be

    @property
    def profile(self) -> Profile | None:
        return self._profiler.snapshot() if self._profiler else self._last

    def start(self) -> None:
        self.stop()
        self._logged = Counter()
        self._profiler = Profiler(auto=True).start()

    def stop(self) -> None:
        if self._profiler:
            self._last, self._profiler = self._profiler.stop(), None

    def read(self) -> dict[str, float]:
        """Of the steps since the last reading, if there were any."""
        if self._profiler is None:
            return {}
        if IS_PURE:
            explain_once()
            return {}
        data = self._profiler.snapshot()._data
        threads = data.threads
        own = (one for one in data.entries() if threads[one.thread].is_stepping)
        phases = scope_tree(own, data.names(), data.parents()).phase_times()
        totals = Counter({phase: phases[phase] for phase in PHASES})
        for series in data.step_series(1):
            totals.update(steps=series.steps, step=series.total_ns, start=series.start_up_ns or 0)
            totals.update(samples=series.samples or 0, tokens=series.tokens or 0)
        if totals["start"] != self._logged["start"]:  # the earlier steps turned out to be none
            self._logged = Counter()
        new = totals - self._logged
        if not new["steps"] or not new["step"]:
            return {}
        self._logged = totals
        new["other"] = max(new["step"] - sum(new[phase] for phase in PHASES), 0)
        times = ("step", *(phase for phase in PHASES if totals[phase]), "other")
        figures = {f"{name}_ms": new[name] / new["steps"] / 1e6 for name in times}
        for name in "samples", "tokens":
            if new[name]:
                figures[f"{name}_per_second"] = new[name] * 1e9 / new["step"]
        return {f"scopeline/{name}": round(value, 4) for name, value in figures.items()}
