"""Which stream and context a scope is timed on."""

import pytest

from gpu.frameworks import CupyStream, TorchStream
from scopeline import scope


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("torch", "make_torch(device=1)"),
        ("torch", "make_torch(device=1, raw_getter=False)"),
        ("cupy", "make_cupy(device=1)"),
    ],
)
def test_the_current_stream_at_entry_serves_both_events(scenario, name, module):
    scenario(f"""
        gpu = application()
        framework = sys.modules["{name}"] = {module}
        side = gpu.create_stream()
        profiler = Profiler(device="cuda").start()
        with scope("default"):
            gpu.launch(0, MS)
            with framework.state.stream(side), scope("side"):
                gpu.launch(side, 20 * MS)
        with scope("switches"):
            switch = framework.state.stream(side)
            switch.__enter__()
            gpu.launch(0, 3 * MS)
            gpu.launch(side, 400 * MS)
        expect(gpu_ms(finish(gpu, profiler)), {{"default": 1, "default/side": 20, "switches": 3}})
    """)


def test_cupy_is_noticed_when_it_is_imported_after_the_first_scopes(scenario):
    scenario("""
        gpu = application()
        sys.modules["torch"] = make_torch(device=1)
        profiler = Profiler(device="cuda").start()
        for _ in range(3):
            with scope("alone"):
                gpu.launch(0, MS)
        cupy = sys.modules["cupy"] = make_cupy(device=1)
        with cupy.state.stream(gpu.create_stream()), scope("two streams"):
            pass
        profile = finish(gpu, profiler)
        expect((profile["alone"].gpu.calls, profile["two streams"].gpu), (3, None))
    """)


def test_getters_that_are_c_functions_and_their_errors(scenario):
    scenario("""
        gpu = application()
        side = gpu.create_stream()
        torch, streams = make_torch(), {0: side}
        sys.modules["torch"] = torch
        torch._C._cuda_getDevice = (0).bit_length
        torch._C._cuda_getCurrentRawStream = streams.__getitem__
        profiler = Profiler(device="cuda").start()
        for _ in range(3):
            with scope("side"):
                gpu.launch(side, MS)
        streams.clear()
        with scope("raises"):
            pass
        profile = finish(gpu, profiler)
        expect((gpu_ms(profile)["side"], profile.dropped["gpu_stream"]), (3, 1))
    """)


def test_no_framework_is_asked_too_early_or_for_handles_that_are_not_cudas(scenario):
    scenario("""
        torch = sys.modules["torch"] = make_torch(initialized=False)
        cupy = sys.modules["cupy"] = make_cupy()
        with Profiler(device="cuda"), scope("before the driver"):
            pass
        expect(cupy.state.calls, {})

        del sys.modules["cupy"]
        gpu = application(instant_idle_markers=True)
        with Profiler(device="cuda"):
            with scope("torch is idle"):
                pass
            rocm = sys.modules["torch"] = make_torch(hip="6.2")
            with scope("rocm"):
                pass
        expect((torch.state.calls, rocm.state.calls), ({}, {}))
    """)


@pytest.mark.parametrize(
    "modules",
    [
        "torch=make_torch(device=1), cupy=make_cupy(device=1, per_thread_default=True)",
        "jax=sys",
    ],
)
def test_a_stream_that_cannot_be_told_is_not_guessed(scenario, modules):
    scenario(f"""
        gpu = application()
        sys.modules.update({modules})
        profiler = Profiler(device="cuda").start()
        with scope("unknown"):
            pass
        kernel(gpu, "given", 0)
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {{"unknown": None, "given": 1}})
        expect(dict(profile.dropped), {{"gpu_stream": 1}})
        assert "Pass stream=" in profile.warnings[0]
    """)


def test_a_task_does_not_guess_at_a_stream_given_to_its_creator(scenario):
    scenario("""
        gpu = application()
        side = gpu.create_stream()

        async def child():
            with scope("child"):
                kernel(gpu, "given", side)

        async def main():
            with scope("outer", stream=side):
                await asyncio.gather(child())

        profiler = Profiler().start()
        asyncio.run(main())
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {"outer": 1, "outer/child": None, "outer/child/given": 1})
        expect(dict(profile.dropped), {"gpu_stream": 1})
    """)


