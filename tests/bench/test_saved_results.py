import csv
import gzip
import json
from pathlib import Path

import pytest

from scopeline._report.render.as_csv import as_csv
from scopeline.bench import load, sweep
from scopeline.bench._results import sweep_markdown, wide_sweep_table

VERSION_1 = Path(__file__).parent / "fixtures/version_1.jsonl"
TEXT = VERSION_1.read_text()
ROWS = [json.loads(line) for line in TEXT.splitlines()]


def test_version_1_is_read():
    result = load(VERSION_1)
    assert (result.name, result.machine["cores"], len(result)) == ("bert-base (resized)", 2, 2)
    cell = result[1]
    assert cell.parameters == {"layer": "ffn", "backend": "numpy", "batch": 4, "seq_len": 10}
    assert (cell.threads, cell.tokens, cell.flops) == (1, 40, 2_621_440)
    assert (cell.median_ns, cell.gflops) == (ROWS[1]["median_ns"], ROWS[1]["gflops"])
    assert cell.scopes[1].parts == ("ffn", "gemm0")


def test_what_the_first_release_wrote_is_read():
    result = load(VERSION_1.with_name("by_0.1.0.jsonl"))
    assert [(cell.parameters["batch"], cell.flops) for cell in result] == [
        (1, 655_360),
        (4, 2_621_440),
    ]
    assert "gemm0" in str(result)


def test_what_is_written_keeps_every_key_of_version_1(tmp_path):
    load(VERSION_1).save(tmp_path / "again.jsonl")
    written = map(json.loads, (tmp_path / "again.jsonl").read_text().splitlines())
    assert [{key: row[key] for key in ROWS[0]} for row in written] == ROWS


def test_a_round_trip_loses_nothing(machine, tmp_path):
    grid = {"value": [None, 1.5, float("inf"), True, "a\n\u2028\udc80", len, (1, 2)]}
    result = sweep(lambda value: lambda: machine.work("é/\n", 10**8), grid)
    result.save(tmp_path / "a.jsonl")
    assert load(tmp_path / "a.jsonl") == result
    assert "\x1b" not in str(result)


def test_a_parameter_is_saved_without_its_address(machine):
    result = sweep(lambda value: lambda: machine.work("a", 10**8), {"value": [object()]})
    assert result[0].parameters == {"value": "<object object>"}


def test_an_empty_sweep_does_not_replace_saved_results(tmp_path):
    (tmp_path / "a.jsonl").write_text(TEXT)
    with pytest.raises(ValueError, match="no cell finished"):
        sweep(pytest.fail, {"n": [1]}, memory=lambda n: 10**17).save(tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text() == TEXT


def test_names_stay_text_in_csv_headings_and_the_markdown_breakdown(machine):
    name = "<i>|\n\x1b[2J"
    result = sweep(lambda **point: lambda: machine.work(name, 10**8), {name: [1]})
    (row,) = csv.DictReader(as_csv(wide_sweep_table(result)))
    shown = r"<i>|\n\x1b[2J"
    assert (row[f"parameters_{shown}"], row[f"percent_in_{shown}"]) == ("1", "100.0")
    assert r"| `<i>\|\n\x1b[2J` | 100.0 |" in "".join(sweep_markdown(result))


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n\r\n").encode("utf-16"),
        gzip.compress(TEXT.encode()),
        "".join(json.dumps(row, indent=2, sort_keys=True) for row in ROWS).encode(),
        json.dumps([row | {"added_later": 1, "thread_num": 1.0} for row in ROWS]).encode(),
    ],
    ids=["bom", "powershell", "gzip", "jq", "array"],
)
def test_files_as_people_save_them(command, tmp_path, saved):
    (tmp_path / "file").write_bytes(saved)
    assert load(tmp_path / "file") == load(VERSION_1)
    assert "+0.0%" in command("diff", tmp_path / "file", VERSION_1).out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no benchmark results"),
        (TEXT[:-30], "line 2 is cut short"),
        ('{"traceEvents": []}', "other than benchmark results"),
        ("[" * 100_000, "recursion"),
        ("scopeline_bench,model_name\n1,a\n", "--format jsonl"),
        (
            json.dumps(ROWS[0] | {"scopeline_bench": 2}),
            "version 2, and this scopeline reads up to 1",
        ),
        (json.dumps(ROWS[0] | {"median_ns": "fast"}), "'median_ns' is missing or not valid"),
        (json.dumps(ROWS[0] | {"median_ns": float("nan")}), "'median_ns'"),
        (json.dumps(ROWS[0] | {"median_ns": 0}), "not above zero"),
        (json.dumps(ROWS[0] | {"scopes": [{"parts": 3}]}), "'parts'"),
        (TEXT + json.dumps(ROWS[0] | {"started": "later"}), "2 runs"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.jsonl").write_text(text)
    with pytest.raises(ValueError, match=f"bad.jsonl: .*{cause}"):
        load(tmp_path / "bad.jsonl")


@pytest.mark.parametrize(
    ("suffix", "start"),
    [
        ("html", "<!doctype html>"),
        ("csv", "scopeline_bench,"),
        ("md", "bert-base"),
        ("json", '{"view"'),
        ("jsonl", '{"scopeline_bench"'),
        ("txt", "bert-base"),
    ],
)
def test_the_suffix_decides_for_save_and_for_report(command, tmp_path, suffix, start):
    saved, drawn = tmp_path / f"saved.{suffix}", tmp_path / f"drawn.{suffix}"
    load(VERSION_1).save(saved)
    command("report", VERSION_1, "-o", drawn)
    assert saved.read_text().replace("\\", "").startswith(start)
    assert saved.read_text() == drawn.read_text()


def test_report_puts_several_runs_side_by_side(command, tmp_path):
    (tmp_path / "a.jsonl").write_text(TEXT)
    (tmp_path / "b.jsonl").write_text(json.dumps(ROWS[0] | {"model_name": "other"}))
    text = command("report", tmp_path).out
    assert ("run=#1" in text, "run=#2" in text, "other" in text) == (True, True, True)


def test_report_refuses_what_does_not_fit_results(command, tmp_path):
    (file := tmp_path / "a.jsonl").write_text(TEXT)
    assert "only --format and -o" in command("report", file, "--view", "flat", returncode=1).err
    assert "is an input" in command("report", tmp_path, "-o", file, returncode=1).err
    assert file.read_text() == TEXT
    (trace := tmp_path / "b.json").write_text("{}")
    assert "give one" in command("report", trace, file, returncode=1).err
