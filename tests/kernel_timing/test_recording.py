"""Profiler(kernels=True): each kernel under the scope that launched it."""

from support.command import report


def test_kernels_copies_and_memsets_go_under_their_scopes(scenario, tmp_path):
    file = tmp_path / "profile.json"
    scenario(f"""
        gpu = Gpu()
        with Profiler(kernels=True) as profiler:
            for _ in range(2):
                with scope("step"):
                    gpu.launch(time=5 * US, kind=COPY)
                    with scope("attention"):
                        gpu.launch("_Z4gemmIfEvPT_", 100 * US)
                        gpu.launch("f", 30 * US, stream=107)
                    with scope("mlp"):
                        gpu.launch("_Z4gemmIfEvPT_", 200 * US)
                        gpu.launch(time=1 * US, kind=MEMSET)
                        gpu.launch(time=2 * US, kind=PEER_COPY)
                    with scope("python"):
                        pass
            gpu.launch("f", 7 * US)
            with scope("unlisted"):
                gpu.launch("f", 3 * US, function=115)
        profile = profiler.profile
        profile.save({str(file)!r})
        for same in profile, scopeline.load({str(file)!r}):
            expect(scopes_us(same), {{
                "step": (676, 10), "step/attention": (260, 260), "step/mlp": (406, 406)
            }})
            expect(kernels_us(same), {{
                "void gemm<float>(float*)": (4, 600), "f": (4, 70), "Memset (Device)": (2, 2),
                "Memcpy HtoD (Pageable -> Device)": (2, 10),
                "Memcpy PtoP (Device -> Device)": (2, 4),
            }})
            gemm, times = same.rows("name", device="gpu")[0], same["step/mlp"].gpu
            expect((gemm.min_ns, gemm.max_ns), (100 * US, 200 * US))
            expect((times.calls, times.mean_ns, times.max_ns), (2, 203 * US, None))
            expect((dict(same.dropped), same.warnings, len(gpu_spans(same))), ({{}}, (), 14))
        assert not gpu.is_subscribed
        expect(gpu.driver.calls()["cuEventRecord"], 0)
        profile.save({str(tmp_path / "page.html")!r})
    """)
    rows = report(file, "--view", "kernels")["rows"]
    assert [
        (row["short_name"], row["path"], row["calls"], row["total_ns"]) for row in rows[:3]
    ] == [
        ("gemm<float>", "step/mlp", 2, 400_000),
        ("gemm<float>", "step/attention", 2, 200_000),
        ("f", "step/attention", 2, 60_000),
    ]
    assert [(row["calls"], row["total_ns"]) for row in rows if not row["path"]] == [(2, 10_000)]
    devices = report(file, "--view", "gpu")["rows"][:2]
    assert [(row["name"], row["busy_ns"]) for row in devices] == [
        ("GPU 0", 626_000),
        ("GPU 1", 60_000),
    ]


def test_a_replayed_graph_has_the_scopes_of_its_capture(scenario):
    scenario("""
        gpu = Gpu()
        with gpu.capture() as early:
            gpu.launch("early", 1 * US)
        with Profiler(kernels=True) as profiler:
            with scope("warm up"), gpu.capture() as graph:
                gpu.launch("embed", 5 * US)
                with scope("layer"):
                    gpu.launch("norm", 10 * US)
                    with scope("mlp"):
                        gpu.launch("gemm", 100 * US)
            for _ in range(3):
                with scope("decode"):
                    gpu.replay(graph)
            with scope("old"):
                gpu.replay(early)
        profile = profiler.profile
        replayed = {"decode": (345, 15), "decode/layer": (330, 30), "decode/layer/mlp": (300, 300)}
        expect(scopes_us(profile), replayed | {"old": (1, 1)})
        expect(profile["decode/layer/mlp"].gpu.mean_ns, 100 * US)
        expect(dict(profile.dropped), {"graph_kernels": 1})
        assert "decode/layer/mlp" in profile.report()
        with Profiler(kernels=True) as later, scope("decode"):
            gpu.replay(graph)
        expect(scopes_us(later.profile)["decode/layer/mlp"], (100, 100))
    """)


def test_threads_pools_and_tasks_that_overlap(scenario):
    scenario("""
        from concurrent.futures import ThreadPoolExecutor
        gpu = Gpu(is_instant=True, correlation=2**32 - 1000)

        def work(number):
            for _ in range(2000):
                with scope(f"work {number}"):
                    gpu.launch("k", number * US, stream=number)

        async def task(number):
            with scope(f"task {number}"):
                for _ in range(10):
                    gpu.launch("k", number * US)
                    await asyncio.sleep(0)

        async def both():
            await asyncio.gather(task(1), task(2))

        with Profiler(kernels=True) as profiler:
            with scope("request"), ThreadPoolExecutor(3) as pool:
                list(pool.map(work, [1, 2, 3]))
            asyncio.run(both())
        expected = {f"request/work {n}": (2000 * n, 2000 * n) for n in (1, 2, 3)}
        expected |= {"request": (12_000, 0), "task 1": (10, 10), "task 2": (20, 20)}
        expect(scopes_us(profiler.profile), expected)
    """)


