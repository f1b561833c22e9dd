"""Phases are timed on the GPU once the program uses it. PyTorch is real, but for its streams."""


def test_only_outermost_phases_are_timed(scenario):
    scenario("""
        import torch
        from support.jobs import table
        from support.phases import counts_of

        gpu = application()
        stream = gpu.create_stream()

        class Layer(torch.nn.Linear):
            def forward(self, x):
                gpu.launch(stream, cost)
                return super().forward(x)

        model = torch.nn.Sequential(Layer(2, 2), Layer(2, 2))

        def train(*costs):
            global cost
            for cost in costs:
                with scope("own"):
                    model(torch.ones(3, 2)).sum().backward()

        with Profiler(auto=True) as profiler:
            train(MS, MS)
        assert not any(gpu_ms(profiler.profile).values())

        torch.cuda.is_initialized = lambda: True
        torch._C._cuda_getDevice = lambda: 1
        torch._C._cuda_getCurrentRawStream = lambda device: stream
        profiler, own = Profiler(auto=True).start(), Profiler().start()
        train(50 * MS, MS, 2 * MS)
        profile = finish(gpu, profiler)
        timed = {path: time for path, time in gpu_ms(profile).items() if time is not None}
        expect(timed, {"own/Sequential": 106, "own/(backward)": 0})
        means = {row["path"]: row["gpu_mean_ns"] for row in table(profile, "steps", "scope")}
        expect((counts_of(profile), round(means["own/Sequential"], -3)), ((1, 2, 6), 3 * MS))
        expect({row["timed_on"] for row in table(profile, "layers")}, {"cpu"})
        expect((gpu_ms(own.stop()), own.profile.dropped), ({"own": None}, {}))

        profiler = Profiler(auto=True).start()
        gpu.begin_capture(stream, CaptureMode.GLOBAL)
        train(MS)
        gpu.end_capture(stream)
        profile = finish(gpu, profiler)
        expect((any(gpu_ms(profile).values()), profile.dropped), (False, {}))
    """)


def test_waits_for_other_ranks_go_by_the_gpu(scenario):
    """The host never waits here, as with NCCL, and times arrive after their steps have ended."""
    scenario("""
        import os, time, torch
        from scopeline.torch._phases.collectives import Collective, begin_wait
        from support.phases import series_of

        gpu = application()
        stream = gpu.create_stream()
        torch.cuda.is_initialized = lambda: True
        torch._C._cuda_getDevice = lambda: 1
        torch._C._cuda_getCurrentRawStream = lambda device: stream
        os.environ.update(RANK="0", WORLD_SIZE="2")
        model = torch.nn.Linear(2, 2)
        profiler = Profiler(auto=True).start()
        for step in range(5):
            loss = model(torch.ones(3, 2)).sum()
            wait = begin_wait(Collective("all_reduce"))
            gpu.launch(stream, (step + 1) * MS)
            wait.close()
            loss.backward()
        profile = finish(gpu, profiler)
        series, (rank,) = series_of(profile), profile._data.ranks()
        expect([round(period.waiting_ns / MS) for period in series.periods], [2, 3, 4, 5])
        expect(round(rank.waiting_ns / MS), 14)
    """)
