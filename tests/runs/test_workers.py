"""Workers that come early, come often, stand still or lose their files."""

import os
import sys

import pytest

import scopeline
from support.checks import calls
from support.jobs import WORKER_PRELUDE, table
from support.native import build, run

PRELUDE = (
    WORKER_PRELUDE
    + """
    fork = multiprocessing.get_context("fork")

    def in_children(count, target=work):
        children = [fork.Process(target=target) for _ in range(count)]
        for child in children:
            child.start()
        for child in children:
            child.join()
"""
)


@pytest.fixture
def program(script):
    def run_with(source, *arguments, env=None):
        return run(sys.executable, script(PRELUDE + source), *arguments, env=env)

    return run_with


@pytest.mark.parametrize("from_start_up", [False, True])
def test_workers_forked_before_the_profiler_are_recorded(program, tmp_path, from_start_up):
    source = """
    with fork.Pool(2) as pool:
        for count in 10, 20:
            pool.map(work, range(5), 1)
            with Profiler(children=True) as profiler:
                pool.map(work, range(count), 1)
            assert (counts(profiler.profile), profiler.profile.warnings) == ({"item": count}, ())
        with Profiler(children=True) as profiler:
            pool.map(work, range(7), 1)
            pool.close()
            pool.join()
        assert (counts(profiler.profile), profiler.profile.warnings) == ({"item": 7}, ())
    """
    program(source, env={"SCOPELINE_OUTPUT": str(tmp_path / "out") * from_start_up})
    assert not from_start_up or calls(scopeline.load(tmp_path / "out")) == {"item": 47}


def test_a_worker_is_recorded_by_its_ancestors_and_by_nobody_else(program):
    program("""
    def call_when_told(turn, done):
        turn.wait()
        work()
        done.set()

    def record_beside(turn, done):
        with Profiler(children=True) as profiler:
            turn.set()
            done.wait()
        assert counts(profiler.profile) == {}

    def delegate(*events):
        in_children(1, lambda: call_when_told(*events))

    events = fork.Event(), fork.Event()
    children = [fork.Process(target=one, args=events) for one in (delegate, record_beside)]
    children[0].start()
    with Profiler(children=True) as profiler:
        children[1].start()
        for child in children:
            child.join()
            assert child.exitcode == 0
    assert counts(profiler.profile) == {"item": 1}
    """)


def test_a_cpp_worker_forked_before_the_profiler(tmp_path):
    run(build("early_worker.cpp", tmp_path / "program"), tmp_path / "out")
    assert calls(scopeline.load(tmp_path / "out")) == {"constant": 1, "dynamic": 1}


def test_spawned_workers_are_followed_again_or_else_named(program):
    program("""
    import subprocess
    if __name__ == "__main__":
        early = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        pid = early.submit(os.getpid).result()
        unrelated = subprocess.Popen("cat", stdin=subprocess.PIPE)
        pools = [
            ProcessPoolExecutor(1, multiprocessing.get_context(method))
            for method in ("spawn", "forkserver")
        ]
        for _ in range(2):
            with Profiler(children=True) as profiler:
                for pool in early, *pools:
                    list(pool.map(work, range(3)))
            profile = profiler.profile
            assert (counts(profile), profile.dropped) == ({"item": 6}, {"unfollowed": 1})
            assert f"1 worker went unrecorded: pid {pid} (python" in profile.warnings[0]
        unrelated.communicate()

        with perf_guard("info") as perf, multiprocessing.get_context("spawn").Pool(1):
            pass
        assert perf.profile.dropped == {"spawns": 1}
        assert "Profiler(children=True)" in perf.profile.warnings[0]
    """)


def test_new_workers_every_epoch_keep_the_folder_flat_and_the_counts_exact(program, tmp_path):
    source = """
    @operator
    def decode(size):
        return size

    def load():
        both.wait()
        for number in range(1500):
            decode(work(number % 2))
        both.wait()

    def size():
        files = list(os.scandir(sys.argv[1]))
        return len(files), sum(file.stat().st_size for file in files)

    both = fork.Barrier(2)
    with Profiler(output=sys.argv[1], shapes=True) as profiler:
        sizes = [(in_children(2, load), size())[1] for _ in range(30)]
    assert sizes[-1][0] == sizes[2][0] == 5 and sizes[-1][1] < 1.05 * sizes[7][1], sizes
    assert counts(profiler.profile) == {"item": 90_000, "decode": 90_000}
    assert profiler.profile.warnings == ()
    """
    program(source, tmp_path / "out")
    profile = scopeline.load(tmp_path / "out")
    assert (calls(profile), profile.warnings) == ({"item": 90_000, "decode": 90_000}, ())
    assert len(profile.events()) + profile.dropped["events"] == 180_000
    assert [row["calls"] for row in table(profile, "ops")] == [90_000]
    assert "(earlier workers)" in profile.report(threads=True)


