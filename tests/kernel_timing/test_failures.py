"""Whatever CUPTI does, the program goes on and no time is made up."""

import pytest


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("has_rival=True", "another profiler"),
        ("version=140000", "newer than"),
        ("enabling_fails=True", "error 15"),
        ("clock_rate=3", "does not count nanoseconds"),
    ],
)
def test_event_pairs_go_on_with_one_warning(scenario, options, reason):
    scenario(f"""
        gpu = Gpu({options})
        with Profiler(kernels=True, device="cuda") as profiler, scope("a"):
            gpu.driver.launch(0, 5 * MS)
            gpu.launch()
        (warning,) = profiler.profile.warnings
        assert {reason!r} in warning and not gpu.is_subscribed, warning
        assert profiler.profile["a"].gpu.max_ns > 4 * MS
        expect(kernels_us(profiler.profile), {{}})
    """)


def test_no_driver_and_no_cupti(scenario):
    scenario("""
        def warning():
            with Profiler(kernels=True) as profiler, scope("a"):
                pass
            expect(profiler.profile["a"].gpu_ns, None)
            return "".join(profiler.profile.warnings)

        assert "no CUDA driver" in warning()
        StandIn().use_device()
        assert "CUPTI" in warning().upper()  # none, or one that refuses our stand-in
    """)


def test_it_waits_for_the_driver(scenario):
    scenario("""
        gpu = Gpu(is_ready=False, version=22)
        with Profiler(kernels=True, device="cuda") as profiler:
            time.sleep(0.1)
            gpu.initialise()
            wait_until(lambda: gpu.is_subscribed)
            time.sleep(0.1)  # it first checks CUPTI's clock
            profiler.reset()
            with scope("a"):
                gpu.driver.launch(0, 5 * MS)
                gpu.launch(kind=COPY)
                gpu.launch()
        expect((scopes_us(profiler.profile), profiler.profile.warnings), ({"a": (20, 20)}, ()))
    """)


def test_what_is_lost_is_counted(scenario):
    scenario("""
        gpu = Gpu()

        def recorded(work):
            with Profiler(kernels=True) as profiler, scope("a"):
                work(profiler)
            profile = profiler.profile
            calls, _ = kernels_us(profile).get("k", (0, 0))
            return calls, dict(profile.dropped), "".join(profile.warnings)

        def zero_times(profiler):
            gpu.launch()
            gpu.launch(result=1)
            gpu.library.stand_in_complete_foreign_buffer()
            gpu.set(has_zero_times=True)
            gpu.launch()
            gpu.set(has_zero_times=False)

        def clock_is_set(profiler):
            gpu.launch(time=200 * MS)
            gpu.set(clock_offset=10**12)
            profiler.snapshot()
            time.sleep(0.5)
            gpu.launch()

        def behind_a_long_kernel(profiler):
            gpu.launch("long", 3000 * MS)
            for _ in range(200_000):
                gpu.launch(time=1)

        def never_valid_again(profiler):
            gpu.launch()
            gpu.set(has_zero_times=True, is_instant=True)
            gpu.launch_many(["k"], 20_000)
            wait_until(lambda: not gpu.is_subscribed)
            gpu.set(has_zero_times=False, is_instant=False)

        expect(recorded(zero_times)[:2], (1, {"kernels": 1}))
        expect(recorded(clock_is_set)[:2], (1, {"kernels": 1}))
        kept, lost, _ = recorded(behind_a_long_kernel)
        assert kept + lost["kernels"] in (200_000, 200_001), (kept, lost)
        gpu.set(clock_offset=2 * 10**12)
        assert "no more valid times" in recorded(never_valid_again)[2]
    """)


def test_stopping_waits_for_the_gpu_up_to_a_limit(scenario):
    scenario("""
        gpu = Gpu()
        with Profiler(kernels=True) as profiler:
            gpu.launch(time=300 * MS)
        expect(kernels_us(profiler.profile), {"k": (1, 300_000)})
        set_gpu_wait(50)
        with Profiler(kernels=True) as profiler:
            gpu.launch(time=10**12)
        expect((kernels_us(profiler.profile), dict(profiler.profile.dropped)), ({}, {"kernels": 1}))
    """)


def test_a_name_whose_address_is_used_again(scenario):
    scenario("""
        import ctypes
        gpu, name = Gpu(), ctypes.create_string_buffer(b"first", 16)
        with Profiler(kernels=True) as profiler:
            gpu.launch(name)
            gpu.synchronize()
            profiler.reset()
            name.value = b"second"
            gpu.launch(name)
        expect(list(kernels_us(profiler.profile)), ["second"])
    """)


@pytest.mark.parametrize("ending", ["sys.exit(3)", "ctypes.CDLL(None).exit(3)"])
def test_forks_and_exits_while_recording(scenario, tmp_path, ending):
    scenario(
        f"""
        import ctypes
        gpu = Gpu()
        set_gpu_wait(50)
        profiler = Profiler(kernels=True, output={str(tmp_path)!r}).start()
        with scope("a"):
            gpu.launch()
        if (child := os.fork()) == 0:
            with scope("child"):
                pass
            sys.exit(5)
        expect(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 5)
        gpu.launch(time=10**12)
        {ending}
        """,
        returncode=3,
    )


def test_the_stand_in_notices_misuse(scenario):
    with pytest.raises(AssertionError, match="not_subscribed"):
        scenario("Gpu().library.cuptiActivityFlushAll(0)")
