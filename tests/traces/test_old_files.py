"""What version 0.1.0 wrote must go on loading. These files are never written anew.

Its folder of ranks is in runs/test_run_identity.py, and its GPU times in test_categories.py.
"""

import pickle
from pathlib import Path

import pytest

from scopeline import load
from support.checks import figures

FIXTURES = Path(__file__).with_name("fixtures")
FIGURES = {"layer": (3, 6_430_776, 1_919_890), "layer/scale": (3, 4_510_886, 4_510_886)}


def unpickled():
    return pickle.loads((FIXTURES / "recording.pickle").read_bytes())


@pytest.mark.parametrize(
    "read", [lambda: load(FIXTURES / "recording.json"), lambda: unpickled()[0]]
)
def test_a_recording_with_steps_shapes_and_memory(read):
    profile = read()
    assert figures(profile, "calls", "total_ns", "self_ns") == FIGURES
    assert (profile.wall_ns, len(profile.events()), list(profile.warnings)) == (6_913_014, 6, [])
    for view, text in ("ops", "x: float32[4,8]"), ("memory", "128B"), ("steps", "1,747"):
        assert text in profile.report(view)


def test_pickled_rows():
    rows = unpickled()[1]
    assert {row.path: (row.calls, row.total_ns, row.self_ns) for row in rows} == FIGURES
