import pytest

from scopeline import Profiler, scope
from support.checks import run_python

pd = pytest.importorskip("pandas")


@pytest.mark.parametrize(
    "options", [{}, {"by": "name", "sort": "calls"}, {"match": "gemm", "threads": True}]
)
def test_a_frame_holds_what_rows_gives(profile, options):
    frame = profile.to_pandas(**options)
    for line, row in zip(frame.to_dict("records"), profile.rows(**options), strict=True):
        line = {key: None if value is pd.NA else value for key, value in line.items()}  # in 1.5
        fields = row.__getstate__()
        assert fields.pop("gpu") is fields.pop("_figures") is line["gpu_calls"] is None
        assert {key: line[key] for key in fields} == fields


def test_what_was_not_measured_is_missing_and_integers_stay_exact(clock):
    with Profiler() as profiler, scope("open \ud800"):
        clock.call("long", 2**53 + 1)
        frame = profiler.snapshot().to_pandas()
    assert frame["name"].tolist() == ["open \ud800", "long"]
    assert frame["max_ns"].tolist() == [pd.NA, profiler.profile.rows()[1].max_ns]
    assert frame["max_ns"].dtype == frame["gpu_ns"].dtype == "Int64"


def test_an_empty_profile_has_the_same_columns(profile):
    with Profiler() as profiler:
        pass
    assert profiler.profile.to_pandas().dtypes.equals(profile.to_pandas().dtypes)


def test_without_pandas_the_error_names_the_remedy():
    source = """
        import sys
        sys.modules["pandas"] = None
        from scopeline import Profiler
        Profiler().start().stop().to_pandas()
    """
    error = run_python(source, returncode=1).stderr.splitlines()[-1]
    assert error == "ModuleNotFoundError: to_pandas() needs pandas: pip install pandas"
