"""Which real processes are one run, for every command that reads a folder."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from scopeline import Profiler, load, scope
from support.checks import calls
from support.command import COMMAND, strict_json
from support.jobs import running
from support.native import run
from support.shell import Shell


@pytest.fixture(autouse=True)
def programs(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    script("import sys\nwith scope(sys.argv[1]): pass", "stage.py")
    waits = """
        import contextlib, os, sys
        wait = lambda: input("\\n")
        own = "SCOPELINE_OUTPUT" not in os.environ
        is_rank = "RANK" in os.environ
        is_rank and wait()
        with Profiler(output="out") if own else contextlib.nullcontext(), scope(sys.argv[1]):
            is_rank or wait()
    """
    script(waits, "waits.py")


@pytest.fixture
def read(command):
    """The latest run's calls, how many runs there are, and the warnings."""

    def agreed(folder="out"):
        profile = load(folder)
        for name in "report", "top":
            shown = strict_json(command(name, folder, "--format", "json").out)
            rows = (row for row in shown["rows"] if not row["path"].endswith("(gc)"))
            assert {row["path"]: row["calls"] for row in rows} == calls(profile)
            assert tuple(shown["warnings"]) == profile.warnings
        compared = command("diff", folder, folder, "--per", "run").out.split()
        return calls(profile), int(compared[compared.index("against") + 1][0]), profile.warnings

    return agreed


def together(*jobs, launcher=(sys.executable,)):
    """Each is a scope's name and variables. They live at one time, but ranks record in turn."""
    with ExitStack() as stack:
        alive = [
            stack.enter_context(
                running(*launcher, "waits.py", name, python=False, env={**os.environ, **variables})
            )
            for name, variables in jobs
        ]
        for job in alive:
            job.communicate("\n")


LAUNCHERS = pytest.mark.parametrize(
    "launcher", [[sys.executable], [*COMMAND, "run", "-o", "out"]], ids=["Profiler", "run"]
)


def rank(number, **more):
    return {"RANK": str(number), "WORLD_SIZE": "2", "SLURMD_NODENAME": f"node{number}", **more}


def test_the_recordings_of_one_process_are_one_run(read):
    for name in "train", "eval":
        with Profiler(output="out"), scope(name):
            pass
    assert read() == ({"train": 1, "eval": 1}, 1, ())


@LAUNCHERS
def test_separate_jobs_that_overlap_are_two_runs(read, launcher):
    together(("first", {}), ("second", {}), launcher=launcher)
    latest, runs, (warning,) = read()
    assert (latest, runs, "more than one run" in warning) == ({"second": 1}, 2, True)


@LAUNCHERS
def test_ranks_that_were_started_apart_are_one_run(read, launcher):
    together(("work", rank(0)), ("work", rank(1)), launcher=launcher)
    assert read() == ({"work": 2}, 1, ())


def test_ranks_of_two_attempts_are_two_runs(read):
    together(("monday", rank(0)))
    together(("tuesday", rank(1)))
    latest, runs, (_, missing, doubt) = read()
    assert (latest, runs) == ({"tuesday": 1}, 2)
    assert missing.endswith("1 of the job's 2 ranks. Missing: 0.")
    assert "nothing shows that their processes lived at the same time" in doubt


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        (
            {"RANK": "1", "MASTER_ADDR": "node0", "MASTER_PORT": "29500", "SLURM_STEP_ID": "3"}
            | {"TORCHELASTIC_RUN_ID": "none", "TORCHELASTIC_RESTART_COUNT": "2"},
            {"job": "none", "master": "node0:29500"},
        ),
        (
            {"SLURM_PROCID": "1", "SLURM_JOB_ID": "77", "SLURM_STEP_ID": "3", "MASTER_PORT": "1"}
            | {"SLURM_RESTART_COUNT": "2"},
            {"job": "77.2", "attempt": "3"},
        ),
        ({"OMPI_COMM_WORLD_RANK": "1", "PMIX_NAMESPACE": "a@1"}, {"attempt": "a@1"}),
    ],
    ids=["torchrun", "srun", "mpirun"],
)
def test_a_rank_writes_the_names_that_all_hosts_share(monkeypatch, variables, names):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with Profiler(output="out"):
        pass
    (file,) = Path("out").iterdir()
    (process,) = json.loads(file.read_text())["scopeline"]["processes"]
    assert {key: process[key] for key in process.keys() & {"job", "attempt", "master"}} == names


STAGES = "python stage.py a; timeout 60 python stage.py b; (python stage.py c; true) | cat; true"


@pytest.mark.parametrize(
    ("first", "variables"),
    [("", {"SCOPELINE_OUTPUT": "out"}), ("export SCOPELINE_OUTPUT=out;", {})],
    ids=["given to it", "set by it"],
)
def test_the_stages_of_a_script_are_one_run_each_time(read, first, variables):
    for times in 1, 2:
        run("bash", "-c", first + STAGES, env={**os.environ, **variables})
        assert read()[:2] == ({"a": 1, "b": 1, "c": 1}, times)
        assert len(load("out").warnings) == times - 1


def test_stages_that_may_be_repeats_are_pointed_out(read):
    loop = "for n in 1 2; do {} python stage.py a; done"
    run("sh", "-c", loop.format(""), env={**os.environ, "SCOPELINE_OUTPUT": "given"})
    assert read("given") == ({"a": 2}, 1, ())
    run("sh", "-c", loop.format("SCOPELINE_OUTPUT=out"), env=os.environ)
    latest, runs, (doubt,) = read()
    assert (latest, runs, "If they are repeats" in doubt) == ({"a": 2}, 1, True)


def test_each_command_at_a_prompt_and_of_a_driver_is_a_run(read):
    with Shell(SCOPELINE_OUTPUT="out") as shell:
        shell.type("for n in 1 2; do python stage.py a; done\n")
        shell.expect("READY")
    for _ in range(2):
        subprocess.run(["python", "stage.py", "a"], env={**os.environ, "SCOPELINE_OUTPUT": "out"})
    assert read()[:2] == ({"a": 1}, 4)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_that_record_by_themselves_are_one_run_if_they_live_together(read, script, method):
    program = script(f"""
        import multiprocessing

        def work(barrier):
            barrier.wait()
            with Profiler(output="out"), scope("work"):
                pass

        if __name__ == "__main__":
            context = multiprocessing.get_context({method!r})
            for count in 1, 2:
                barrier = context.Barrier(count)
                workers = [context.Process(target=work, args=[barrier]) for _ in range(count)]
                [worker.start() for worker in workers]
                [worker.join() for worker in workers]
    """)
    run(sys.executable, program)
    assert read()[:2] == ({"work": 2}, 2)


def test_a_folder_that_the_first_release_wrote(read):
    """Two attempts of two ranks, each rank with a worker."""
    latest, runs, (warning,) = read(Path(__file__).parent / "fixtures/by_0.1.0")
    assert (latest, runs, "Left out 4 of" in warning) == ({"second": 2, "item": 2}, 2, True)
