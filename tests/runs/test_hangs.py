"""Jobs that stop: which rank has stopped them, and what only looks like that."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

import scopeline
from scopeline import Profiler, scope
from support.command import COMMAND
from support.command import scopeline as command
from support.jobs import eventually, load_once, table

SECOND = 10**9

# Rank 0 is slow at first. Then rank 1 stops, with the GIL.
JOB = """
    import ctypes, multiprocessing, os, sys, time
    import torch, torch._dynamo
    import torch.distributed as dist

    def fetch():
        ctypes.PyDLL(None).sleep(600)

    def train(rank):
        dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=3)
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
        for step in range(100):
            time.sleep(0.05 * (rank == 0))
            if (rank, step) == (1, 10):
                fetch()
            model(torch.ones(4, 8)).sum().backward()

    def alone(rank):
        model = torch.nn.Linear(8, 8)
        for step in range(10):
            model(torch.ones(4, 8)).sum().backward()
            if step == 5 and rank == "in its loop":
                fetch()
        fetch()

    def record(name):
        with Profiler(auto=True, output=f"{sys.argv[1]} {name}", interval=1):
            alone(name)

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    fork = multiprocessing.get_context("fork")
    for rank in range(3):
        fork.Process(target=train, args=[rank]).start()
    for name in "in its loop", "after its loop":
        fork.Process(target=record, args=[name]).start()
    time.sleep(600)