def test_two_recordings_into_one_folder_count_each_worker_once(program, tmp_path):
    source = """
    for _ in range(5):
        in_children(1)
    with Profiler(output=os.environ["SCOPELINE_OUTPUT"]):
        for _ in range(9):
            in_children(1)
    in_children(1)
    """
    program(source, env={"SCOPELINE_OUTPUT": str(tmp_path / "out")})
    assert calls(scopeline.load(tmp_path / "out")) == {"item": 15}


def test_a_killed_worker_stays_counted_when_its_file_is_continued(program, tmp_path):
    source = """
    def die():
        with scope("doomed"):
            os.kill(os.getpid(), 9)

    with Profiler(output=sys.argv[1]) as profiler:
        for target in [work] * 5 + [die] + [work] * 6:
            in_children(1, target)
    assert counts(profiler.profile) == {"item": 11}
    assert profiler.profile.dropped["incomplete"] == 1
    """
    program(source, tmp_path / "out")
    assert len(os.listdir(tmp_path / "out")) == 5


@pytest.mark.parametrize(
    "accident",
    ["shutil.rmtree(folder)", "[os.unlink(file) for file in os.scandir(folder)]"],
    ids=["deleted", "emptied"],
)
def test_workers_that_have_ended_outlast_their_files(program, tmp_path, accident):
    source = f"""
    import shutil
    folder = sys.argv[1]
    with Profiler(output=folder, interval=1000) as profiler:
        work()
        in_children(6)
        {accident}
        assert counts(profiler.snapshot()) == {{"item": 7}}
        in_children(1)
    assert (counts(profiler.profile), profiler.profile.warnings) == ({{"item": 8}}, ())
    """
    assert program(source, tmp_path / "out").stderr == ""
    assert calls(scopeline.load(tmp_path / "out")) == {"item": 8}


def test_no_call_of_a_worker_falls_between_resets(program, tmp_path):
    source = """
    def many(_=None):
        for number in range(5000):
            work(number)

    seen = resets = 0
    with Profiler(output=sys.argv[1], events=10) as profiler:
        with fork.Pool(2, maxtasksperchild=3) as pool:
            result = pool.map_async(many, range(60), 1)
            while not result.ready():
                ended = profiler.reset()
                seen, resets = seen + counts(ended).get("item", 0), resets + 1
                assert ended.warnings == ()
    left = counts(profiler.profile).get("item", 0)
    assert seen + left == 300_000 and resets > 2, (seen, left, resets)
    print(left)
    """
    left = int(program(source, tmp_path / "out").stdout)
    assert calls(scopeline.load(tmp_path / "out")).get("item", 0) == left


def test_a_suspended_worker_holds_up_one_step_and_no_other_thread(program):
    program("""
    import signal, threading, time

    def tick():
        while not done:
            ticks.append(None)
            time.sleep(0.001)

    ticks, done = [], False
    sys.setswitchinterval(1000)  # so the other thread runs only if step() lets it
    with Profiler(children=True, schedule=Schedule(every=2)) as profiler, fork.Pool(1) as pool:
        pid = pool.apply(os.getpid)
        pool.apply(work)
        profiler.snapshot()
        os.kill(pid, signal.SIGSTOP)
        os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOWAIT)
        threading.Thread(target=tick, daemon=True).start()
        ticks.clear()
        profiler.step()
        assert ticks
        done = True
        signal.alarm(100)
        for _ in range(10_001):  # even 20 ms each would outlast the alarm
            profiler.step()
        os.kill(pid, signal.SIGCONT)
        profiler.snapshot()
        pool.apply(work)
    assert counts(profiler.profile) == {"item": 2}
    """)
