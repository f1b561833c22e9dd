"""The gpu view and the exports of a recording, which has scopes in place of kernels."""

from scopeline import load
from support.command import report, scopeline

TWO_STREAMS = """
    gpu = application()
    first, second = gpu.create_stream(), gpu.create_stream()
    profiler = Profiler(events={events}).start()
    with scope("step", stream=first):
        gpu.launch(first, 20 * MS)
        kernel(gpu, "gemm", first, 80 * MS)
    kernel(gpu, "all_reduce", second, 150 * MS)
    finish(gpu, profiler).save({path!r})
"""


def test_overlapping_streams_are_busy_once_and_summed_twice(scenario, tmp_path):
    scenario(TWO_STREAMS.format(events=100, path=(path := str(tmp_path / "p.json"))))
    device, *scopes = report(path, "--view", "gpu")["rows"]
    keys = "in_scopes_ns", "communication_ns", "exposed_communication_ns", "summed_ns"
    assert device["name"] == "GPU 1"
    assert [round(device[key] / 1e6) for key in keys] == [150, 150, 50, 250]
    assert device["busy_ns"] is device["idle_ns"] is None
    assert [(row["kind"], row["name"], round(row["percent"])) for row in scopes] == [
        ("scope", "all_reduce", 60),
        ("scope", "step", 40),
        ("scope", "gemm", 32),
    ]
    assert "includes gaps between kernels" in load(path).report("gpu")


def test_without_events_there_are_scopes_and_stacks_but_no_devices(scenario, tmp_path):
    scenario(TWO_STREAMS.format(events=0, path=(path := str(tmp_path / "p.json"))))
    assert [row["kind"] for row in report(path, "--view", "gpu")["rows"]] == ["scope"] * 3
    assert "A device's times need events" in load(path).report("gpu")
    stacks = scopeline("export", path, "--format", "folded", "--device", "gpu").stdout
    weights = {stack: round(int(ns) / 1e6) for stack, ns in map(str.split, stacks.splitlines())}
    assert weights == {"step": 20, "step;gemm": 80, "all_reduce": 150}
