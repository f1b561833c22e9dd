"""Stack samples, against planted times. The margins allow for a busy machine."""

import asyncio
import ctypes
import json
import pickle
import sys
import threading
import time

import pytest

from scopeline import Profiler, Schedule, load, scope
from scopeline._model.samples import Frame, parse_stack
from scopeline._recording.sampling import _program
from support.checks import run_python
from support.jobs import table

MS = 1_000_000
HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()


def spin(seconds):
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        pass


def nap(seconds):
    time.sleep(seconds)


def evidence(profile, group):
    return [
        one[1:] for entry in profile._data.entries() for one in entry.figures if one[0] == group
    ]


def stacks(profile, group="_after"):
    return [(parse_stack(name), ns) for name, ns in evidence(profile, group)]


def ms(profile, path, function, field="sampled_ns"):
    rows = table(profile, "functions")
    return (
        sum(one[field] for one in rows if (one["path"], one["function"]) == (path, function)) / MS
    )


def callers(profile, group):
    return {frame.function for stack, _ in stacks(profile, group) for frame in stack.own}


@pytest.fixture(scope="module")
def profile():
    other = threading.Thread(target=nap, args=[0.3])
    with Profiler(auto=True) as profiler:
        other.start()
        with scope("outer"), scope("inner"):
            spin(0.2)
        nap(0.2)
        other.join()
    return profiler.profile


def test_samples_go_to_the_open_scope_with_their_state(profile):
    assert 120 < ms(profile, "outer/inner", "spin", "running_ns") < 300
    assert 350 < ms(profile, "(untracked)", "nap", "waiting_ns") < 650
    row = next(row for row in table(profile, "functions") if row["function"] == "nap")
    assert (row["file"], row["line"]) == (__file__, nap.__code__.co_firstlineno + 1)
    assert "outer/inner: spin (test_sampling.py:" in profile.report("functions")


def test_other_views_know_nothing_of_samples(profile):
    assert {row.path for row in profile.rows() if row.name != "(gc)"} == {"outer", "outer/inner"}
    timed = {row.thread for row in profile.rows(threads=True)}
    assert ("Threads are merged" in profile.report()) == (len(timed) > 1)
    assert profile.warnings == ()


def test_samples_are_saved_and_merged_but_not_cut(profile, tmp_path):
    profile.save(file := tmp_path / "first.json")
    profile.save(second := tmp_path / "second.json")
    assert table(load(file), "functions") == table(profile, "functions")
    assert table(pickle.loads(pickle.dumps(profile)), "functions") == table(profile, "functions")
    twice = 2 * ms(profile, "outer/inner", "spin")
    assert ms(load([file, second]), "outer/inner", "spin") == pytest.approx(twice)
    cut = type(profile)(profile._data.between(0, 100 * MS))
    assert "time range has none" in " ".join(cut.report("functions").split())


def test_damaged_samples_are_refused_or_frameless(profile, tmp_path):
    profile.save(file := tmp_path / "profile.json")
    saved = json.loads(file.read_text())
    saved["scopeline"]["samples"][0]["scopes"][0]["path"] = 99
    file.write_text(json.dumps(saved))
    with pytest.raises(ValueError, match='invalid, at "samples"'):
        load(file)
    for name in "", "(other)", "waiting\n", "gil\n=f\tfile", "running\n?f\tfile\t1":
        assert parse_stack(name)[1:4] == ((), None, None)


def test_a_library_is_filed_under_its_caller_at_any_depth():
    def descend(depth):
        return descend(depth - 1) if depth else threading.Event().wait(0.15)

    with Profiler(auto=True) as profiler:
        scope("decorated")(descend)(500)
    stack, _ = max((one for one in stacks(profiler.profile) if one[0].own), key=lambda one: one[1])
    assert [frame.function for frame in stack.own[-2:]] == [
        sys._getframe().f_code.co_name,
        descend.__qualname__,
    ]
    assert stack.entry == Frame("Event.wait", threading.__file__, 0)
    assert stack.leaf == Frame("Condition.wait", threading.__file__, 0)


def test_short_generators_get_their_share():
    def produce(count):
        for _ in range(count):
            yield sum(range(200))

    with Profiler(auto=True) as profiler:
        until = time.perf_counter() + 0.6
        while time.perf_counter() < until:
            for _ in produce(100):
                sum(range(200))
    rows = table(profiler.profile, "functions")
    assert 120 < sum(row["sampled_ns"] for row in rows if "produce" in row["function"]) / MS < 480


def test_a_task_that_resumes_is_filed_under_its_own_scope():
    async def work(name, act):
        with scope(name):
            for _ in range(3):
                await asyncio.sleep(0)
                act(0.05)

    async def both():
        await asyncio.gather(work("first", spin), work("second", nap))
        await asyncio.sleep(0.1)

    with Profiler(auto=True) as profiler, scope("loop"):
        asyncio.run(both())
    profile = profiler.profile
    assert min(ms(profile, "loop/first", "spin"), ms(profile, "loop/second", "nap")) > 70
    assert ms(profile, "loop/first", "nap") == ms(profile, "loop/second", "spin") == 0


