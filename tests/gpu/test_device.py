"""The suite for real hardware: pytest -m gpu.

What needs only the driver also runs against the stand-in, which tests these tests.
"""

import functools
import importlib.util
import textwrap

import pytest

from gpu.driver import SONAME, run_isolated


@functools.cache
def has_device():
    probe = "from gpu.driver import Driver; Driver().use_device()"
    return run_isolated(probe, SONAME).returncode == 0


@pytest.fixture
def on_device():
    if not has_device():
        pytest.skip("no NVIDIA GPU")

    def run(source, returncode=0, needs=()):
        for module in needs:
            if not importlib.util.find_spec(module):
                pytest.skip(f"no {module}")
        prelude = "from gpu.scenario import *\n"
        outcome = run_isolated(prelude + textwrap.dedent(source), SONAME, timeout=150)
        assert outcome.returncode == returncode, outcome.stdout + outcome.stderr
        print(outcome.stdout)

    return run


@pytest.fixture(params=["stand-in", pytest.param("device", marks=pytest.mark.gpu)])
def with_driver(request):
    real = request.param == "device"
    run = request.getfixturevalue("on_device" if real else "scenario")
    prelude = f"from gpu.driver import Driver\ngpu = {'Driver' if real else 'StandIn'}()\n"
    return lambda source, **options: run(prelude + textwrap.dedent(source), **options)


WARM = """
        context = gpu.use_device()
        side = gpu.create_stream()
        gpu.launch(side, 1000)
        gpu.synchronize()
"""


def test_nothing_is_initialised_and_a_child_can_still_use_cuda(with_driver):
    with_driver("""
        with Profiler(device="cuda") as profiler, scope("early"):
            pass
        assert "not initialised" in profiler.profile.warnings[0]
        if (child := os.fork()) == 0:
            gpu.use_device()
            os._exit(0)
        expect(os.waitpid(child, 0)[1], 0)
        gpu.init()
        with Profiler(device="cuda"), scope("no context"):
            pass
        assert not gpu.is_active()
    """)


def test_a_thousand_scopes_behind_a_long_kernel(with_driver):
    with_driver(f"""{WARM}
        with Profiler() as profiler:
            kernel(gpu, "long", side, 1000 * MS)
            for _ in range(1000):
                with scope("behind", stream=side):
                    pass
        profile = profiler.profile
        assert abs(profile["long"].gpu_ns - 1000 * MS) < 100 * MS
        assert profile["long"].total_ns < profile["long"].gpu_ns / 2
        expect(profile["behind"].gpu.calls, 1000)
        print("longest host time behind the kernel:", profile["behind"].max_ns)
        print("an empty pair on a busy stream:", profile["behind"].gpu.mean_ns)
    """)


def test_a_thread_with_no_context(with_driver):
    with_driver(f"""{WARM}
        def work():
            for stream in side, TorchStream(0), TorchStream(1), TorchStream(2):
                with scope("cold", stream=stream):
                    pass
            expect(gpu.current_context(), 0)

        with Profiler() as profiler:
            on_new_thread(work)
        expect((profiler.profile["cold"].gpu.calls, profiler.profile.warnings), (4, ()))
    """)


@pytest.mark.parametrize("blocking", [False, True])
def test_a_global_capture_survives_the_poller(with_driver, blocking):
    with_driver(f"""{WARM}
        captured = gpu.create_stream(blocking={blocking})
        with Profiler() as profiler:
            kernel(gpu, "pending", side, 20 * MS)
            gpu.begin_capture(captured)
            kernel(gpu, "captured", captured)
            for _ in range(50):
                with scope("beside", stream=side):
                    pass
            wait_until(lambda: measured(profiler, "beside") == 50)
            graph = gpu.end_capture(captured)
            with scope("replay", stream=captured):
                gpu.replay(graph, captured)
        expect(dict(profiler.profile.dropped), {{"gpu_capture": 1}})
        assert profiler.profile["replay"].gpu_ns > 0.9 * MS
    """)


def test_spans_keep_their_place_beside_the_host(with_driver):
    with_driver(f"""{WARM}
        with Profiler() as profiler:
            for _ in range(150):
                with scope("wait"):
                    kernel(gpu, "kernel", side, 10 * MS)
                    gpu.synchronize(side)
        events = profiler.profile.events()
        waits, spans = events[events["path"] == "wait"], gpu_spans(profiler.profile)
        expect(len(spans), 150)
        late = spans["start_ns"] + spans["duration_ns"] - waits["start_ns"] - waits["duration_ns"]
        assert (spans["start_ns"] >= waits["start_ns"]).all() and sorted(late)[75] < 0.1 * MS
        print("span's end less the wait's end:", late.min(), late.max())
    """)


