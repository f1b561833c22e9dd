"""A graph capture on any thread survives the profiler: end_capture() raises if it did not."""

import pytest


@pytest.mark.parametrize("mode", ["GLOBAL", "THREAD_LOCAL", "RELAXED"])
def test_scopes_inside_a_capture_are_skipped_and_the_replay_is_timed(scenario, mode):
    scenario(f"""
        gpu = application()
        stream, other = gpu.create_stream(), gpu.create_stream()
        profiler = Profiler().start()
        kernel(gpu, "pending", other)

        gpu.begin_capture(stream, CaptureMode.{mode})
        kernel(gpu, "captured", stream, 2 * MS)
        for _ in range(30):  # the pool has to grow, and the poller to read
            kernel(gpu, "beside", other)
        gpu.advance(100 * MS)
        wait_until(lambda: measured(profiler, "beside") == 30)
        graph = gpu.end_capture(stream)

        for _ in range(100):
            with scope("replay", stream=stream):
                gpu.replay(graph, stream)
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {{"pending": 1, "captured": None, "beside": 30, "replay": 200}})
        expect(dict(profile.dropped), {{"gpu_capture": 1}})
        expect(profile["captured"].calls, 1)
    """)


def test_a_capture_that_begins_inside_a_scope(scenario):
    scenario("""
        gpu = application()
        stream = gpu.create_stream()
        profiler = Profiler().start()
        for _ in range(20):
            with scope("straddles", stream=stream):
                kernel(gpu, "before", stream)
                gpu.begin_capture(stream)
            gpu.end_capture(stream)
            gpu.advance(2 * MS)
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {"straddles": None, "straddles/before": 20})
        expect(dict(profile.dropped), {"gpu_capture": 20})
    """)


def test_joined_streams_and_the_legacy_stream_beside_a_blocking_capture(scenario):
    scenario("""
        gpu = application()
        stream, joined = gpu.create_stream(blocking=True), gpu.create_stream()
        profiler = Profiler().start()
        kernel(gpu, "joined", joined)
        gpu.begin_capture(stream)
        gpu.wait_event(joined, gpu.record(stream))
        kernel(gpu, "joined", joined)
        with scope("legacy", stream=0):
            pass
        gpu.wait_event(stream, gpu.record(joined))
        gpu.end_capture(stream)
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {"joined": 1, "legacy": None})
        expect(dict(profile.dropped), {"gpu_capture": 2})
    """)


def test_a_whole_recording_inside_another_threads_capture(scenario):
    scenario("""
        gpu = application()
        captured, mine = gpu.create_stream(), gpu.create_stream()

        def record():
            profiler = Profiler().start()
            kernel(gpu, "a", mine)
            return finish(gpu, profiler)

        gpu.begin_capture(captured)
        expect(gpu_ms(on_new_thread(record)), {"a": 1})
        gpu.end_capture(captured)
    """)


def test_without_relaxed_mode_nothing_is_polled(scenario):
    scenario("""
        gpu = application()
        gpu.inject("cuThreadExchangeStreamCaptureMode", 801, nth=3, times=-1)
        profiler = Profiler().start()
        kernel(gpu, "a", 0)
        profile = finish(gpu, profiler)
        expect((gpu_ms(profile), gpu.calls()["cuEventQuery"]), ({"a": None}, 0))
        expect(dict(profile.dropped), {"gpu_error": 1})
    """)