"""


def test_a_real_hang_is_reported_once_while_it_lasts(script, tmp_path):
    out, store, log = tmp_path / "out", tmp_path / "store", tmp_path / "log"
    arguments = "run", "-o", out, "--interval", "1", script(JOB), store
    with ExitStack() as cleanup:
        errors = cleanup.enter_context(log.open("w"))
        job = subprocess.Popen([*COMMAND, *arguments], stderr=errors, start_new_session=True)
        cleanup.callback(job.wait)
        cleanup.callback(os.killpg, job.pid, signal.SIGKILL)
        eventually(lambda: "Ranks 0, 2:" in log.read_text())

        profile = scopeline.load(out)
        hang = profile.findings()[0]
        assert (hang.kind, hang.rank, hang.step) == ("hang", 1, 10)
        assert "rank 1 did not reach all_reduce" in hang.text
        assert hang.where.startswith("fetch (program.py")
        assert not any(row["straggler"] for row in table(profile, "ranks", "rank"))
        assert "Step 10 had not ended" in profile.report("steps")
        stuck = next(row for row in table(profile, "open") if row["rank"] == 1)
        assert stuck["path"].startswith("(no scope) at fetch")
        screen = command("top", out, "--once").stdout
        assert ("Hang: rank 1" in screen, "(no scope) at fetch" in screen) == (True, True)

        def once_quiet(name):
            def is_quiet(profile):
                return profile._data.processes()[0].idle_ns > 16 * SECOND

            return [
                (one.kind, one.step) for one in load_once(f"{store} {name}", is_quiet).findings()
            ]

        assert (once_quiet("in its loop"), once_quiet("after its loop")) == ([("hang", 6)], [])
        assert (job.poll(), log.read_text().count("Hang:")) == (None, 1)


def test_a_killed_rank_is_dead_and_no_straggler(script, tmp_path):
    program = script("""
        import os, sys, time
        rank = int(os.environ["RANK"])
        with Profiler(output=sys.argv[1], interval=0.05) as profiler:
            for step in range(10 if rank == 1 else 30):
                with scope("load"):
                    time.sleep(0.05 * (rank == 2))
                with scope("barrier"):
                    time.sleep(0.05 * (rank != 2))
                profiler.step()
            if rank == 1:
                os.kill(os.getpid(), 9)
    """)
    ranks = [
        subprocess.Popen([sys.executable, program, tmp_path / "out"], env=os.environ | variables)
        for variables in ({"RANK": str(rank), "WORLD_SIZE": "3"} for rank in range(3))
    ]
    assert [rank.wait() for rank in ranks] == [0, -9, 0]
    dead, slow = scopeline.load(list((tmp_path / "out").iterdir())).findings()
    assert (dead.kind, dead.rank, slow.kind, slow.rank) == ("hang", 1, "straggler", 2)
    assert dead.text.startswith("Rank 1 is dead. Its last word was at 20")


def stack(*functions):
    return "\n".join(["waiting", *(f"={name}\ttrain.py\t12" for name in functions)])


def rank(
    entered, awaited=0, idle=40, scope=None, moves=False, groups=(), function="train", **process
):
    """As its checkpoint has it. `train` is the loop."""
    world = {"name": "0", "entered": entered, "awaited": awaited, "latest": ["all_reduce"]}
    return {
        "process": {"incomplete": True, "idle_ns": idle * SECOND, "pid_space": "", **process},
        "scope": scope or ("(all_reduce)" if awaited else None),
        "standing": {
            **{"last_step": 4, "has_automatic_steps": True, "groups": [world, *groups]},
            **{"stack": stack(function), "stack_age_ns": (not moves) * idle * SECOND},
            "loops": [{"function": "train", "file": "train.py", "first_line": 9, "last_line": 20}],
        },
    }


def pair(ranks, entered, awaited=0, operation="all_gather"):
    return {
        "name": "1",
        "ranks": ranks,
        "entered": entered,
        "awaited": awaited,
        "latest": [operation],
    }


@pytest.fixture
def found(tmp_path, monkeypatch):
    def find(*ranks, size=None):
        monkeypatch.setenv("WORLD_SIZE", str(size or len(ranks)))
        for number, given in enumerate(ranks):
            monkeypatch.setenv("RANK", str(number))
            with Profiler(output=tmp_path) as profiler, scope("work"):
                profiler.step()
            (file,) = tmp_path.glob(f"*-rank{number}-*")
            saved = json.loads(file.read_text())
            saved["scopeline"]["processes"][0] |= given["process"]
            saved["scopeline"]["standings"] = [given["standing"]]
            if given["scope"]:
                opened = {"scope": given["scope"], "calls": 1, "innermost": True, "is_main": True}
                saved["scopeline"]["open_scopes"] = [opened]
            file.write_text(json.dumps(saved))
        findings = scopeline.load(list(tmp_path.iterdir())).findings()
        return [(one.rank, f"{one.text} {one.remedy}") for one in findings if one.kind == "hang"]

    return find


WAITING = rank(8, 8)


@pytest.mark.parametrize(
    ("ranks", "culprit", "words"),
    [
        ([WAITING, rank(7), WAITING], 1, "did not reach all_reduce (collective number 8)"),
        ([WAITING, rank(7, moves=True)], 1, "Rank 0 waits for it"),
        ([rank(8, 8, idle=11), rank(7, idle=16)], 1, "Rank 0 waits for it"),
        # With NCCL nobody waits in a collective, but the others have queued more.
        ([rank(8), rank(7), rank(8)], 1, "Ranks 0, 2 wait for it"),
        # Rank 1 is behind only because it waits for rank 2.
        (
            [WAITING, rank(7, groups=[pair([1, 2], 3, 3)]), rank(7, groups=[pair([1, 2], 2)])],
            2,
            "rank 2 did not reach",
        ),
        (
            [rank(8), rank(7, groups=[pair([1, 2], 3)]), rank(7, groups=[pair([1, 2], 2)])],
            2,
            "rank 2 did not reach",
        ),
        (
            [rank(0, groups=[pair([1, 0], 3, 3, "recv")]), rank(0, groups=[pair([1, 0], 2)])],
            1,
            "its send of message 3 from rank 1 to rank 0",
        ),
        ([WAITING, rank(7, incomplete=False)], 1, "It has exited"),
        ([WAITING, rank(7, idle=400, scope="(checkpoint)")], 1, "stands in (checkpoint)"),
        (
            [WAITING, rank(8, 8, scope="(barrier)")],
            None,
            "rank 1 in (barrier), collective number 8",
        ),
        ([rank(8), rank(8)], None, "no one rank is behind"),
    ],
)
def test_who_has_stopped_the_job(found, ranks, culprit, words):
    ((named, text),) = found(*ranks)
    assert (named, words in text) == (culprit, True), text


@pytest.mark.parametrize(
    "other",
    [
        rank(7, idle=0, scope="(evaluation)"),
        rank(7, scope="(checkpoint)"),
        rank(7, function="plot", moves=True),
    ],
)
@pytest.mark.parametrize("waiting", [WAITING, rank(8)], ids=["gloo", "nccl"])
def test_waiting_for_a_rank_that_is_at_work_is_no_hang(found, waiting, other):
    assert found(waiting, other) == []


def test_one_rank_may_work_on_after_the_loop(found):
    assert found(rank(8, 8, function="finish"), rank(7, function="upload")) == []


def test_but_not_while_the_others_train(found):
    assert [one[0] for one in found(WAITING, rank(7, function="upload"))] == [1]


def test_they_may_wait_for_a_rank_on_another_host(found):
    ((named, text),) = found(WAITING, WAITING, size=4)
    assert (named, "one of the 2 ranks with no file here" in text) == (None, True)


def test_a_job_that_was_killed_whole_has_no_dead_rank(found):
    gone = {"pid_space": f"{os.stat('/proc/self/ns/pid').st_ino:x}", "pid": 2**31 - 1}
    assert found(*[rank(7, idle=0, **gone)] * 2) == []
