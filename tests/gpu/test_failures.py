"""Without a usable GPU, host times stay whole and one warning says why."""

import pytest

from gpu.driver import OPTIONAL_FUNCTIONS, build
from support.native import build as build_program

ONE_WARNING = """
        with perf_guard("info", device="cuda") as perf:
            for _ in range(100):
                with scope("a"):
                    pass
        expect((perf.profile["info/a"].calls, perf.profile["info/a"].gpu_ns), (100, None))
        expect(dict(perf.profile.dropped), {"gpu_unavailable": 101})
        print(*perf.profile.warnings, sep="\\n")
"""


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("pass", "no CUDA driver (libcuda.so.1) is loaded"),
        ("StandIn()", "the program had not initialised CUDA yet"),
        ("StandIn(unusable_with=34)", "the loaded libcuda.so.1 is the toolkit's stub"),
        ("StandIn(unusable_with=100)", "there is no CUDA device"),
        ("StandIn().init()", "the thread had no CUDA context"),
    ],
)
def test_no_usable_driver(scenario, setup, reason):
    outcome = scenario(f"        {setup}{ONE_WARNING}")
    assert outcome.stdout == f"101 calls got no GPU time: {reason}.\n"
    assert outcome.stderr.count("Warning:") == 1


def test_a_driver_that_lacks_a_function(scenario, folder):
    driver = build(folder, without=["cuStreamIsCapturing"])
    outcome = scenario(f"        application(){ONE_WARNING}", driver=driver)
    assert "has no cuStreamIsCapturing" in outcome.stdout


def test_an_older_driver(scenario, folder):
    source = """
        gpu = application()
        profiler = Profiler().start()
        kernel(gpu, "a", 0)
        expect(gpu_ms(finish(gpu, profiler)), {"a": 1})
    """
    scenario(source, driver=build(folder, without=[*OPTIONAL_FUNCTIONS, "cuEventElapsedTime_v2"]))


def test_cuda_may_be_loaded_and_initialised_after_the_recording_starts(scenario):
    scenario("""
        profiler = Profiler(device="cuda").start()
        with scope("not loaded"):
            gpu = StandIn()
        with scope("not initialised"):
            gpu.set_manual_clock()
            gpu.use_device(1)
        with scope("ready"):
            gpu.launch(0, MS)
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {"not loaded": None, "not initialised": None, "ready": 1})
    """)


@pytest.mark.parametrize(
    "function", ["cuEventRecord", "cuEventQuery", "cuEventElapsedTime_v2", "cuEventCreate"]
)
def test_a_sticky_fault_at_any_call(scenario, function):
    scenario(f"""
        gpu = application()
        profiler = Profiler().start()
        gpu.inject("{function}", 700, sticky=True)
        for _ in range(50):
            with scope("a", stream=0):
                pass
        profile = finish(gpu, profiler)
        expect((profile["a"].calls, profile["a"].gpu_ns), (50, None))
        expect(dict(profile.dropped), {{"gpu_error": 50}})
        (warning,) = profile.warnings
        assert "error 700 (CUDA_ERROR_ILLEGAL_ADDRESS)" in warning, warning
    """)


@pytest.mark.parametrize("nth", [1, 2])
def test_a_failed_record_costs_one_call_and_never_gives_a_stale_time(scenario, nth):
    scenario(f"""
        gpu = application()
        profiler = Profiler().start()
        for _ in range(8):
            kernel(gpu, "warm", 0, 50 * MS)
        gpu.advance(10**10)
        wait_until(lambda: measured(profiler, "warm") == 8)
        gpu.inject("cuEventRecord", 400, nth={nth})
        for _ in range(20):
            kernel(gpu, "a", 0)
        profile = finish(gpu, profiler)
        expect((gpu_ms(profile)["a"], dict(profile.dropped)), (19, {{"gpu_error": 1}}))
        expect(gpu.live_events(), 0)
    """)


def test_a_full_pool_drops_and_counts(scenario):
    scenario("""
        gpu = application()
        profiler = Profiler(events=0).start()
        guard = scope("a", stream=0)
        for _ in range(20_000):
            with guard:
                pass
        assert gpu.peak_events() <= 2 * 16_384
        profile = finish(gpu, profiler)
        expect((profile["a"].gpu.calls, dict(profile.dropped)), (16_384, {"gpu_pool": 3616}))
    """)


def test_no_memory_for_events_stops_the_pool_growing(scenario):
    scenario("""
        gpu = application()
        gpu.inject("cuEventCreate", 2, nth=6)
        profiler = Profiler(events=0).start()
        for _ in range(10):
            kernel(gpu, "a", 0)
        expect(gpu.calls()["cuEventCreate"], 6)
        profile = finish(gpu, profiler)
        expect((gpu_ms(profile), dict(profile.dropped)), ({"a": 2}, {"gpu_pool": 8}))
        expect(gpu.live_events(), 0)
    """)


@pytest.mark.parametrize("inside", [False, True])
def test_a_device_reset_that_brings_the_same_handle_back(scenario, inside):
    scenario(f"""
        gpu = application()
        profiler = Profiler().start()

        def reset():
            gpu.reset_device(1)
            expect(gpu.use_device(1), gpu.context)

        with scope("before", stream=0):
            if {inside}:
                reset()
        if not {inside}:
            gpu.advance(MS)
            wait_until(lambda: measured(profiler, "before"))
            time.sleep(0.05)  # a reset in the middle of the poller's calls cannot be made safe
            reset()
        kernel(gpu, "after", 0)
        expect(gpu_ms(finish(gpu, profiler)), {{"before": None if {inside} else 0, "after": 1}})
    """)


def test_the_wait_at_the_end_has_a_limit_and_releases_the_gil(scenario):
    scenario("""
        gpu = application()
        set_gpu_wait(50)
        with Profiler() as profiler:
            kernel(gpu, "stuck", 0)
        expect(gpu_ms(profiler.profile), {"stuck": None})
        expect((dict(profiler.profile.dropped), gpu.live_events()), ({"gpu_unfinished": 1}, 0))

        set_gpu_wait(30_000)
        with perf_guard("info", device="cuda") as perf:
            gpu.launch(0, MS)
            threading.Timer(0.1, gpu.advance, [10 * MS]).start()
        expect(gpu_ms(perf.profile), {"info": 1})
    """)


def test_a_record_that_blocks_holds_no_lock_of_ours(scenario, folder):
    plugin = build_program("cuda_plugin.c", folder / "plugin.so", "-shared", "-fPIC")
    scenario(f"""
        import ctypes
        gpu = application()
        stream = gpu.create_stream()
        profiler = Profiler().start()
        gpu.pause("cuEventRecord", nth=2)
        timed = ctypes.CDLL("{plugin}").timed
        blocked = threading.Thread(target=timed, args=[ctypes.c_void_p(stream)])
        blocked.start()
        gpu.wait_until_paused("cuEventRecord")
        with Profiler():
            expect(profiler.snapshot()["native"].calls, 1)
        gpu.resume("cuEventRecord")
        blocked.join()
        expect(gpu_ms(finish(gpu, profiler)), {{"native": 0, "native/host": None}})
    """)
