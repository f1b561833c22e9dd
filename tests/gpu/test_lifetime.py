"""Long runs, forks and exits."""

import pytest


def test_events_are_reused_and_nothing_is_left_afterwards(scenario):
    scenario("""
        gpu = StandIn()
        gpu.use_device(1)
        threads = len(os.listdir("/proc/self/task"))
        guard = scope("a", stream=0)
        for _ in range(2):
            with Profiler(events=100) as profiler:
                for batch in range(1, 41):
                    for _ in range(500):
                        with guard:
                            pass
                    wait_until(lambda: measured(profiler, "a") == 500 * batch)
            expect(gpu.live_events(), 0)
            wait_until(lambda: len(os.listdir("/proc/self/task")) == threads)
        assert gpu.peak_events() <= 2100, gpu.peak_events()
    """)


def test_many_threads_at_once(scenario):
    scenario("""
        gpu = StandIn()
        gpu.use_device(1)

        def work():
            for _ in range(500):
                with scope("outer", stream=shared), scope("inner"):
                    pass

        shared = gpu.create_stream()
        with Profiler() as profiler:
            threads = [threading.Thread(target=work) for _ in range(6)]
            for thread in threads:
                thread.start()
            while any(thread.is_alive() for thread in threads):
                with Profiler():
                    profiler.snapshot()
        expect([row.gpu.calls for row in profiler.profile.rows()], [3000, 3000])
    """)


def test_off_and_host_only_scopes_never_call_the_driver(scenario):
    scenario("""
        gpu = application()
        kernel(gpu, "off", 0)
        with perf_guard("info"), scope("host"):
            pass
        expect(gpu.calls(), {})
    """)


def test_a_child_forked_after_attaching_leaves_the_driver_alone(scenario):
    scenario("""
        import warnings
        warnings.simplefilter("ignore")
        gpu = application()
        profiler = Profiler(device="cuda").start()
        kernel(gpu, "pending", 0)
        with scope("open"):
            child = os.fork()
        if child == 0:
            profiler.stop()
            with Profiler(device="cuda") as own, scope("child"):
                pass
            assert "forked child" in own.profile.warnings[0]
            sys.exit()
        expect(os.waitpid(child, 0)[1], 0)
        expect(gpu_ms(finish(gpu, profiler)), {"pending": 1, "open": 0})
    """)


def test_a_child_forked_before_cuda_was_initialised_can_use_it(scenario):
    scenario("""
        gpu = StandIn()
        with Profiler(device="cuda"), scope("parent"):
            child = os.fork()
        if child == 0:
            gpu.use_device(1)
            with Profiler() as own:
                kernel(gpu, "child", 0)
            assert own.profile["child"].gpu_ns >= 0.99 * MS
            sys.exit()
        expect(os.waitpid(child, 0)[1], 0)
    """)


@pytest.mark.parametrize(("ending", "code"), [("pass", 0), ("sys.exit(3)", 3), ("1 / 0", 1)])
def test_exit_with_pairs_pending_and_daemon_threads(scenario, ending, code):
    source = f"""
        gpu = StandIn(abort_after_exit=True)
        gpu.use_device(1)
        stream = gpu.create_stream()

        def work():
            while True:
                with scope("daemon", stream=stream):
                    time.sleep(0.001)

        profiler = Profiler().start()
        threading.Thread(target=work, daemon=True).start()
        kernel(gpu, "pending", 0, 10**12)
        scope("open", stream=0).__enter__()
        {ending}
    """
    scenario(source, returncode=code)


def test_once_the_driver_has_shut_down_it_is_left_alone(scenario):
    scenario("""
        gpu = application()
        profiler = Profiler().start()
        with scope("open", stream=0):
            with scope("pending"):
                pass
            gpu.shut_down()
        for _ in range(10):
            with scope("after", stream=0):
                pass
        profile = profiler.stop()
        expect(dict(profile.dropped), {"gpu_unavailable": 12})
        assert "shut down" in profile.warnings[0]
    """)
