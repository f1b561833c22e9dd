"""GPU times in files."""

from scopeline import load


def test_overlapping_streams_survive_saving(scenario, tmp_path):
    scenario(f"""
        import scopeline
        gpu = application()
        streams = gpu.create_stream(), gpu.create_stream()
        profiler = Profiler().start()
        for name, stream in zip(("gemm", "all_reduce"), streams):
            with scope(name, stream=stream):
                gpu.launch(stream, 100 * MS)
        profile = finish(gpu, profiler)
        profile.save({str(tmp_path / "gpu.json")!r})
        loaded = scopeline.load({str(tmp_path / "gpu.json")!r})
        expect(loaded.rows(threads=True), profile.rows(threads=True))
        expect(loaded.events().tolist(), profile.events().tolist())
        expect(loaded.report(), profile.report())
    """)
    profile = load(tmp_path / "gpu.json")
    ((_, _, busy, _, communication, _, summed, *_),) = profile._data.devices()
    assert [round(time / 1e7) for time in (busy, communication, summed)] == [10, 10, 20]
