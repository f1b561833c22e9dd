import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from scopeline import Profiler, scope
from scopeline.bench import load
from support.checks import shared_file
from support.command import event, strict_json, write_trace

RESULTS = Path(__file__).parent / "fixtures/version_1.jsonl"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def changes(command):
    def diff(*arguments):
        table = strict_json(command("diff", *arguments, "--format", "json").out)
        return {row["path"]: row for row in table["rows"]}

    return diff


def trace(name, steps=1, keys=None, **durations):
    """Each step calls each scope once for each of its durations."""
    events, now = [], 0
    for step in range(steps):
        start = now
        for called, lengths in durations.items():
            for length in lengths if isinstance(lengths, list) else [lengths]:
                events.append(event(called, now + 1, length))
                now += length + 1
        now += 1
        if steps > 1:
            events.append(event(f"ProfilerStep#{step}", start, now - start))
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write_trace(Path(name), events, **keys or {})


def runs(folder, **durations):
    for number, lengths in enumerate(zip(*durations.values(), strict=True)):
        trace(f"{folder}/{number}.json", **dict(zip(durations, lengths, strict=True)))


def test_one_run_a_side_shows_the_change_and_claims_nothing(command, changes, clock):
    for name, calls, time, other in ("a.json", 3, 1000, "gone"), ("b.json.gz", 7, 1500, "added"):
        with Profiler() as profiler, scope("step"):
            for _ in range(calls):
                clock.call("gemm", time)
            clock.call(other, 10)
        profiler.profile.save(name)
    found = changes("a.json", "b.json.gz")
    gemm = found["step/gemm"]
    assert (gemm["ratio"], gemm["low"], gemm["verdict"], gemm["per"]) == (
        1.5,
        None,
        "unknown",
        "call",
    )
    assert (found["step/gone"]["verdict"], found["step/added"]["verdict"]) == ("vanished", "new")
    text = command("diff", "a.json", "b.json.gz").out
    assert "significance is unknown" in text
    assert "step/gemm 3 to 7 1.00us 1.50us +50% unknown" in " ".join(text.split())
    assert changes("a.json", "b.json.gz", "--per", "run")["step/gemm"]["ratio"] == 3.5
    assert changes("a.json", "b.json.gz", "--step", "gemm")["step"]["before_ns"] == 3010 / 3


def test_counts_of_calls_are_exact_in_text(command):
    trace("a.json", gemm=[1] * 1234)
    trace("b.json", gemm=[1] * 1239)
    assert "1,234 to 1,239" in command("diff", "a.json", "b.json").out


def test_steps_make_runs_of_different_lengths_comparable(changes):
    trace("a.json", steps=2, gemm=[100])
    trace("b.json", steps=5, gemm=[100, 100])
    found = changes("a.json", "b.json", "--by", "name")
    assert (found["gemm"]["per"], found["gemm"]["ratio"]) == ("step", 2)
    assert (found["(whole)"]["before_ns"], found["(whole)"]["after_ns"]) == (102_000, 203_000)
    assert changes("a.json", "b.json", "--by", "name", "--per", "call")["gemm"]["ratio"] == 1


def test_with_several_runs_the_run_is_the_sample(command, changes):
    # Each run's calls agree exactly, which would make any difference significant.
    runs("a", lucky=[[100] * 50, [120] * 50, [110] * 50], slow=[100, 101, 99], fast=[200, 202, 198])
    runs("b", lucky=[[130] * 50, [112] * 50, [125] * 50], slow=[120, 121, 119], fast=[99, 100, 101])
    found = changes("a", "b/*.json")
    verdicts = {path: row["verdict"] for path, row in found.items()}
    assert verdicts == {
        "(whole)": "unchanged",
        "lucky": "unchanged",
        "slow": "slower",
        "fast": "faster",
    }
    assert 1.1 < found["slow"]["low"] < 1.2 < found["slow"]["high"] < 1.3

    failed = command("diff", "a", "b", "--fail-over", "5%", returncode=1)
    assert failed.err == "scopeline: failed: slower by over 5%: slow +20%\n"
    command("diff", "a", "b", "--fail-over", "25%")
    command("diff", "a", "b", "--fail-over", "5%", "--op", "lucky", returncode=3)
    command("diff", "a", "b", "--fail-over", "15%", "--ignore-under", "10%")