@pytest.mark.skipif(not HAS_GIL, reason="there is no GIL")
def test_a_thread_that_holds_the_gil_in_c_is_sampled_and_so_are_those_it_holds_up():
    def hold():
        ctypes.PyDLL(None).usleep(300_000)

    other = threading.Thread(target=nap, args=[0.05])
    with Profiler(auto=True) as profiler:
        other.start()
        nap(0.01)
        hold()
        other.join()
    assert ms(profiler.profile, "(untracked)", hold.__qualname__, "waiting_ns") > 200
    assert ms(profiler.profile, "(untracked)", "nap", "gil_ns") > 120


def test_samples_follow_steps():
    def stall():
        spin(0.15)

    def afterwards():
        nap(0.08)

    with Profiler(auto=True) as profiler:
        for number in range(8):
            stall() if number == 5 else nap(0.01)
            profiler.step()
        afterwards()
    profile = profiler.profile
    assert stall.__qualname__ in callers(profile, "_steps") & callers(profile, "_step 5")
    assert afterwards.__qualname__ in callers(profile, "_after") - callers(profile, "_steps")
    cpu = dict(evidence(profile, "_cpu"))
    assert min(cpu["cores"], cpu["process_cpu_ns"]) >= 1


def test_nothing_is_sampled_while_paused_and_a_reset_begins_anew():
    with Profiler(auto=True, schedule=Schedule(skip=1)) as profiler:
        nap(0.1)
        profiler.step()
        spin(0.1)
        ended = profiler.reset()
        nap(0.1)
    assert ms(ended, "(untracked)", "nap") == ms(profiler.profile, "(untracked)", "spin") == 0
    assert ms(ended, "(untracked)", "spin") > 40


def test_code_and_threads_that_come_and_go():
    def churn():
        for number in range(20):
            exec(f"def f{number}(): return sum(x for x in range(5000))\nf{number}()", {})

    with Profiler(auto=True) as profiler:
        until = time.perf_counter() + 0.5
        while time.perf_counter() < until:
            threads = [threading.Thread(target=churn) for _ in range(4)]
            for act in threading.Thread.start, threading.Thread.join:
                for thread in threads:
                    act(thread)
    # Under `python -c`, as in a worker of xdist, such code counts as the user's own.
    frames = (one for stack, _ in stacks(profiler.profile) for one in (*stack.own, stack.leaf))
    files = {frame.file for frame in frames if frame}
    assert "<string>" in files
    assert all(file.endswith((".py", ">")) for file in files)


def test_past_the_caps_detail_is_lost_but_no_time():
    def visit(number):
        for place in range(60):
            with scope(f"{number} {place}"):
                nap(0.03)

    threads = [threading.Thread(target=visit, args=[number]) for number in range(120)]
    with Profiler(auto=True) as profiler:
        for act in threading.Thread.start, threading.Thread.join:
            for thread in threads:
                act(thread)
    profile = profiler.profile
    assert len(stacks(profile)) <= 4096
    timed = sum(row.total_ns for row in profile.rows())
    assert sum(ns for _, ns in stacks(profile)) == pytest.approx(timed, rel=0.3)


@pytest.mark.parametrize("caller", [-8, -64, 8])
def test_a_frame_that_names_nonsense_as_its_caller_is_no_crash(caller):
    """As one may seem to, when it is read while the program overwrites it."""
    output = run_python(f"""
        import ctypes, gc, sys, time
        from scopeline import Profiler

        def word_at(address):
            return ctypes.c_ssize_t.from_address(address)

        def data_of(frame):
            return word_at(id(frame) + object.__basicsize__ + 8).value

        def sleep_with_a_false_caller():
            own, above = data_of(sys._getframe()), data_of(sys._getframe(1))
            link = next(one for at in range(12) if (one := word_at(own + 8 * at)).value == above)
            link.value = {caller}
            time.sleep(0.2)
            link.value = above

        gc.disable()
        with Profiler(auto=True):
            sleep_with_a_false_caller()
        print("alive")
    """).stdout
    assert output == "alive\n"


def test_a_system_that_refuses_is_named_once():
    output = run_python("""
        import ctypes, platform, struct, time
        from scopeline import Profiler
        call = {"x86_64": 310, "aarch64": 270}[platform.machine()]
        rules = (0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *one) for one in rules))
        prctl = ctypes.CDLL(None).prctl
        prctl(38, 1, 0, 0, 0)  # no new privileges, which a filter needs
        if prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code))) == 0:
            with Profiler(auto=True) as profiler:
                time.sleep(0.1)
            print(profiler.profile.warnings)
    """).stdout
    if not output:
        pytest.skip("needs seccomp")
    assert output.count("the system refuses process_vm_readv") == 1


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-u -W ignore train.py -m x", ("", "train.py")),
        ("-Xdev -um pkg.train -c x", ("m", "pkg.train")),
        ("-cpass", ("c", "pass")),
        ("", ("", "")),
    ],
)
def test_the_program_is_found_among_the_arguments(arguments, expected):
    assert _program(arguments.split()) == expected