@pytest.mark.parametrize(("ending", "code"), [("pass", 0), ("sys.exit(3)", 3), ("1 / 0", 1)])
def test_exit_with_pairs_pending(with_driver, ending, code):
    source = f"""{WARM}
        profiler = Profiler().start()
        kernel(gpu, "pending", side, 300 * MS)
        {ending}
    """
    with_driver(source, returncode=code)


def test_a_fault_gives_one_warning_and_the_program_still_sees_it(with_driver):
    with_driver(f"""{WARM}
        with Profiler() as profiler:
            with scope("crash", stream=side):
                gpu.crash(side)
            assert gpu.call("cuCtxSynchronize") != 0
            with scope("after", stream=side):
                pass
        expect(gpu_ms(profiler.profile), {{"crash": None, "after": None}})
        expect(len(profiler.profile.warnings), 1)
    """)


def test_a_reset_between_recordings(with_driver):
    with_driver(f"""{WARM}
        for _ in range(2):
            with Profiler() as profiler:
                kernel(gpu, "a", 0)
            expect(profiler.profile["a"].gpu.calls, 1)
            gpu.reset_device()
            gpu.use_device()
    """)


@pytest.mark.gpu
class TestFrameworks:
    def test_agrees_with_torch_events(self, on_device):
        source = f"""{WARM}
        import statistics, torch
        torch.zeros(1, device="cuda")
        for stream in torch.cuda.default_stream(), torch.cuda.Stream():
            for duration in MS // 10, MS, 100 * MS:
                ours, theirs = [], []
                for _ in range(9):
                    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
                    with Profiler(device="cuda") as profiler, torch.cuda.stream(stream):
                        gpu.launch(stream.cuda_stream, 5 * MS)  # the host gets ahead
                        with scope("a"):
                            gpu.launch(stream.cuda_stream, duration)
                        start.record()
                        gpu.launch(stream.cuda_stream, duration)
                        end.record()
                    end.synchronize()
                    ours.append(profiler.profile["a"].gpu_ns)
                    theirs.append(start.elapsed_time(end) * MS)
                ours, theirs = statistics.median(ours), statistics.median(theirs)
                print(duration, ours, theirs)
                assert abs(ours - theirs) <= max(0.02 * theirs, 5000)
        """
        setup = "from gpu.driver import Driver\ngpu = Driver()\n"
        on_device(setup + textwrap.dedent(source), needs=["torch"])

    def test_torch_backward_graphs_data_loaders_and_its_own_profiler(self, on_device):
        source = """
            import torch

            class Marked(torch.autograd.Function):
                forward = staticmethod(lambda _, x: x * 2)
                backward = staticmethod(scope("backward")(lambda _, gradient: gradient * 2))

            x = torch.ones(1 << 20, device="cuda", requires_grad=True)
            x.detach() + 1  # loads the kernel
            graph = torch.cuda.CUDAGraph()
            with Profiler(device="cuda") as profiler:
                Marked.apply(x).sum().backward()
                with torch.cuda.stream(torch.cuda.Stream()), scope("pending"):
                    torch.cuda._sleep(10**9)
                # Not torch.cuda.graph, which synchronises first and would leave nothing to poll.
                with torch.cuda.stream(torch.cuda.Stream()):
                    graph.capture_begin()
                    with scope("captured"):
                        y = x.detach() + 1
                    time.sleep(0.1)
                    graph.capture_end()
                with scope("replay"):
                    graph.replay()
                expect(len(list(torch.utils.data.DataLoader(range(8), num_workers=2))), 8)
                with torch.profiler.profile(), scope("beside"):
                    x.sum()
            expect(y.min().item(), 2)
            timed = {path for path, time in gpu_ms(profiler.profile).items() if time is not None}
            expect(timed, {"backward", "pending", "replay", "beside"})
        """
        on_device(source, needs=["torch"])

    def test_cupy(self, on_device):
        source = """
            import cupy
            x = cupy.ones(1 << 26)
            with Profiler(device="cuda") as profiler, cupy.cuda.Stream() as stream, scope("a"):
                x += 1
            expect(list(gpu_spans(profiler.profile)["stream"]), [f"cuda:0 stream {stream.ptr:#x}"])
        """
        on_device(source, needs=["cupy"])

    def test_jax_gets_no_guess(self, on_device):
        source = """
            import jax.numpy as jnp
            x = jnp.ones((4096, 4096)).block_until_ready()
            with Profiler(device="cuda") as profiler, scope("a"):
                (x @ x).block_until_ready()
            expect(profiler.profile["a"].gpu_ns, None)
        """
        on_device(source, needs=["jax"])
