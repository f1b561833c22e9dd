"""scopeline run and scopeline top."""

import json
import multiprocessing
import os
import re
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from scopeline import Profiler, load, scope
from scopeline._cli.dashboard.screen import rates_table, screen
from scopeline._cli.dashboard.watcher import Watcher
from scopeline._native import Style
from support.checks import calls
from support.command import COMMAND, Terminal, error_of, scopeline
from support.jobs import eventually, load_once, running, table
from support.native import printed_calls

ARGUMENTS = ["-o", "x y", "--", "-m", "--help", ""]


@pytest.mark.parametrize(
    "how", [["program.py"], ["-m", "program"], ["--", sys.executable, "program.py"]]
)
def test_a_program_keeps_its_arguments_streams_and_exit_code(script, tmp_path, how):
    script("""
        import json, sys
        with scope("work"):
            print(json.dumps([__name__, input(), *sys.argv[1:]]))
        sys.exit(42)
    """)
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    result = scopeline(
        "run", "--no-auto", *how, *ARGUMENTS, cwd=tmp_path, input="typed", returncode=42, env=env
    )
    assert json.loads(result.stdout) == ["__main__", "typed", *ARGUMENTS]
    assert printed_calls(result.stderr) == {"work": 1}
    assert not list(tmp_path.glob("scopeline-*"))


def test_a_reused_folder_prints_this_run_alone(script, tmp_path):
    program = script("import sys\nwith scope(sys.argv[1]): pass")
    scopeline("run", "-o", tmp_path / "out", program, "first")
    twice = "; ".join([shlex.join([sys.executable, str(program), "second"])] * 2)
    result = scopeline("run", "--no-auto", "-o", tmp_path / "out", "--", "sh", "-c", twice)
    assert printed_calls(result.stderr) == calls(load(tmp_path / "out")) == {"second": 2}


