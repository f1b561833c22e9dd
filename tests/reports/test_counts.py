"""Named figures, in every view and format."""

import csv
import io
import json
import pickle

import pytest

from scopeline import Profile, Row
from support.figures import SECOND, TRAINING, figure, file_with, profile_with
from support.in_process import command  # noqa: F401
from support.traces import read_bytes

TABLES = """\
counts                        total  per second
step: loss                     0.75       0.375
step: tokens                  8,192       4,096
step/load/step: tokens            8          32
step/load/step/empty: tokens     -3           -

process                        total  per second
step/load: rss (peak)  5,000,000,000           -
"""
NOTE = "per second: of the scope's total time on the host.\n"


@pytest.fixture
def counted():
    return profile_with(TRAINING)


@pytest.fixture
def printed(command, tmp_path):  # noqa: F811
    def report(*arguments, scopes=TRAINING):
        (tmp_path / "p.json").write_bytes(file_with(scopes))
        return command("report", tmp_path / "p.json", *arguments).out

    return report


def test_a_row_has_its_own_counts(counted):
    counts = counted["step"].counts
    assert counts == {"tokens": 8192, "loss": 0.75}
    assert type(counts["tokens"]) is int
    assert counted["step/load"].counts == counted["step/load/step/empty/plain"].counts == {}
    assert repr(counted["step"]).endswith(", counts={'loss': 0.75, 'tokens': 8192})")
    with pytest.raises(TypeError):
        counts["tokens"] = 0


def test_rows_keep_their_counts_through_a_pickle_and_older_rows_have_none(counted):
    row = pickle.loads(pickle.dumps(counted["step"]))
    assert (row, hash(row), row.counts["tokens"]) == (counted["step"], hash(counted["step"]), 8192)
    older = Row()
    older.__setstate__({"path": "step"})
    assert older.counts == {}


def test_the_time_line_and_the_counts_view_have_the_same_tables(counted):
    assert counted.report().endswith(f"\n\n{TABLES}{NOTE}")
    assert counted.report("counts") == f"{TABLES}\n{NOTE}"


def test_by_name_a_recursive_scope_has_all_its_counts_over_its_outermost_time(counted):
    assert ["step:", "tokens", "8,200", "4,100"] in map(
        str.split, counted.report("flat").split("\n")
    )


def test_folded_rows_keep_their_totals(counted):
    lines = [line.split() for line in counted.report(top=1).splitlines()]
    assert ["step/(4", "more):", "tokens", "5", "-"] in lines
    assert "3 more counts not shown" in counted.report("counts", top=1)


def test_merging_adds_counts_and_keeps_the_highest_peak():
    both = read_bytes(file_with(TRAINING), file_with(TRAINING))
    text = both.report("counts")
    assert ["step:", "tokens", "16,384", "4,096"] in map(str.split, text.splitlines())
    assert "5,000,000,000" in text
    for view in "timeline", "counts":
        assert "thread1::step: tokens" in both.report(view, threads=True)


def test_without_counts_the_view_says_how_to_get_them(profile, counted):
    assert profile.report("counts").startswith("Nothing was counted.")
    assert counted.report("counts", match="plain") == "No scope with counts matches.\n"


def test_json_csv_and_markdown_have_totals_and_rates(printed):
    step, load, _, empty, _ = json.loads(printed("--format", "json"))["rows"]
    assert step["counts"]["tokens"] == {"total": 8192, "per_second": 4096}
    assert (load["counts"], load["process"]) == ({}, {"rss": {"peak": 5 * 10**9}})
    assert empty["counts"] == {"tokens": {"total": -3, "per_second": None}}

    step, load, *_ = csv.DictReader(io.StringIO(printed("--format", "csv")))
    assert (step["counts_tokens_total"], step["counts_tokens_per_second"]) == ("8192", "4096.0")
    assert (load["counts_tokens_total"], load["process_rss_peak"]) == ("", "5000000000")

    markdown = printed("--view", "counts", "--format", "markdown")
    assert "| `step` | - | - | `counts` | `tokens` | 8192 | False | 4096.0 |" in markdown


def test_a_frame_has_a_column_for_each_total_and_rate(counted):
    pd = pytest.importorskip("pandas")
    frame = counted.to_pandas()
    assert frame["counts_tokens_total"].tolist() == [8192, pd.NA, 8, -3, pd.NA]
    assert frame["counts_tokens_per_second"].tolist() == [4096, pd.NA, 32, pd.NA, pd.NA]
    assert (frame["counts_tokens_total"].dtype, frame["counts_loss_total"].dtype) == (
        "Int64",
        "Float64",
    )


def test_names_stay_text(printed):
    scopes = {"a": (SECOND, [figure("=1+1\x1b[2J|<b>", 1), figure("x", 1, group="@calls")])}
    for view in "timeline", "counts":
        assert "=1+1\\x1b[2J" in printed("--view", view, scopes=scopes)
        assert "\\|<b>" in printed("--view", view, "--format", "markdown", scopes=scopes)
        lines = csv.reader(io.StringIO(printed("--view", view, "--format", "csv", scopes=scopes)))
        assert not any(cell.startswith(("=", "@")) for line in lines for cell in line)


def test_a_group_cannot_replace_a_field_of_the_row(printed):
    scopes = {"a": (SECOND, [figure("x", 7, group="gpu")])}
    (row,) = json.loads(printed("--format", "json", scopes=scopes))["rows"]
    assert (row["gpu"], row["gpu_figures"]["x"]["total"]) == (None, 7)


def test_totals_stay_finite():
    file = file_with({"a": (1, [figure("flops", 1.5e308)])})
    both = read_bytes(file, file)
    assert 1.5e308 < both["a"].counts["flops"] < float("inf")
    assert ["a:", "flops", "1.79769e+308", "-"] in map(str.split, both.report().splitlines())


def test_a_time_range_leaves_figures_out_and_says_so(counted):
    part = Profile(counted._data.between(0, SECOND))
    assert part["step"].counts == {}
    assert any("time range leaves them out" in warning for warning in part.warnings)