def test_with_one_run_the_gate_cannot_tell(command):
    trace("a.json", gemm=100)
    trace("b.json", gemm=105)
    command("diff", "a.json", "b.json", "--fail-over", "5%")
    command("diff", "b.json", "a.json", "--fail-over", "0%")
    doubted = command("diff", "a.json", "b.json", "--fail-over", "4.9%", returncode=3)
    assert doubted.err.startswith("scopeline: cannot tell: over 4.9%, but it may be noise")
    assert doubted.err.endswith("gemm +5.0%. It needs about 5 runs a side\n")


@pytest.mark.parametrize("spread", [0, 0.05, 0.4])
def test_the_runs_that_the_gate_asks_for_settle_it(command, spread):
    def gate(count, returncode):
        for side, time in ("a", 1000), ("b", 3000):
            runs(side, gemm=[round(time * (1 + spread * (at % 2))) for at in range(count)])
        return command("diff", "a", "b", "--fail-over", "5%", returncode=returncode)

    doubted = gate(2, 3) if spread != 0.05 else gate(1, 3)
    assert "unchanged" not in doubted.out.partition("The intervals")[0]
    gate(int(re.search(r"needs about (\d+) runs a side", doubted.err)[1]), 1)


def recorded(clock, folder, work, steps=False):
    for run in range(5):
        with Profiler() as profiler:
            for _ in range(3):
                work(run)
                clock.call("ffn", 5000 + run)
                if steps:
                    profiler.step()
        Path(folder).mkdir(exist_ok=True)
        profiler.profile.save(f"{folder}/{run}.json")


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize(
    ("name", "calls", "between", "cause"),
    [
        ("flash", 2, 0, "more in flash, which is new"),
        ("attention", 3, 0, "more in attention)"),
        ("attention", 1, 600, "more outside the scopes)"),
    ],
)
def test_the_whole_shows_what_no_scope_does(command, clock, steps, name, calls, between, cause):
    def after(run):
        for _ in range(calls):
            clock.call(name, 500)
        clock.advance(between)

    recorded(clock, "a", lambda run: clock.call("attention", 500), steps)
    recorded(clock, "b", after, steps)
    failed = command("diff", "a", "b", "--fail-over", "5%", "--format", "json", returncode=1)
    assert cause in failed.err
    whole = strict_json(failed.out)["rows"][0]
    assert (whole["path"], whole["verdict"]) == ("(whole)", "slower")
    assert whole["per"] == ("step" if steps else "run")
    command("diff", "a", "b", "--fail-over", "5%", "--op", "ffn", returncode=1)


@pytest.mark.parametrize("per", ["call", "run"])
def test_runs_without_a_scope_count_as_zero(command, changes, clock, per):
    recorded(clock, "a", lambda run: run < 2 and clock.call("retry", 100))
    recorded(clock, "b", lambda run: clock.call("retry", 100))
    retry = changes("a", "b", "--per", per)["retry"]
    assert (retry["ratio"], retry["verdict"]) == (pytest.approx(2.5), "unknown")
    assert "retry +150%" in command("diff", "a", "b", "--fail-over", "5%", returncode=3).err


def test_a_scope_as_the_step_makes_wholes_of_different_lengths_comparable(command, changes):
    trace("a.json", gemm=[1000] * 10)
    trace("b.json", gemm=[1000] * 30)
    command("diff", "a.json", "b.json", "--fail-over", "5%", returncode=3)
    command("diff", "a.json", "b.json", "--fail-over", "5%", "--step", "gemm")


def test_each_output_says_how_the_gate_went(command):
    runs("a", gemm=[100, 101, 102])
    runs("b", gemm=[200, 201, 202])
    outputs = "-o", "c.md", "-o", "c.txt", "-o", "c.html"
    for sides, returncode, outcome in ("ab", 1, "Failed"), ("ba", 0, "Passed"):
        command("diff", *sides, "--fail-over", "5%", *outputs, returncode=returncode)
        assert all(outcome in Path(name).read_text() for name in outputs[1::2])


