"""A profiler's figures as Prometheus metrics.

prometheus_client.REGISTRY.register(Collector(profiler))
"""

from collections.abc import Iterable

from scopeline._recording.profiler import Profiler
from scopeline.prometheus._families import BUCKETS, Families
from scopeline.prometheus._totals import totals_of_profiler

__all__ = ["Collector"]


class Collector(Families):
    """A collector for prometheus_client. `buckets` are the histograms' upper bounds, in seconds.

    If the profiler has an `output` folder, the metrics are summed over the processes that write to
    it, such as a server's workers.
    """

    def __init__(self, profiler: Profiler, *, buckets: Iterable[float] = BUCKETS) -> None:
        if not isinstance(profiler, Profiler):
            raise TypeError(f"expected a scopeline.Profiler, not {type(profiler).__name__}")
        super().__init__(totals_of_profiler(profiler), buckets)
