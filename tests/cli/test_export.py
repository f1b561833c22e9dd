import gzip

import duckdb
import pytest

from scopeline import Profiler, load
from support.checks import figures, run_python
from support.command import Terminal, error_of, event, scopeline, strict_json, write_trace


def query(path, columns, rest=""):
    return duckdb.execute(f"select {columns} from read_parquet(?) {rest}", [str(path)]).fetchall()


@pytest.mark.parametrize(("name", "unpack"), [("a.json", bytes), ("a.json.gz", gzip.decompress)])
def test_a_chrome_trace_loads_as_its_source_does(kineto, tmp_path, name, unpack):
    scopeline("export", kineto, "-o", tmp_path / name)
    assert load(tmp_path / name).rows() == load(kineto).rows()
    written = strict_json(unpack((tmp_path / name).read_bytes()))
    assert written == strict_json(scopeline("export", kineto).stdout)


@pytest.mark.parametrize("start", ["2.5ms", "2500us", " 2500000 ns", ".0025s"])
def test_a_time_range_clips_the_slices(trace, tmp_path, start):
    scopeline("export", trace, "--start", start, "--end", "5.5ms", "-o", tmp_path / "cut.json")
    assert figures(load(tmp_path / "cut.json"), "total_ns") == {
        "step": (3_000_000,),
        "step/conv": (2_000_000,),
        "step/conv/gemm": (1_000_000,),
        "load": (3_000_000,),
    }


@pytest.mark.parametrize(
    ("options", "returncode", "message"),
    [
        (["--start", "5"], 2, "ns, us, ms or s"),
        (["--start", "2ms", "--end", "1ms"], 2, "later than the start"),
        (["--start", "1s"], 1, "the recording lasts 10.0ms"),
        (["--start", "9" * 40 + "s"], 1, "the recording lasts 10.0ms"),
        (["-o", "out.csv"], 2, ".json, .folded, .parquet"),
        (["--device", "gpu"], 2, "only folded stacks"),
    ],
)
def test_bad_options(trace, tmp_path, options, returncode, message):
    assert message in error_of("export", trace, *options, returncode=returncode, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == [trace]


@pytest.mark.parametrize("format", ["chrome", "parquet"])
def test_only_text_for_people_goes_to_a_terminal(trace, format):
    assert "give -o FILE" in Terminal("export", trace, "--format", format).text()


def test_folded_stacks_hold_self_time(trace):
    assert scopeline("export", trace, "--format", "folded").stdout.splitlines() == [
        "step 5500000",
        "step;conv 2000000",
        "step;conv;gemm 2000000",
        "step;relu 500000",
        "load 6000000",
    ]
    cut = scopeline("export", trace, "--format", "folded", "--end", "1.2ms")
    assert cut.stdout == "step 1000000\nstep;conv 200000\n"


def test_a_name_stays_one_frame(tmp_path):
    path = write_trace(tmp_path / "t.json", [event("a;b/c\nd 7\ud800", 0, 1)])
    scopeline("export", path, "-o", tmp_path / "t.folded")
    assert (tmp_path / "t.folded").read_text() == "a,b/c\\nd 7\\ud800 1000\n"


def test_a_number_that_ends_a_name_cannot_be_read_as_a_count(tmp_path):
    path = write_trace(tmp_path / "t.json", [event("layer 1", 0, 3), event("p 0.5", 1, 1)])
    stacks = scopeline("export", path, "--format", "folded").stdout
    assert stacks == "layer_1 2000\nlayer_1;p_0.5 1000\n"


def test_folded_stacks_never_add_gpu_time_to_host_time(kineto):
    def weight(result):
        return sum(int(line.rpartition(" ")[2]) for line in result.stdout.splitlines())

    host = scopeline("export", kineto, "--format", "folded")
    assert weight(host) == 1_000_000
    assert "--device gpu" in host.stderr
    assert weight(scopeline("export", kineto, "--format", "folded", "--device", "gpu")) == 600_000


def test_duckdb_reads_the_parquet_file(kineto, tmp_path):
    scopeline("export", kineto, "-o", path := tmp_path / "events.parquet")
    fields = ["path", "start_ns", "duration_ns", "thread", "track", "stream"]
    assert query(path, ", ".join(fields)) == load(kineto).events()[fields].tolist()
    assert query(path, "name, device, category, sum(duration_ns)", "group by all order by 4")[
        -2:
    ] == [
        ("ncclKernel_AllReduce", "gpu", "kernel", 300_000),
        ("ProfilerStep", "cpu", "user_annotation", 1_000_000),
    ]


def test_parquet_of_a_recording_says_what_had_left_the_buffer(clock, tmp_path):
    with Profiler(events=70_000) as profiler:
        for _ in range(140_000):
            clock.call("a/\ud800", 2)
    profiler.profile.save(tmp_path / "saved.json")
    result = scopeline("export", tmp_path / "saved.json", "-o", path := tmp_path / "e.parquet")
    kept = len(profiler.profile.events())
    columns = "name, category, count(distinct start_ns)"
    assert query(path, columns, "group by all") == [("a/\\ud800", None, kept)]
    assert f"{140_000 - kept:,} older events" in result.stderr


def test_a_recording_without_events_has_stacks_but_no_time_range(clock, tmp_path):
    with Profiler(events=0) as profiler:
        clock.call("a", 2)
    profiler.profile.save(saved := tmp_path / "saved.json")
    assert scopeline("export", saved, "--format", "folded").stdout == "a 2\n"
    assert "no events" in error_of("export", saved, "--end", "1ns")
    assert "no events" in error_of("export", saved, "--format", "parquet")


def test_without_pyarrow_the_error_names_the_remedy_before_any_file_is_read():
    source = """
        import sys
        sys.modules["pyarrow"] = None
        sys.argv[1:] = ["export", "missing.json", "--format", "parquet"]
        import scopeline.__main__
    """
    error = run_python(source, returncode=1).stderr
    assert error == "scopeline: error: Parquet needs pyarrow: pip install pyarrow\n"