def test_the_ranks_of_a_job_are_one_run(command):
    for run in "a/first", "a/second", "b/first", "b/second":
        for rank in range(3):
            trace(f"{run}/{rank}.json", keys={"distributedInfo": {"rank": rank}}, gemm=100 + rank)
    assert "1 run against 1" in command("diff", "a/first", "b/first").out
    assert "2 runs against 2" in command("diff", "a", "b").out


def test_the_ranks_of_several_runs_in_one_folder_are_refused(command):
    for number in range(4):
        trace(f"a/{number}.json", keys={"distributedInfo": {"rank": number % 2}}, gemm=100)
    assert "in a subfolder" in command("diff", "a", "a", returncode=1).err
    assert "2 runs against 2" in command("diff", "a/[02].json", "a/[13].json").out


def test_runs_that_agree_exactly_prove_nothing(command, changes):
    runs("a", tick=[1, 1], same=[5, 5])
    runs("b", tick=[2, 2], same=[5, 5])
    verdicts = {path: row["verdict"] for path, row in changes("a", "b").items()}
    assert verdicts == {"(whole)": "unknown", "tick": "unknown", "same": "unchanged"}
    assert "coarse clocks" in " ".join(
        command("diff", "a", "b", "--fail-over", "5%", returncode=3).out.split()
    )


def test_a_stray_file_among_runs_is_skipped_with_a_warning(command):
    runs("a", gemm=[100, 101])
    Path("a/settings.json").write_text("{}")
    Path("a/logs").mkdir()
    captured = command("diff", "a", "a")
    assert "2 runs against 2" in captured.out
    assert "Skipped a/settings.json" in captured.err


def test_real_traces_with_kernels(command):
    files = [shared_file(f"traces/real/kineto_rank{rank}.json.gz") for rank in (0, 1)]
    rows = map(json.loads, command("diff", *files, "--format", "jsonl").out.splitlines())
    assert {(row["device"], row["per"]) for row in rows} == {("cpu", "step"), ("gpu", "step")}


def scaled(sweep, factor, started, **changed):
    cells = (replace(cell, median_ns=cell.median_ns * factor, **changed) for cell in sweep)
    return replace(sweep, _cells=tuple(cells), started=started)


def test_benchmark_results_are_matched_by_cell_and_may_be_appended(command):
    for name, factors in ("a.jsonl", [1, 1.01, 0.99]), ("b.jsonl", [1.5, 1.51, 1.49]):
        for number, factor in enumerate(factors):
            scaled(load(RESULTS), factor, str(number)).save("one")
            with open(name, "a") as file:
                file.write(Path("one").read_text())
    captured = command("diff", "a.jsonl", "b.jsonl", "--format", "jsonl")
    rows = [json.loads(line) for line in captured.out.splitlines()]
    assert [row["cell"] for row in rows if row["path"] == "(whole)"] == ["batch=1", "batch=4"]
    assert {(row["verdict"], round(row["ratio"], 2)) for row in rows} == {("slower", 1.5)}
    assert captured.err == ""


def test_a_cell_that_was_skipped_does_not_pass_but_one_taken_out_does(command):
    results = load(RESULTS)
    replace(results, _cells=(results[0],)).save("fewer.jsonl")
    command("diff", RESULTS, "fewer.jsonl", "--fail-over", "5%")
    warnings = ("Skipped batch=4: it ran out of memory.",)
    replace(results, _cells=(results[0],), warnings=warnings).save("skipped.jsonl")
    doubted = command("diff", RESULTS, "skipped.jsonl", "--fail-over", "5%", returncode=3)
    assert "cannot tell: the later side skipped or never reached batch=4" in doubted.err


def test_a_gate_that_only_small_scopes_hold_up_says_how_to_leave_them_out(command):
    runs("a", gemm=[9000, 9001, 9002], tiny=[2, 3, 2])
    runs("b", gemm=[9001, 9000, 9002], tiny=[3, 2, 3])
    gate = "diff", "a", "b", "--fail-over", "5%"
    command(*gate, *command(*gate, returncode=3).err.split()[-2:])


