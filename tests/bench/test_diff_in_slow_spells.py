"""The gate, on a machine whose speed changes by far more than the code's does."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from scopeline import load
from scopeline.bench._diff import compare_runs
from scopeline.bench._diff.changes import Selection
from scopeline.bench._diff.gate import gated
from support.command import event, strict_json, write_trace

PLAIN = [("attention", 1700), ("norm", 200), ("ffn", 2100)]
SLOWER = {
    "more in flash, which is new": [("flash", 2100), *PLAIN[1:]],
    "more in norm": [*PLAIN, ("norm", 200), ("norm", 200)],
    "more outside the scopes": [PLAIN[0], (None, 400), *PLAIN[1:]],
    "more in ffn": [*PLAIN[:2], ("ffn", 2500)],
}
# The later side has the luck, so that its mean is the lower one.
SPELLS_BEFORE, SPELLS_AFTER = [1, 1.02, 2, 1.01, 1.95], [1, 1.01, 1.3, 1.02, 1.2]


def recorded(path, step, spell, noise):
    """A trace of ten steps, whose times are in microseconds."""
    events, now = [], 0
    for name, time in step * 10:
        length = round(time * spell * noise.uniform(1, 1.02))
        events += [event(name, now, length)] if name else []
        now += length
    return write_trace(path, events)


@pytest.fixture
def diff(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(after, *options, spells=(SPELLS_BEFORE, SPELLS_AFTER), returncode=0):
        noise = random.Random(1)
        for folder, step, speeds in zip("ab", (PLAIN, after), spells, strict=True):
            Path(folder).mkdir(exist_ok=True)
            for number, spell in enumerate(speeds):
                recorded(Path(folder, f"{number}.json"), step, spell, noise)
        return command("diff", "a", "b", "--fail-over", "5%", *options, returncode=returncode)

    return run


@pytest.mark.parametrize("cause", SLOWER)
def test_a_tenth_more_fails_though_the_mean_is_lower(diff, cause):
    failed = diff(SLOWER[cause], "--format", "json", returncode=1)
    whole = strict_json(failed.out)["rows"][0]
    assert whole["ratio"] == pytest.approx(1.1, abs=0.005)
    assert whole["before_ns"] == pytest.approx(10 * 4e6 * 1.01, rel=0.005)
    assert 1 < whole["low"] < 1.1 < whole["high"]
    gained, *lost = map(float, re.findall(r"([\d.]+)ms", failed.err))
    assert (cause in failed.err, gained - sum(lost)) == (True, pytest.approx(4, rel=0.05))


def test_a_scaled_whole_is_called_an_estimate(diff):
    assert "an estimate" in " ".join(diff(SLOWER["more in ffn"], returncode=1).out.split())
    assert "estimate" not in diff(PLAIN).out


@pytest.mark.parametrize("ffn", [1800, 1000, 100])
def test_a_faster_scope_does_not_make_the_others_look_slower(diff, ffn):
    passed = diff([*PLAIN[:2], ("ffn", ffn)], "--format", "json")
    whole = strict_json(passed.out)["rows"][0]
    assert whole["verdict"] == "faster"
    assert whole["low"] < (1900 + ffn) / 4000 < whole["high"]


def test_a_change_in_every_scope_does_not_pass_as_the_machines(diff):
    doubted = diff([(name, 1.1 * time) for name, time in PLAIN], returncode=3)
    assert "the runs vary too much to rule out (whole) +" in doubted.err


def test_a_side_that_never_ran_undisturbed_settles_nothing(diff):
    spells = [1.9, 1.5, 2, 1.4, 1.95], [1, 1.9, 2, 1.1, 1.3]
    diff(SLOWER["more in norm"], spells=spells, returncode=3)


def test_the_runs_that_it_asks_for_let_it_pass(diff):
    before, after = [1, 1.4], [1.08, 1.3]
    doubted = diff(PLAIN, spells=(before * 2, after * 2), returncode=3)
    pairs = int(re.search(r"needs about (\d+) runs a side", doubted.err)[1]) // 2 + 1
    diff(PLAIN, spells=(before * pairs, after * pairs))


def test_rates_of_false_alarms_and_of_misses(tmp_path):
    noise = random.Random(0)

    def runs(step):
        spells = (noise.choice([1, 1, noise.uniform(1, 2), 2]) for _ in range(100))
        return [load(recorded(tmp_path / "run.json", step, spell, noise)) for spell in spells]

    def compared(before, after):
        sides = noise.sample(before, 10), noise.sample(after, 5)
        others = sides[0][5:] if before is after else sides[1]
        return gated(compare_runs(sides[0][:5], others, Selection()), 0.05)

    plain, slower = runs(PLAIN), runs(SLOWER["more in norm"])
    assert sum(compared(plain, plain)._gate.outcome == "failed" for _ in range(1000)) <= 10
    outcomes = Counter(compared(plain, slower)._gate.outcome for _ in range(100))
    assert outcomes["passed"] <= 5
    assert outcomes["failed"] >= 80


@pytest.mark.parametrize("ffn", [1890, 1680, 2500])
def test_a_changed_scope_is_no_yardstick_on_a_machine_with_no_top_speed(tmp_path, ffn):
    noise = random.Random(0)
    before, after = (
        [
            load(recorded(tmp_path / "a.json", step, noise.uniform(1, 1.5), noise))
            for _ in range(100)
        ]
        for step in (PLAIN, [*PLAIN[:2], ("ffn", ffn)])
    )
    gates = (
        compare_runs(noise.sample(before, 5), noise.sample(after, 5), Selection())
        for _ in range(400)
    )
    outcomes = Counter(gated(comparison, 0.05)._gate.outcome for comparison in gates)
    assert outcomes["failed"] <= 4 if ffn < 2100 else outcomes["passed"] <= 20


def test_the_cause_of_a_plain_change_is_in_plain_times(command, tmp_path):
    noise = random.Random(0)
    for run in range(10):
        after = [PLAIN[0], ("norm", 500), ("ffn", 4200 if run else 2100)]
        for side, step in ("a", PLAIN), ("b", after):
            (tmp_path / side).mkdir(exist_ok=True)
            recorded(tmp_path / side / f"{run}.json", step, 1, noise)
    failed = command("diff", tmp_path / "a", tmp_path / "b", "--fail-over", "5%", returncode=1)
    assert re.search(r"\(whole\) \+5\d% \(18\.\dms more in ffn\)", failed.err)
