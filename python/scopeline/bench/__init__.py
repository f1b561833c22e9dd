"""Microbenchmarks that show where a call's time goes, and comparisons without false alarms.

print(measure(lambda: layer(x)))
print(compare(lambda: old(x), lambda: new(x)))
"""

from scopeline.bench._compare import compare
from scopeline.bench._comparison import Change, Comparison
from scopeline.bench._measure import measure
from scopeline.bench._measurement import Measurement, ScopeTime
from scopeline.bench._results import Sweep
from scopeline.bench._results_file import load
from scopeline.bench._sweep import sweep

__all__ = [
    "Change",
    "Comparison",
    "Measurement",
    "ScopeTime",
    "Sweep",
    "compare",
    "load",
    "measure",
    "sweep",
]
