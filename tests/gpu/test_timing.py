"""What is measured, and how it is shown."""


def test_gpu_time_stands_beside_host_time_and_no_exit_waits(scenario):
    scenario("""
        gpu = application()
        stream = gpu.create_stream()
        profiler = Profiler().start()
        with scope("step", stream=stream):
            gpu.launch(stream, 3 * MS)
            for duration in 200 * MS, 100 * MS:
                with scope("kernel"):
                    gpu.launch(stream, duration)
            with scope("host only", device="cpu"), scope("inside"):
                pass
        # The GPU has not moved, and every exit has returned.
        expect(profiler.snapshot()["step/kernel"].gpu_ns, None)
        mine = gpu.calls(threading.get_native_id())
        expect((mine["cuEventRecord"], mine["cuEventQuery"]), (6, 0))

        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {
            "step": 303, "step/kernel": 300, "step/host only": None, "step/host only/inside": None
        })
        times = profile["step/kernel"].gpu
        expect(times.calls, 2)
        expect((times.min_ns, times.max_ns, times.mean_ns), (100 * MS, 200 * MS, 150 * MS))
        expect(profile["step"].gpu.self_ns, 3 * MS)
        expect(round(profile.rows("name", match="kernel")[0].gpu_ns / MS), 300)
        expect((dict(profile.dropped), profile.warnings), ({}, ()))
    """)


def test_the_time_line_ranks_by_gpu_time_and_points_out_launch_bound_scopes(scenario):
    report = scenario("""
        gpu = StandIn()
        gpu.use_device(1)
        with perf_guard("info", device="cuda"):
            with scope("launch_bound"):
                time.sleep(0.2)
            with scope("big_kernel"):
                gpu.launch(0, 500 * MS)
            with scope("python", device="cpu"):
                time.sleep(0.01)
    """).stderr
    heading, *rows = (line.split() for line in report.splitlines()[1:6])
    assert heading == ["scope", "calls", "host", "gpu", "self", "mean", "p99", "%", "wall"]
    assert [row[0] for row in rows] == [
        "info",
        "info/big_kernel",
        "info/launch_bound",
        "info/python",
    ]
    assert rows[1][3].startswith("5")
    assert ["<" in row[7] for row in rows] == [False, False, True, False]
    assert rows[3][3:8] == ["-"] * 5
    assert "cuda:1 default stream" in " ".join(report.split())
    assert max(map(len, report.splitlines())) <= 80


def test_other_layouts_and_paddles_states(scenario):
    scenario("""
        import contextlib, io
        gpu = application(instant_idle_markers=True)

        def paddle(state):
            with contextlib.redirect_stdout(io.StringIO()) as out, compat.profiler(state, "total"):
                with scope("mul"):
                    gpu.launch(0, 2 * MS)
                gpu.advance(10 * MS)
            lines = out.getvalue().splitlines()
            return lines[2], lines[7].split()

        expect(paddle("GPU"), ("Place: CUDA", ["thread0::mul", "1", "2", "2", "2", "2"]))
        place, cells = paddle("All")
        expect((place, len(cells), cells[6:]), ("Place: All", 10, ["2"] * 4))
        expect(paddle("CPU")[0], "Place: CPU")

        profiler = Profiler().start()
        kernel(gpu, "mul", 0, 2 * MS)
        profile = finish(gpu, profiler)
        expect(profile.report("turbo").splitlines()[1], "mul , 2, 100 %")
        heading, row = (line.split() for line in profile.report().splitlines()[1:3])
        expect((heading[2], heading[6], row[6]), ("total", "gpu", "2.00ms"))
    """)


def test_streams_overlap_on_tracks_of_their_own_and_a_stalled_one_holds_up_no_other(scenario):
    scenario("""
        gpu = StandIn()
        gpu.use_device(1)
        first, second, stalled = (gpu.create_stream() for _ in range(3))
        gpu.stall(stalled)
        with Profiler() as profiler:
            kernel(gpu, "stalled", stalled)
            with scope("outer", stream=first):
                kernel(gpu, "copy", second, 300 * MS)
                gpu.launch(first, 300 * MS)
            wait_until(lambda: measured(profiler, "outer"))
            gpu.release(stalled)
        profile = profiler.profile
        expect(profile["outer"].gpu.self_ns, profile["outer"].gpu_ns)
        spans = {span["path"]: span for span in gpu_spans(profile)}
        expect(spans["outer/copy"]["stream"], f"cuda:1 stream {second:#x}")
        expect(len({span["stream"] for span in spans.values()}), 3)
        assert spans["outer/copy"]["start_ns"] < spans["outer"]["start_ns"] + 300 * MS
    """)


