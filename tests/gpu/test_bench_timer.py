"""scopeline.bench's CUDA timer, over a PyTorch whose events are the stand-in driver's."""

TORCH = """
    from contextlib import contextmanager, nullcontext
    from types import SimpleNamespace
    from unittest.mock import MagicMock

    gpu = StandIn(exit_linger_ns=0)
    gpu.use_device(1)
    captured, flushes = [], []

    def launch(nanoseconds):
        captured[-1].append(nanoseconds) if captured else gpu.launch(0, nanoseconds)

    class Event:
        def __init__(self, enable_timing):
            self.handle = gpu.create_event()
        def record(self, stream):
            gpu.record(0, self.handle)
        def elapsed_time(self, end):
            return gpu.elapsed_ms(self.handle, end.handle)

    class Graph(list):
        def replay(self):
            launch(sum(self))

    @contextmanager
    def capture(graph, stream):
        captured.append(graph)
        yield
        captured.pop()

    def filler(size, **options):
        return SimpleNamespace(zero_=lambda: (flushes.append(size), launch(7 * MS)))

    known, torch = make_torch(device=1), MagicMock(empty=filler)
    torch._C, torch.version = known._C, known.version
    torch.cuda.configure_mock(Event=Event, CUDAGraph=Graph, graph=capture)
    torch.cuda.synchronize = gpu.synchronize
    torch.cuda.stream = lambda stream: nullcontext()
    torch.cuda.get_device_properties().L2_cache_size = 100
    sys.modules["torch"] = torch
    from scopeline.bench import measure

    def layer():
        for name, duration in ("short", 10 * MS), ("long", 30 * MS):
            with scope(name):
                launch(duration)

    def near(value, expected):
        assert abs(value / expected - 1) < 0.15, (value, expected)
"""


def test_times_are_the_streams_and_leave_the_flush_out(scenario):
    scenario(
        TORCH
        + """
    result = measure(layer, device="cuda", flush=True, seconds=0.01)
    near(result.median_ns, 40 * MS)
    expect([scope.path for scope in result.scopes], ["short", "long"])
    near(result.scopes[1].percent, 75)
    expect((set(flushes), "launch-bound" in result.flags), ({400}, False))

    result = measure(lambda: launch(MS // 2), device="cuda", graph=True, seconds=0.03)
    assert result.calls_per_sample > 1
    near(result.median_ns, MS / 2)

    assert "launch-bound" in measure(lambda: time.sleep(0.002), device="cuda", seconds=0.02).flags
    """
    )