def test_a_rare_cost_in_benchmark_results_is_found_by_the_means(command):
    for side, tail in ("a", 1), ("b", 1.5):
        Path(side).mkdir()
        for run in range(3):
            times = {"median_ns": 1000 + run, "mean_ns": tail * (1010 + run)}
            cells = tuple(replace(cell, **times) for cell in load(RESULTS))
            replace(load(RESULTS), _cells=cells, started=str(run)).save(f"{side}/{run}.jsonl")
    failed = command("diff", "a", "b", "--fail-over", "5%", returncode=1)
    assert "(whole) +50%" in failed.err
    assert "are means" in failed.out
    assert "faster" in command("diff", "b", "a").out


def test_results_from_other_conditions_are_pointed_out(command):
    other = scaled(load(RESULTS), 1, "", threads=8)
    replace(other, machine={**other.machine, "cores": 64}).save("b.jsonl")
    warnings = command("diff", RESULTS, "b.jsonl").err
    assert "differ in cores: 2 before, and 64 after" in warnings
    assert "differ in threads: 1 before, and 8 after" in warnings


NAMES = ["a|b", r"a\|b", "`x``", "<img src=x>", "[a](b) **c** @someone #1", "=1+1", "a\n\x1b[2J"]


def test_names_stay_text(command):
    trace("<b>@x.json", **dict.fromkeys(NAMES, 100))
    Path("<b>@x.json").write_text(Path("<b>@x.json").read_text()[:-2])  # a warning names the file
    arguments = "diff", "<b>@x.json", "<b>@x.json", "--format"
    tokens = MarkdownIt().enable("table").parse(command(*arguments, "markdown").out)
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} == {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    assert not any("@" in token.content for token in inline if token.type == "text")
    code = {token.content for token in inline if token.type == "code_inline"}
    assert code > {*NAMES[:-1], r"a\n\x1b[2J"}
    assert "\x1b" not in command(*arguments, "text").out
    assert ",'=1+1," in command(*arguments, "csv").out


def test_text_keeps_the_scopes_that_moved_most(command, changes):
    trace("a.json", **{f"op{number}": 100 for number in range(60)})
    trace("b.json", **{f"op{number}": 100 + number for number in range(60)})
    text = command("diff", "a.json", "b.json", "--top", 2).out
    assert {word for word in text.split() if word.startswith("op")} == {"op58", "op59"}
    assert "58 scopes that moved less by themselves are not" in text
    assert len(changes("a.json", "b.json", "--top", 2)) == 61


def test_top_keeps_the_scope_that_changed_and_not_its_ancestors(command):
    for name, length in ("a.json", 10), ("b.json", 90):
        chain = [event(f"level{at}", at, length + 40 - 2 * at) for at in range(5)]
        write_trace(Path(name), [*chain, event("conv", 5, length)])
    rows = command("diff", "a.json", "b.json", "--top", 1).out.splitlines()
    assert [row.split()[0][-11:] for row in rows if "level" in row] == ["level4/conv"]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("a.json missing.json", 1, "missing.json: No such file"),
        ("a.json empty", 1, "holds no .json"),
        ("a.json results.jsonl", 1, "cannot be compared with profiles"),
        ("results.jsonl results.jsonl --per step", 1, "per call"),
        ("a.json a.json --per step", 1, "--step"),
        ("a.json a.json --step nothing", 1, "no finished call of 'nothing'"),
        ("a.json a.json --op nothing", 1, "nothing to compare"),
        ("a.json a.json --fail-over 0.05", 2, "such as 5%"),
        ("a.json other.json -o a.json", 1, "is an input"),
    ],
)
def test_bad_input(command, arguments, code, cause):
    trace("a.json", gemm=100)
    trace("other.json", softmax=100)
    Path("empty").mkdir()
    shutil.copy(RESULTS, "results.jsonl")
    assert cause in command("diff", *arguments.split(), returncode=code).err.splitlines()[-1]