def test_spans_lie_on_the_host_clock_despite_drift_and_jumps(scenario):
    scenario("""
        gpu = StandIn()
        gpu.use_device(1)
        gpu.set_drift(300, 1)
        stream = gpu.create_stream()
        with Profiler() as profiler:
            for turn, jump in enumerate((0, 5 * 3600 * 10**9, -3600 * 10**9, -50 * MS)):
                gpu.jump(jump, 1)
                time.sleep(1.1 if turn == 3 else 0)  # a slip this small waits for the next anchor
                gpu.stall(stream)
                with scope("queued", stream=stream), scope("inner"):
                    gpu.launch(stream, MS)
                time.sleep(0.03)
                # The poller is held back, so that only an anchor can tell when the work ran.
                gpu.pause("cuEventQuery")
                with scope("release"):
                    gpu.release(stream)
                time.sleep(0.1)
                gpu.resume("cuEventQuery")
                wait_until(lambda: measured(profiler, "queued") > turn)
        events = profiler.profile.events()
        releases = events[events["path"] == "release"]
        spans = gpu_spans(profiler.profile)
        for release, outer, inner in zip(releases, spans[::2], spans[1::2], strict=True):
            earliest, latest = release["start_ns"], release["start_ns"] + release["duration_ns"]
            assert earliest - 10 * MS < outer["start_ns"] < latest + 10 * MS, (release, outer)
            assert outer["start_ns"] <= inner["start_ns"]
            ends = [span["start_ns"] + span["duration_ns"] for span in (inner, outer)]
            assert ends == sorted(ends)
    """)


def test_windows_and_resets_get_their_own_calls(scenario):
    scenario("""
        gpu = application()
        outer = Profiler().start()
        kernel(gpu, "forgotten", 0)
        with scope("across", stream=0):
            outer.reset()
            kernel(gpu, "a", 0, MS)
        window = Profiler(device="cuda").start()
        with scope("b"):
            gpu.launch(0, 2 * MS)
        expect(gpu_ms(finish(gpu, window)), {"b": 2})
        with scope("after"):
            pass
        profile = finish(gpu, outer)
        expect(gpu_ms(profile), {"across": None, "across/a": 1, "b": 2, "after": None})
        expect(dict(profile.dropped), {"gpu_partial": 1})
    """)


def test_threads_that_have_ended_tasks_and_generators(scenario):
    scenario("""
        gpu = application()

        @scope(device="cuda", name="steps")
        def steps():
            for _ in range(2):
                gpu.launch(0, MS)
                yield

        async def child():
            with scope("child"):
                gpu.launch(0, 4 * MS)
                await asyncio.sleep(0)

        async def main():
            with scope("parent", device="cuda"):
                await asyncio.create_task(child())

        profiler = Profiler().start()
        stream = gpu.create_stream()
        on_new_thread(lambda: kernel(gpu, "worker", stream, 8 * MS))
        for _ in steps():
            gpu.launch(0, 100 * MS)
        asyncio.run(main())
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {"worker": 8, "steps": 2, "parent": 4, "parent/child": 4})
        expect(len(profile.rows(threads=True)), 4)
    """)


def test_the_buffer_of_spans_is_bounded_and_its_loss_counted(scenario):
    scenario("""
        gpu = application()
        profiler = Profiler(events=10).start()
        for _ in range(50):
            kernel(gpu, "a", 0)
        profile = finish(gpu, profiler)
        expect((profile["a"].gpu.calls, len(gpu_spans(profile))), (50, 10))
        expect(len(profile.events()) + profile.dropped["events"], 100)
    """)


def test_a_window_does_not_wait_for_what_came_before_it(scenario):
    scenario("""
        gpu = StandIn()
        gpu.use_device(1)
        set_gpu_wait(10**6)
        stalled = gpu.create_stream()
        gpu.stall(stalled)
        with Profiler():
            kernel(gpu, "stalled", stalled)
            with Profiler() as window:
                kernel(gpu, "a", 0)
            gpu.release(stalled)
        expect(window.profile["a"].gpu.calls, 1)
    """)


def test_a_slow_start_of_the_poller_loses_no_span(scenario):
    scenario("""
        gpu = StandIn(marker_latency_ns=MS)
        gpu.use_device(1)
        gpu.pause("cuStreamCreate")
        gpu.inject("cuThreadExchangeStreamCaptureMode", 201, nth=3)
        with Profiler() as profiler:
            for _ in range(5):
                kernel(gpu, "a", 0, 1000)
            gpu.wait_until_paused("cuStreamCreate")
            time.sleep(0.05)
            gpu.resume("cuStreamCreate")
        expect((len(gpu_spans(profiler.profile)), gpu.live_events()), (5, 0))
    """)


def test_a_schedule_keeps_late_gpu_times_of_its_own_steps_only(scenario):
    scenario("""
        from scopeline import Schedule

        gpu = application()
        stream = gpu.create_stream()
        profiler = Profiler(schedule=Schedule(skip=1, every=2)).start()
        for number in range(5):
            kernel(gpu, "kernel", stream, 10**number * MS // 10)
            profiler.step()
        profile = finish(gpu, profiler)
        expect((gpu_ms(profile), dict(profile.dropped)), ({"kernel": 101}, {}))
    """)
