"""What a diff counts as one run, and as one step, in real recordings and results."""

import gzip
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from scopeline import Profiler, Schedule
from scopeline.bench import load, sweep
from support.checks import run_python
from support.command import strict_json

RESULTS = load(Path(__file__).parent / "fixtures/version_1.jsonl")

JOB = """
    import multiprocessing
    from scopeline import Profiler, scope

    def work():
        with scope("item"):
            pass

    with Profiler(output="{folder}"), scope("main"):
        for _ in range(2):
            worker = multiprocessing.get_context("fork").Process(target=work)
            worker.start()
            worker.join()
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rows(command):
    def diff(*arguments):
        return strict_json(command("diff", *arguments, "--format", "json").out)["rows"]

    return diff


@pytest.mark.parametrize("by", ["path", "name"])
def test_a_profilers_own_steps_are_the_unit(rows, clock, by):
    for name, steps, gemms in ("a.json", 3, 1), ("b.json", 8, 2):
        with Profiler(schedule=Schedule(skip=1)) as profiler:
            for _ in range(steps):
                clock.call("load", 50)
                for _ in range(gemms):
                    clock.call("gemm", 100)
                profiler.step()
            clock.call("load", 7000)
            clock.call("save", 9000)
        profiler.profile.save(name)
    found = rows("a.json", "b.json", "--by", by)
    keys = "per", "before_ns", "after_ns", "after_calls"
    assert {row["path"]: tuple(map(row.get, keys)) for row in found} == {
        "(whole)": ("step", 150, 250, 1),
        "load": ("step", 50, 50, None),
        "gemm": ("step", 100, 200, 2),
    }


def test_a_process_and_its_children_are_one_run(command, rows, tmp_path):
    for folder in "abb":
        run_python(JOB.format(folder=tmp_path / folder))
    shutil.copytree("b", "renamed")
    for number, file in enumerate(sorted(Path("renamed").iterdir())):
        file.rename(f"renamed/{number}.json")
    for after in "b", "b/*.json", "renamed":
        captured = command("diff", "a", after)
        assert ("1 run against 2" in captured.out, captured.err) == (True, "")
        calls = {row["path"]: row["after_calls"] for row in rows("a", after)}
        assert calls == {"(whole)": 1, "main": 1, "item": 2}


def test_launches_of_several_ranks_into_one_folder_stay_apart(command, tmp_path):
    source = f"""
        import os
        from scopeline import Profiler, scope

        for rank in "0101":
            if os.fork() == 0:
                os.environ.update(RANK=rank, WORLD_SIZE="2")
                with Profiler(output="{tmp_path}/a"), scope("main"):
                    pass
                os._exit(0)
            os.wait()
    """
    run_python(source)
    captured = command("diff", "a", "a", "--per", "run")
    assert ("2 runs against 2" in captured.out, captured.err) == (True, "")


def test_a_copy_is_no_second_run(command, clock):
    with Profiler() as profiler:
        clock.call("gemm", 100)
    for folder, result, suffix in ("a", profiler.profile, "json"), ("b", RESULTS, "jsonl"):
        Path(folder).mkdir()
        result.save(file := Path(folder, f"run.{suffix}"))
        Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes()))
        captured = command("diff", folder, folder)
        assert "1 run against 1" in captured.out
        assert "another file holds the same one" in captured.err


def test_of_the_snapshots_of_one_recording_the_last_counts(rows, tmp_path):
    source = f"""
        import time
        from scopeline import Profiler, scope

        with Profiler() as profiler:
            for number in range(3):
                with scope("wait"):
                    time.sleep(0.2)
                profiler.snapshot().save(f"{tmp_path}/{{number}}.json")
    """
    run_python(source)
    _, row = rows(".", "2.json")
    assert (row["before_calls"], row["ratio"]) == (3, 1)


def test_cells_match_when_whole_numbers_have_gained_a_point(rows):
    RESULTS.save("a.jsonl")
    Path("b.jsonl").write_text(Path("a.jsonl").read_text().replace('"batch": 4', '"batch": 4.0'))
    assert type(load("b.jsonl")[1].parameters["batch"]) is float
    assert {row["ratio"] for row in rows("a.jsonl", "b.jsonl")} == {1}


def save_results(name, factor, model=RESULTS.name, **settings):
    cells = (
        replace(cell, median_ns=cell.median_ns * factor, settings={**cell.settings, **settings})
        for cell in RESULTS
    )
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    replace(RESULTS, name=model, _cells=tuple(cells), started=name).save(name)


@pytest.mark.parametrize(
    ("other", "label"),
    [({"model": "llama", "hidden": 9}, "name=llama"), ({"dtype": "float64"}, "dtype=float64")],
)
def test_results_of_different_things_do_not_repeat_each_other(command, rows, other, label):
    for side, factor in ("a", 10), ("b", 15):
        save_results(f"{side}/one.jsonl", 1)
        save_results(f"{side}/other.jsonl", factor, **other)
    ratios = {row["cell"]: row["ratio"] for row in rows("a", "b") if row["path"] == "(whole)"}
    assert sorted(ratios.values()) == pytest.approx([1, 1, 1.5, 1.5])
    assert ratios[f"{label} batch=4"] == pytest.approx(1.5)
    assert "1 run against 1" in command("diff", "a", "b", "--fail-over", "5%", returncode=3).out


def test_results_in_subfolders_are_runs(command):
    for number in range(3):
        save_results(f"a/{number}/results.jsonl", 1 + number / 100)
    assert "3 runs against 3" in command("diff", "a", "a/*").out


def test_cells_that_are_spelled_alike_are_all_compared(rows, machine):
    def layer(work):
        return lambda: machine.work("a", work())

    sweep(layer, {"work": [lambda: 10**8, lambda: 2 * 10**8]}).save("a.jsonl")
    found = rows("a.jsonl", "a.jsonl")
    assert [row["before_ns"] for row in found if row["path"] == "(whole)"] == [1e8, 2e8]
