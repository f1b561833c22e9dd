"""Time in which the GPU has work pending is not the host function's."""


def test_samples_say_when_timed_work_was_pending(scenario):
    scenario("""
        from support.jobs import table

        def pending():
            time.sleep(0.2)

        def idle():
            time.sleep(0.2)

        gpu = application()
        profiler = Profiler(auto=True).start()
        kernel(gpu, "gemm", gpu.create_stream())
        pending()
        gpu.advance(10 * MS)
        idle()
        rows = {row["function"]: row for row in table(finish(gpu, profiler), "functions")}
        assert min(rows["pending"]["device_ns"], rows["idle"]["waiting_ns"]) > 100 * MS, rows
    """)
