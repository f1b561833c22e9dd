"""Programs that have samples and no scope: their files, their workers and their helpers."""

import os
import subprocess
import sys

import pytest

from scopeline import load
from support.command import scopeline
from support.jobs import load_once, running, table

PROGRAM = """
import multiprocessing, sys, time, warnings
import scopeline
warnings.simplefilter("ignore", DeprecationWarning)

def work(seconds):
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        pass

if __name__ == "__main__":
    print("started", flush=True)
    if sys.argv[1] == "hang":
        time.sleep(60)
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.apply(work, [0.3])
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    return tmp_path / "program.py"


def sampling_into(folder, **more):
    return {**os.environ, "SCOPELINE_OUTPUT": str(folder), "SCOPELINE_AUTO": "1", **more}


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_are_sampled_and_helpers_leave_no_trace(program, tmp_path, method):
    subprocess.run([sys.executable, program, method], env=sampling_into(tmp_path / "o"), check=True)
    profile = load(tmp_path / "o")
    work = [row for row in table(profile, "functions") if row["function"] == "work"]
    assert 150e6 < sum(row["running_ns"] for row in work) < 600e6
    assert set(profile) <= {"(gc)"}
    assert profile.warnings == ()
    assert len(profile._data.processes()) == 2


def test_a_killed_program_says_where_it_stood(program, tmp_path):
    folder = tmp_path / "o"
    with running(program, "hang", env=sampling_into(folder, SCOPELINE_INTERVAL="0.05")):
        load_once(folder, lambda one: any(row["line"] == 14 for row in table(one, "functions")))
    assert "program.py,14" in scopeline("report", folder, "--view=functions", "--format=csv").stdout
    load(folder).save(page := tmp_path / "page.html")
    assert "program.py:14" in page.read_text()


def test_a_module_run_from_site_packages_is_the_users_code(tmp_path):
    (package := tmp_path / "site-packages/tool").mkdir(parents=True)
    (package / "__main__.py").write_text("import scopeline, threading\nthreading.Event().wait(0.2)")
    env = sampling_into(tmp_path / "o", PYTHONPATH=str(package.parent))
    subprocess.run([sys.executable, "-m", "tool"], env=env, check=True)
    row = table(load(tmp_path / "o"), "functions")[0]
    assert (row["file"], row["library"]) == (str(package / "__main__.py"), "Condition.wait")