def test_every_form_of_stream_is_accepted_and_kept_alive_just_long_enough(scenario):
    scenario("""
        class Protocol:
            def __cuda_stream__(self):
                return 0, side

        class OldTorch:
            cuda_stream = property(lambda _: side)

        class AnyDevice:
            device = type("device", (), {"type": "cuda"})
            native_handle = property(lambda _: side)

        gpu = application()
        side = gpu.create_stream()
        profiler = Profiler().start()
        objects = Protocol(), OldTorch(), AnyDevice(), TorchStream(side, 1), CupyStream(side, 1)
        for stream in side, *objects:
            with scope("a", stream=stream):
                gpu.launch(side, MS)

        cupy = sys.modules["cupy"] = make_cupy(device=1)
        made = []
        def temporary_stream():
            made.append(weakref.ref(stream := CupyStream(side)))
            return stream
        cupy.cuda.get_current_stream = temporary_stream
        with scope("temporary", device="cuda"):
            assert made[0]() is not None
        assert made[0]() is None

        for _ in scope("steps", device="cuda")(lambda: (yield from range(9)))():
            assert sum(stream() is not None for stream in made) <= 1
        expect(gpu_ms(finish(gpu, profiler)), {"a": 6, "temporary": 0, "steps": 0})
    """)


class FutureProtocol:
    def __cuda_stream__(self):
        return 1, 7


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"stream": "default"}, TypeError, "__cuda_stream__"),
        ({"stream": True}, TypeError, "integer handle"),
        ({"stream": -1}, ValueError, "no stream handle"),
        ({"stream": CupyStream(2**64)}, ValueError, "no stream handle"),
        ({"stream": FutureProtocol()}, ValueError, "version 1"),
        ({"stream": TorchStream(0), "device": "cpu"}, ValueError, "device='cuda'"),
    ],
)
def test_bad_streams_raise_at_the_call(options, error, message):
    with pytest.raises(error, match=message):
        scope("a", **options)


def test_each_context_has_its_own_events_and_the_thread_is_left_as_found(scenario):
    scenario("""
        gpu = application(device=0)
        on_first = gpu.create_stream()
        gpu.set_tick(1, 1)
        second = gpu.use_device(1)
        on_second = gpu.create_stream()
        extra = gpu.create_context(1)
        on_extra = gpu.create_stream()
        gpu.set_context(second)

        profiler = Profiler().start()
        for _ in range(20):
            with scope("first", stream=on_first):
                kernel(gpu, "second", on_second, 2 * MS)
                kernel(gpu, "extra", on_extra, 3 * MS)
                gpu.launch(on_first, MS)
            expect(gpu.current_context(), second)
        with scope("default of first", stream=TorchStream(0, 0)):
            gpu.set_context(gpu.context)
            gpu.launch(0, 7 * MS)
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile),
               {"first": 20, "first/second": 40, "first/extra": 60, "default of first": 7})
        expect({name[:6] for name in gpu_spans(profile)["stream"]}, {"cuda:0", "cuda:1"})
    """)


def test_a_thread_with_no_context_uses_an_active_device_and_never_wakes_another(scenario):
    scenario("""
        gpu = application()
        torch = sys.modules["torch"] = make_torch(device=1)

        def backward():
            with scope("backward"):
                pass
            torch.state.set_device(0)
            with scope("inactive device"):
                pass
            expect(gpu.current_context(), 0)

        profiler = Profiler(device="cuda").start()
        on_new_thread(backward)
        profile = finish(gpu, profiler)
        expect(gpu_ms(profile), {"backward": 0, "inactive device": None})
        assert not gpu.is_active(0)
        calls = gpu.calls()
        expect((calls["cuDevicePrimaryCtxRetain"], calls["cuDevicePrimaryCtxRelease_v2"]), (1, 1))
    """)


def test_per_thread_default_streams_are_kept_apart(scenario):
    scenario("""
        gpu = application()

        def work():
            gpu.set_context(gpu.context)
            kernel(gpu, "other", PER_THREAD_STREAM)

        profiler = Profiler().start()
        gpu.stall(PER_THREAD_STREAM)
        kernel(gpu, "stalled", PER_THREAD_STREAM)
        on_new_thread(work)
        gpu.advance(5 * MS)
        wait_until(lambda: measured(profiler, "other"))
        gpu.release(PER_THREAD_STREAM)
        expect(len(set(gpu_spans(finish(gpu, profiler))["stream"])), 2)
    """)


def test_a_stream_destroyed_with_work_pending(scenario):
    scenario("""
        gpu = application()
        profiler = Profiler().start()
        for _ in range(3):
            stream = gpu.create_stream()
            kernel(gpu, "a", stream)
            gpu.destroy_stream(stream)
        expect(gpu_ms(finish(gpu, profiler)), {"a": 3})
    """)


@pytest.mark.parametrize("version", [12090, 13000])
def test_a_green_contexts_stream(scenario, version):
    scenario(f"""
        import ctypes
        gpu = application(driver_version={version})
        stream = gpu.create_stream()
        gpu.library.stand_in_make_green(ctypes.c_void_p(stream))
        profiler = Profiler().start()
        kernel(gpu, "green", stream, 3 * MS)
        expect(gpu_ms(finish(gpu, profiler)), {{"green": 3}})
    """)
