"""Scopes in other processes land in the parent's profile, exactly once."""

import os
import sys

import scopeline
from support.checks import calls, run_python
from support.jobs import WORKER_PRELUDE
from support.native import run


def test_pools_under_every_start_method(script, tmp_path):
    program = script(
        WORKER_PRELUDE
        + """
    if __name__ == "__main__":
        # The second fork server was started, with its environment, under an earlier profiler.
        for method in "fork", "spawn", "forkserver", "forkserver":
            context = multiprocessing.get_context(method)
            with Profiler(children=True) as profiler, scope("main"):
                work()
                with context.Pool(2) as pool:  # its exit sends SIGTERM
                    pool.map(work, range(50))
                with ProcessPoolExecutor(1, context) as executor:
                    list(executor.map(work, range(7)))
            profile = profiler.profile
            assert counts(profile) == {"main": 1, "main/item": 1, "item": 57}, method
            assert (profile.warnings, dict(profile.dropped)) == ((), {}), profile.warnings
            assert profile["main"].percent > 80  # children add nothing to the wall
            main, *_ = events = profile.events()
            assert events["start_ns"].max() < main["start_ns"] + main["duration_ns"]
            assert events["start_ns"][events["path"] == "item"].min() > events[1]["start_ns"]
        assert not [name for name in os.listdir(os.environ["TMPDIR"]) if "scopeline" in name]
    """
    )
    assert run(sys.executable, program, env={"TMPDIR": str(tmp_path)}).stderr == ""


def test_workers_never_look_for_their_parents_gpu(script):
    program = script(
        WORKER_PRELUDE
        + """
    if __name__ == "__main__":
        for method in "fork", "spawn", "forkserver":
            with Profiler(device="cuda", children=True) as profiler:
                with multiprocessing.get_context(method).Pool(2) as pool:
                    pool.map(work, range(20))
            item = profiler.profile["item"]
            # A call that asks for the GPU gets its time, or else is counted as dropped.
            assert (item.calls, item.gpu, dict(profiler.profile.dropped)) == (20, None, {}), method
    """
    )
    run(sys.executable, program)


def test_workers_that_outlive_the_profiler_follow_it(script):
    program = script(
        WORKER_PRELUDE
        + """
    def is_recording(_):
        with scope("probe"), Profiler() as window:
            pass
        return "probe" in window.profile

    profiler = Profiler(children=True, schedule=Schedule(skip=1, every=2)).start()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for step in range(4):
            pool.map(work, range(10**step))
            profiler.step()
        assert counts(profiler.snapshot()) == {"item": 1010}
        assert profiler.snapshot().warnings == ()
        profiler.reset()
        profiler.step()
        pool.map(work, range(3))
        assert counts(profiler.stop()) == {"item": 3}
        assert profiler.profile.warnings == ()
        while any(pool.map(is_recording, range(4))):
            pass
    """
    )
    run(sys.executable, program)


def test_a_reset_forgets_children_that_have_ended(script):
    program = script(
        WORKER_PRELUDE
        + """
    with Profiler(children=True) as profiler:
        for _ in range(2):
            profiler.reset()
            child = multiprocessing.get_context("fork").Process(target=work)
            child.start()
            child.join()
    assert counts(profiler.profile) == {"item": 1}
    """
    )
    run(sys.executable, program)


def test_grandchildren_other_programs_and_a_child_that_is_killed(script, tmp_path):
    program = script(
        WORKER_PRELUDE
        + """
    import subprocess
    with Profiler(output=sys.argv[1]) as profiler, perf_guard("main"):
        if os.fork() == 0:
            os.fork() and os.wait()
            work()
            os._exit(0)
        if os.fork() == 0:
            os._exit(0)  # with no scope, it leaves no file
        if os.fork() == 0:
            with scope("doomed"):
                os.kill(os.getpid(), 9)
        source = "import scopeline\\nwith scopeline.perf_guard('other'): pass"
        subprocess.run([sys.executable, "-c", source], check=True)
        for _ in range(3):
            os.wait()
    assert counts(profiler.profile) == {"main": 1, "item": 2, "other": 1}
    assert profiler.profile.dropped == {"incomplete": 1}
    """
    )
    assert run(sys.executable, program, tmp_path / "out").stderr == ""
    assert len(os.listdir(tmp_path / "out")) == 5
    assert calls(scopeline.load(tmp_path / "out")) == {"main": 1, "item": 2, "other": 1}
    children = scopeline.load((tmp_path / "out").glob("*-child.json"))
    assert "its workers alone" in children.warnings[0]


def test_forks_among_threads_that_record_step_and_checkpoint(script, tmp_path):
    program = script(
        WORKER_PRELUDE
        + """
    import threading
    done, made = False, []

    def busy():
        count = 0
        while not done:
            with scope("busy"):
                count += 1
            profiler.step()
        made.append(count)

    sys.setswitchinterval(1e-4)
    threads = [threading.Thread(target=busy) for _ in range(2)]
    with Profiler(output=sys.argv[1], interval=0.001, events=100) as profiler:
        for thread in threads:
            thread.start()
        for _ in range(30):
            if (child := os.fork()) == 0:
                work()
                assert profiler.stop().rows() == []  # the parent's, which goes on
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        done = True
        for thread in threads:
            thread.join()
    assert counts(profiler.profile) == {"busy": sum(made), "item": 30}
    """
    )
    run(sys.executable, program, tmp_path / "out")


def test_a_ticket_that_leads_nowhere_is_ignored():
    tickets = f"nonsense {os.getpid()}:1:0123456789abcdef 1:2"
    source = "import scopeline\nwith scopeline.perf_guard('own'): pass"
    assert "own Time line" in run_python(source, env={"SCOPELINE_PARENT": tickets}).stderr