def test_resets_windows_and_schedules(scenario):
    scenario("""
        gpu = Gpu()

        def work(time):
            with scope("a"):
                gpu.launch("k", time * US)
                gpu.synchronize()

        with Profiler(kernels=True) as whole:
            work(1)
            expect(scopes_us(whole.reset()), {"a": (1, 1)})
            work(2)
            with Profiler(kernels=True) as window:
                work(4)
            work(8)
        expect(kernels_us(whole.profile), {"k": (3, 14)})
        expect(kernels_us(window.profile), {"k": (1, 4)})

        with Profiler(kernels=True, schedule=Schedule(skip=1, record=1, every=2)) as profiler:
            for step in range(6):
                work(2**step)
                time.sleep(0.05 * (step % 2 == 0))
                profiler.step()
        expect(kernels_us(profiler.profile), {"k": (3, 2 + 8 + 32)})
        expect(profiler.profile._data.devices()[0].idle_ns, 0)
    """)


def test_layers_forward_and_backward_and_giving_way_to_torch_profiler(scenario):
    scenario("""
        import torch
        from scopeline._model.selection import make_query
        gpu = Gpu()

        class Launch(torch.autograd.Function):
            @staticmethod
            def forward(context, x, time):
                context.time = time
                gpu.launch("forward", time)
                return x * 2

            @staticmethod
            def backward(context, gradient):
                gpu.launch("backward", 2 * context.time)
                return gradient * 2, None

        class Layer(torch.nn.Linear):
            def forward(self, x):
                return Launch.apply(super().forward(x), self.out_features * US)

        model = torch.nn.Sequential(Layer(1, 10), Layer(10, 30))
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        with Profiler(auto=True, kernels=True) as profiler:
            for _ in range(5):
                model(torch.ones(1, 1)).sum().backward()
                optimizer.step()
        times = scopes_us(profiler.profile)
        expect((times["Sequential/1"], times["(backward)/Sequential/0"]), ((150, 150), (100, 100)))
        data = profiler.profile._data
        expect(data.layers(False)[0].backward.total_ns, 400 * US)
        steps = {row.path: row for row in data.scopes_in_steps(make_query("path", None))}
        expect((steps["Sequential"].gpu_mean_ns, steps["backward"].mean_ns), (40 * US, 80 * US))

        with Profiler(kernels=True) as profiler:
            gpu.launch()
            gpu.synchronize()
            rival = torch.autograd.profiler.profile(use_kineto=True)
            rival.use_device = "cuda"
            with rival:
                assert not gpu.is_subscribed
                rival.use_device = None  # there is no GPU to wait for
        (warning,) = profiler.profile.warnings
        assert "only for a while" in warning and "torch.profiler" in warning
    """)


def test_why_the_device_was_idle(scenario):
    scenario("""
        gpu = Gpu()

        def found(step, steps=20):
            with Profiler(kernels=True) as profiler:
                for _ in range(steps):
                    step()
                    profiler.step()
                gpu.synchronize()
            return [one for one in profiler.profile.findings() if one.kind == "gpu_idle"]

        def late():
            with scope("prepare"):
                time.sleep(0.01)
            gpu.launch(time=MS)

        def copying():
            with scope("upload"):
                gpu.launch(kind=COPY, blocks_for=10 * MS)
            gpu.launch(time=MS)

        def healthy():
            with scope("prepare"):
                time.sleep(0.001)
            gpu.launch(time=30 * MS)

        expect([one.where for one in found(late)], ["prepare"])
        expect([one.where for one in found(copying)], ["upload > cuMemcpyAsync"])
        expect(found(healthy, 10), [])
    """)


def test_a_million_kernels_lose_nothing(scenario):
    scenario("""
        gpu = Gpu(is_instant=True)
        with Profiler(kernels=True, events=100) as profiler, scope("all"):
            gpu.launch_many([f"kernel {number}" for number in range(1000)], 1_000_000)
        profile = profiler.profile
        expect(scopes_us(profile), {"all": (2e6, 2e6)})
        expect(set(kernels_us(profile).values()), {(1000, 2000)})
        expect((set(profile.dropped), len(gpu_spans(profile))), ({"events"}, 100))
    """)


def test_ranks_of_an_unedited_job(scenario, tmp_path):
    (tmp_path / "job.py").write_text(
        "from kernel_timing.cupti import *\nimport time, scopeline\ngpu = Gpu()\n"
        "while not gpu.is_subscribed: time.sleep(0.01)\ntime.sleep(0.1)\n"
        "with scopeline.scope('sum'): gpu.launch('ncclDevKernel_AllReduce', MS)\n"
    )
    scenario(f"""
        import subprocess
        script = "for rank in 0 1; do RANK=$rank WORLD_SIZE=2 $0 job.py & done; wait"
        command = "run", "--kernels", "-o", "out", "--", "sh", "-c", script, sys.executable
        os.chdir({str(tmp_path)!r})
        subprocess.run([sys.executable, "-m", "scopeline", *command], check=True)
        profile = scopeline.load("out")
        expect(scopes_us(profile), {{"sum": (2000, 2000)}})
        exposed = {{one.rank: one.exposed_communication_ns for one in profile._data.devices()}}
        expect(exposed, {{0: MS, 1: MS}})
        expect([one for one in profile.findings() if one.kind == "communication"], [])
    """)