WAITS = """
    import os, signal, time
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGUSR1, lambda *_: print("handled", flush=True))
    with scope("waiting"):
        print(flush=True)
        print(os.getpid(), flush=True)
        while True:
            time.sleep(0.01)
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_signals_reach_the_program_and_end_both(script, tmp_path, number):
    with running(*COMMAND, "run", "-o", tmp_path / "out", script(WAITS), python=False) as job:
        status = Path("/proc", job.stdout.readline().strip(), "cmdline")
        job.send_signal(signal.SIGUSR1)
        assert job.stdout.readline() == "handled\n"
        job.send_signal(number)
        errors = job.stderr.read()  # ends once neither has it open
        assert job.wait() == -number
    assert ("\nwaiting " in errors) == (number != signal.SIGKILL)
    assert errors.count("KeyboardInterrupt") == (number == signal.SIGINT)
    assert not status.exists() or eventually(lambda: not status.exists() or not status.read_text())


def test_mistakes(tmp_path):
    assert "name a script" in error_of("run", returncode=2)
    assert "from 0.001" in error_of("run", "--interval", "0", "a.py", returncode=2)
    assert "No such file" in error_of("run", "--", tmp_path / "absent", returncode=127)
    assert "needs -o DIR" in error_of("run", "--shapes", "a.py", returncode=2)
    assert "File exists" in error_of("run", "-o", __file__, "a.py")
    assert "entered no scope" in scopeline("run", "--", "true").stderr
    assert "No such file" in error_of("top", tmp_path / "absent")
    assert "holds no checkpoint" in error_of("top", tmp_path)


def test_advice_on_an_empty_recording_fits_the_run():
    assert "too short to sample" in scopeline("run", "--", "true").stderr
    assert "add --modules" in scopeline("run", "--no-auto", "--", "true").stderr
    assert "called no PyTorch module" in scopeline("run", "--modules", "--", "true").stderr
    assert "the program failed" in scopeline("run", "--", "false", returncode=1).stderr


def test_a_torch_that_cannot_be_observed_does_not_fail_the_program(script, tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch" / "__init__.py").touch()
    (tmp_path / "torch" / "_dynamo.py").touch()
    program = script("import torch._dynamo\nwith scope('work'): print('done')")
    result = scopeline("run", "--modules", "--", sys.executable, "-W", "error", program)
    assert result.stdout == "done\n"
    assert "version of torch is not supported" in result.stderr
    assert "version of torch._dynamo is not supported" in result.stderr
    assert "\nwork " in result.stderr


def test_modules_observes_every_model(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "sitecustomize.py").write_text("print('their own')")
    (tmp_path / "model.py").write_text(
        "import sys\n"
        "assert 'torch' not in sys.modules\n"
        "import torch\n"
        "torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.ReLU())(torch.ones(2))\n"
    )
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    options = "-o", tmp_path / "out", "--no-auto", "--modules", "--shapes", "--memory"
    result = scopeline("run", *options, tmp_path / "model.py", env=env)
    assert result.stdout == "their own\n" * 2
    assert [(len(row.parts), row.calls) for row in load(tmp_path / "out").rows()] == [
        (1, 1),
        (2, 1),
        (2, 1),
    ]
    assert [row["real_memory_size"] for row in table(load(tmp_path / "out"), "memory")] == [8] * 3
    assert [row["calls"] for row in table(load(tmp_path / "out"), "ops")] == [1] * 3


@pytest.mark.parametrize(("option", "rows"), [("--shapes", [2, 0]), ("--memory", [0, 1])])
def test_shapes_and_memory_are_asked_for_apart_and_reach_children(script, tmp_path, option, rows):
    program = script("""
        import numpy as np, os
        copy = operator(lambda array: array.copy(), name="copy")
        with Profiler() as own:
            copy(np.zeros(3))
        assert not own.profile.memory_stats()
        if os.fork() == 0:
            copy(np.zeros(5))
            os._exit(0)
        os.wait()
    """)
    scopeline("run", "-o", tmp_path / "out", option, program)
    assert [len(table(load(tmp_path / "out"), view)) for view in ("ops", "memory")] == rows


def test_a_folder_is_a_program_only_if_python_can_run_it(script, tmp_path):
    (tmp_path / "echo").mkdir()
    assert scopeline("run", "echo", "command", cwd=tmp_path).stdout == "command\n"
    script("print('folder')", "echo/__main__.py")
    assert scopeline("run", "echo", "command", cwd=tmp_path).stdout == "folder\n"


def test_rates_are_those_of_the_latest_interval(tmp_path, clock):
    watcher = Watcher(str(tmp_path))

    def advance(count, nanoseconds):
        for _ in range(count):
            clock.call("work", nanoseconds)
            profiler.step(10)
        wall = profiler.snapshot().wall_ns
        load_once(tmp_path, lambda so_far: so_far.wall_ns == wall and so_far["work"].calls == done)
        eventually(lambda: table(load(tmp_path), "steps", "steps")[0]["steps"] == done)
        watcher.refresh()
        return [
            (row["calls"], row["calls_per_second"], row["mean_ns"])
            for row in rates_table(watcher).rows
        ]

    with Profiler(output=tmp_path, interval=0.05) as profiler:
        done = 100
        assert advance(100, 10**6) == [(100, 1000, 10**6)]
        done = 110
        assert advance(10, 10**8) == [(110, 10, 10**8)]
        assert "110 steps, 100ms each, 100.0 samples/s." in screen(watcher, Style(300), None)
        assert not watcher.is_over
    watcher.refresh()
    assert watcher.is_over


def test_top_follows_a_job_to_its_end(script, tmp_path):
    program = script("""
        import sys
        with Profiler(output=sys.argv[1], interval=0.02), scope("epoch"):
            print(flush=True)
            with scope("stuck\\x1b[2J"):
                sys.stdin.read()
    """)
    terminal = Terminal("top", tmp_path / "out", "--refresh", "0.02")
    with running(program, tmp_path / "out") as job:
        while b"MainThread: epoch/stuck\\x1b[2J" not in terminal.shown:
            assert terminal.read()
        assert b"open for" in terminal.shown
        rows = json.loads(scopeline("top", tmp_path / "out", "--format", "json").stdout)["rows"]
        assert (rows[0]["path"], rows[0]["calls"]) == ("epoch", 0)
        job.stdin.close()
        assert re.search(r"1\s+finished", terminal.text())  # a long folder wraps the line
    assert terminal.process.returncode == 0


def rates_in(watcher):
    watcher.refresh()
    return {
        row["path"]: (row["calls_per_second"], row["percent"]) for row in rates_table(watcher).rows
    }


def work_in_a_child():
    def work():
        with scope("item"):
            time.sleep(0.002)

    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join()


def test_a_short_lived_worker_has_its_rate_over_the_whole_run(tmp_path):
    with Profiler(output=tmp_path), scope("epoch"):
        for _ in range(3):
            work_in_a_child()
    whole = load(tmp_path)
    expected = 3e9 / whole.wall_ns, 100 * whole["item"].total_ns / whole.wall_ns
    assert rates_in(Watcher(str(tmp_path)))["item"] == pytest.approx(expected)


def test_a_worker_that_came_and_went_counts_in_the_latest_interval(tmp_path):
    job, seen = tmp_path / "job", tmp_path / "seen"
    watcher = Watcher(str(seen))

    def look(marker):
        with scope(marker):
            pass
        load_once(job, lambda so_far: so_far[marker].calls)
        shutil.copytree(job, seen, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
        return rates_in(watcher)

    with Profiler(output=job, interval=0.5):
        look("first")
        time.sleep(0.02)  # file times are coarse
        work_in_a_child()
        rates = look("second")
    assert rates["first"][0] == 0
    assert rates["item"][0] == rates["second"][0] > 0


@pytest.mark.parametrize(
    "launch",
    [
        "for rank in '01':\n"
        "    subprocess.run([sys.executable, 'work.py'], env={**os.environ, 'RANK': rank})",
        None,
    ],
    ids=["ranks under a launcher", "one program after another"],
)
def test_top_has_the_shares_of_the_report(script, tmp_path, launch):
    script("import time\nwith scope('work'): time.sleep(0.02)", "work.py")
    twice = "--", "sh", "-c", "; ".join([shlex.join([sys.executable, "work.py"])] * 2)
    command = [script(f"import os, subprocess, sys\n{launch}")] if launch else twice
    scopeline("run", "-o", "out", *command, cwd=tmp_path)
    whole = load(tmp_path / "out")
    shares = [
        100 * one["work"].total_ns / one.wall_ns
        for one in map(load, (tmp_path / "out").glob("*-rank*"))
    ] or [100 * whole["work"].total_ns / whole.wall_ns]
    share = rates_in(Watcher(str(tmp_path / "out")))["work"][1]
    assert share == pytest.approx(sum(shares) / len(shares), rel=0.01)
