"""Many ranks in one profile: who they are, their clocks, and which one is waited for."""

import json
import os
import re
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

import scopeline
from scopeline import Profiler, scope
from support.checks import shared_file
from support.command import scopeline as command
from support.jobs import table
from support.native import build, run
from support.traces import kernel, read_bytes, trace, x


@pytest.fixture
def job(tmp_path, clock, monkeypatch):
    """Records a rank for each {scope: nanoseconds}, and gives their files."""

    def record(*ranks):
        before = set(tmp_path.iterdir())
        monkeypatch.setenv("WORLD_SIZE", str(len(ranks)))
        for rank, scopes in enumerate(ranks):
            monkeypatch.setenv("RANK", str(rank))
            with Profiler(output=tmp_path) as profiler, scope("step"):
                for name, nanoseconds in scopes.items():
                    clock.call(name, nanoseconds)
                profiler.step(4)
        return sorted(
            set(tmp_path.iterdir()) - before, key=lambda file: file.name.split("-rank")[1]
        )

    return record


def stragglers(profile):
    return [(row["rank"], row["path"]) for row in table(profile, "ranks") if row["straggler"]]


@pytest.mark.parametrize(
    ("variables", "rank", "host"),
    [
        ({"RANK": "3", "SLURM_PROCID": "0"}, 3, None),
        ({"SLURM_PROCID": "5", "SLURMD_NODENAME": "node/17"}, 5, "node/17"),
        ({"OMPI_COMM_WORLD_RANK": "2", "SLURM_PROCID": "0"}, 2, None),
        ({"PMI_RANK": "9"}, 9, None),
        ({"RANK": "-1"}, None, None),
        ({"LOCAL_RANK": "1", "NODE_RANK": "0", "WORLD_SIZE": "2"}, 1, None),
        ({"LOCAL_RANK": "1", "NODE_RANK": "0", "WORLD_SIZE": "2", "SLURM_PROCID": "0"}, 1, None),
        (
            {"LOCAL_RANK": "1", "NODE_RANK": "1", "WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "2"},
            3,
            None,
        ),
        ({"LOCAL_RANK": "1", "NODE_RANK": "1", "WORLD_SIZE": "4"}, None, None),
    ],
)
def test_launchers(monkeypatch, tmp_path, variables, rank, host):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with Profiler(output=tmp_path), scope("work"):
        pass
    profile = scopeline.load(tmp_path)
    assert profile["work"].rank == rank
    assert host is None or table(profile, "ranks", "rank")[0]["host"] == host


@pytest.mark.parametrize(("step", "warns"), [(None, False), ("4294967290", False), ("0", True)])
def test_a_batch_script_is_not_one_of_its_tasks(monkeypatch, tmp_path, step, warns):
    for name, value in {"PROCID": "0", "NTASKS": "8", "STEP_ID": step}.items():
        if value:
            monkeypatch.setenv(f"SLURM_{name}", value)
    with Profiler(output=tmp_path), scope("work"):
        pass
    assert (
        any("1 of the job's 8 ranks" in one for one in scopeline.load(tmp_path).warnings) == warns
    )


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_that_become_ranks_under_a_launcher_that_has_one(script, tmp_path, method):
    program = script("""
        import multiprocessing, os, sys, time

        def run(rank):
            os.environ.update(RANK=str(rank), WORLD_SIZE="2")
            with scope("step"):
                pass

        if __name__ == "__main__":
            with scope("launch"):
                for rank in range(2):
                    context = multiprocessing.get_context(sys.argv[1])
                    child = context.Process(target=run, args=[rank])
                    child.start()
                    child.join()
                time.sleep(0.3)
    """)
    options = "-o", tmp_path / "out", "--no-auto", "--device", "cuda"
    slurm = {"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}
    command("run", *options, program, method, env=os.environ | slurm)
    profile = scopeline.load(tmp_path / "out")
    ranks = table(profile, "ranks", "rank")
    assert ([row["rank"] for row in ranks], profile["launch"].rank) == ([0, 1], None)
    assert all(row["wall_ns"] <= profile["launch"].total_ns - 3e8 for row in ranks)
    assert not any("ranks" in warning for warning in profile.warnings)
    timed = profile["step"].gpu
    assert (timed.calls if timed else profile.dropped["gpu_unavailable"] - 1) == 2


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_a_job_under_mpirun(tmp_path):
    flags = run("mpicc", "--showme:compile").stdout.replace("-I", "-isystem ").split()
    flags += run("mpicc", "--showme:link").stdout.split()
    program = build("mpi_job.cpp", tmp_path / "job", *flags)
    on_loopback = "--mca", "btl", "self,sm", "--host", "localhost:3", "--bind-to", "none"
    run("mpirun", "--allow-run-as-root", *on_loopback, "-n", 3, program, tmp_path / "out")
    profile = scopeline.load(tmp_path / "out")
    assert (stragglers(profile), profile.warnings) == ([(2, "load")], ())


def test_each_scopes_spread(job, tmp_path):
    job({"a": 10, "b": 7}, {"a": 40}, {"a": 20}, {"a": 35})
    profile = scopeline.load(tmp_path)
    assert (profile.wall_ns, profile.warnings) == (112, ())
    keys = "ranks", "min_ns", "median_ns", "max_ns", "min_rank", "max_rank"
    spreads = {row["path"]: [row[key] for key in keys] for row in table(profile, "ranks", "scope")}
    assert spreads["step/a"] == [4, 10, 27.5, 40, 0, 1]
    assert spreads["step/b"] == [1, 7, 7, 7, 0, 0]
    assert [row["rank"] for row in table(profile, "steps", "steps")] == [0, 1, 2, 3]


WAITS, LOADS = {"load": 100, "all_reduce": 900}, {"load": 950, "all_reduce": 50}


@pytest.mark.parametrize(
    ("ranks", "expected"),
    [
        ([WAITS, WAITS, LOADS, WAITS], [(2, "step/load")]),
        ([WAITS, LOADS], [(1, "step/load")]),
        # Either may be the one that waits.
        ([{"load": 9, "backward": 91}, {"load": 80, "backward": 20}], []),
        (
            [{"backward": 90, "barrier": 10}, {"backward": 20, "barrier": 80}],
            [(0, "step/backward")],
        ),
        # Ranks that do not wait for each other.
        ([{"a": 10}, {"a": 10}, {"a": 30}], []),
        ([{"a": 10, "barrier": 1}, {"a": 90, "barrier": 1}], []),
        ([WAITS, {"load": 110, "all_reduce": 890}, WAITS], []),
        # One that waits more than the rest is early, not late.
        ([LOADS, LOADS, WAITS, LOADS], []),
    ],
)
def test_the_straggler_is_the_one_that_others_wait_for(job, ranks, expected):
    profile = scopeline.load(job(*ranks))
    assert stragglers(profile) == expected
    verdict = (
        f"The straggler is rank {expected[0][0]}." if expected else "stands out as a straggler"
    )
    assert verdict in profile.report("ranks")


def test_imported_ranks():
    def rank(number, gemm):
        work = kernel("gemm", 0, gemm), kernel("ncclDevKernel_AllReduce", gemm, 100 - gemm)
        return trace(x("step", 0, 100), *work, distributedInfo={"rank": number})

    profile = read_bytes(rank(0, 20), rank(1, 90), rank(2, 21))
    assert stragglers(profile) == [(1, "gemm")]
    assert "unknown uncertainty" in profile.report("ranks", width=200)


def test_real_kineto_ranks():
    profile = scopeline.load(shared_file(f"traces/real/kineto_rank{at}.json.gz") for at in (0, 1))
    totals = [row.total_ns for row in profile.rows(threads=True) if row.path == "ProfilerStep"]
    (step,) = (row for row in table(profile, "ranks") if row["path"] == "ProfilerStep")
    assert [step["min_ns"], step["max_ns"]] == sorted(totals)


@pytest.mark.parametrize(
    ("boots", "error", "starts", "uncertainty"),
    [
        ("aaaa", 1000, [0, 10, 20, 30], "under 1.00us"),
        ("aabb", 3 * 10**6, [0, 10, 2000, 2010], "up to 6.00ms"),
        ("abcd", None, [0, 1000, 2000, 3000], "unknown uncertainty"),
    ],
)
def test_ranks_share_one_clock_of_stated_uncertainty(job, boots, error, starts, uncertainty):
    files = job(*[{"a": 5}] * 4)
    for rank, file in enumerate(files):
        saved = json.loads(file.read_text())
        saved["scopeline"]["processes"][0] |= {
            **{"boot": boots[rank], "clock_error_ns": error},
            **{"unix_start_ns": 10**18 + 1000 * rank, "monotonic_start_ns": 10 * rank},
        }
        file.write_text(json.dumps(saved))
    profile = scopeline.load(files)
    events = profile.events()
    assert events["start_ns"][events["path"] == "step"].tolist() == starts
    assert uncertainty in profile.report("ranks", width=200)
    assert (uncertainty in profile.report(width=200)) == (boots != "aaaa")


@pytest.mark.parametrize("launcher", ["nullcontext()", "Profiler(output=sys.argv[1])"])
def test_workers_do_not_stand_in_for_their_rank(script, tmp_path, launcher):
    program = script(f"""
        import multiprocessing, os, sys, time
        from contextlib import nullcontext

        def run(target, *arguments):
            child = multiprocessing.get_context("fork").Process(target=target, args=arguments)
            child.start()
            child.join()

        def work(name, seconds):
            with scope(name):
                time.sleep(seconds)

        def rank(number):
            os.environ["RANK"] = str(number)
            with nullcontext() if launcher else Profiler(output=sys.argv[1]):
                run(work, "item", 0)
                work("all_reduce", 0.01 if number == 2 else 0.3)
            if number == 1:
                print(os.getpid())

        with {launcher} as launcher:
            for number in range(3):
                run(rank, number)
    """)
    folder = tmp_path / "out"
    pid = run(sys.executable, program, folder).stdout.strip()
    assert scopeline.load(folder).warnings == ()
    (main,) = folder.glob(f"*-pid{pid}-*")
    main.unlink()
    scopeline.load(folder).save(tmp_path / "merged.json")
    for source in folder, list(folder.iterdir()), tmp_path / "merged.json":
        profile = scopeline.load(source)
        (warning,) = profile.warnings
        assert "file is missing for rank 1." in warning
        assert [row["rank"] for row in table(profile, "ranks", "rank")] == [0, 2]
        assert [rank for rank, _ in stragglers(profile)] == [2]
        assert profile["item"].calls == 3

    with ThreadPoolExecutor(2) as threads:
        assert scopeline.load(folder, executor=threads).warnings == (warning,)
    worker = next(file for file in folder.glob("*-rank1-*") if "item" in scopeline.load(file))
    assert scopeline.load(worker).warnings == (warning,)


@pytest.mark.parametrize("damage", [b"", b"\0" * 500, 60, 500])
def test_a_damaged_file_is_named_and_the_rest_are_merged(job, tmp_path, damage):
    files = job(*[{"a": 1}] * 4)
    files[2].write_bytes(files[2].read_bytes()[:damage] if isinstance(damage, int) else damage)
    with ThreadPoolExecutor(2) as threads:
        for source, executor in (tmp_path, None), (files, None), (files, threads):
            profile = scopeline.load(source, executor=executor)
            assert profile["step/a"].calls == 3
            assert any(re.match(f"Skipped .*{files[2].name}", text) for text in profile.warnings)


def same_profile(first, second):
    views = "timeline", "ranks", "steps"
    return first.events().tolist() == second.events().tolist() and all(
        table(first, view) == table(second, view) for view in views
    )


def test_any_executor_gives_the_same_profile(job, tmp_path, monkeypatch):
    files = job(WAITS, LOADS, WAITS)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert same_profile(scopeline.load(tmp_path, executor=executor), scopeline.load(tmp_path))
        monkeypatch.chdir(tmp_path)
        names = [file.name for file in files] * 100
        assert scopeline.load(names, executor=executor)["step"].calls == 300
        with pytest.raises(ValueError, match=r"absent\.json: No such file"):
            scopeline.load([*files, "absent.json"], executor=executor)
    with pytest.raises(TypeError, match="Executor"):
        scopeline.load(files, executor=4)


def test_a_dask_cluster(job, tmp_path, script):
    pytest.importorskip("distributed")
    job(WAITS, LOADS, WAITS)[0].write_text("{")
    program = script("""
        import sys
        from distributed import Client, LocalCluster

        if __name__ == "__main__":
            options = dict(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
            with LocalCluster(**options) as cluster, Client(cluster) as client:
                print(load(sys.argv[1], executor=client.get_executor()).report("ranks"))
    """)
    report = run(sys.executable, program, tmp_path).stdout
    assert report == scopeline.load(tmp_path).report("ranks") + "\n"
    assert "The straggler is rank 1." in report


def test_the_notes_say_which_table_was_cut():
    events = x("a", 0, 1), x("b", 1, 2), x("c", 3, 3)
    job = read_bytes(*(trace(*events, distributedInfo={"rank": rank}) for rank in range(18)))
    text = job.report("ranks", top=1)
    assert "2 more ranks not shown" in text
    assert "2 more scopes not shown" in text
