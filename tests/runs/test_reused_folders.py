"""Which of a folder's files are one run."""

import glob
import gzip
import json
import time

import pytest

import scopeline
from scopeline import Profiler, scope
from support.checks import calls, run_python


def record(folder, name):
    """As a run of its own."""
    source = f"""
        from scopeline import Profiler, scope
        with Profiler(output={str(folder)!r}), scope({name!r}):
            pass
    """
    before = set(folder.iterdir())
    run_python(source)
    (file,) = set(folder.iterdir()) - before
    return scopeline.load(file)


def as_doubles(text):
    """As a tool that has one kind of number would hold it."""
    return json.loads(text, parse_int=float)


def test_a_reused_folder_keeps_both_runs_and_says_so(tmp_path):
    record(tmp_path, "first")
    (earlier,) = tmp_path.iterdir()
    record(tmp_path, "second").save(tmp_path / "copy.json")
    profile = scopeline.load(tmp_path)
    assert calls(profile) == {"second": 1}
    copy, runs = profile.warnings
    assert "copy.json: it repeats" in copy
    assert "more than one run" in runs
    assert earlier.name in runs
    assert calls(scopeline.load(earlier)) == {"first": 1}


@pytest.mark.parametrize(
    ("suffix", "rewrite"),
    [
        (".gz", lambda text: gzip.compress(text.encode())),
        ("", lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True).encode()),
        ("", lambda text: text.encode("utf-8-sig")),
        ("", lambda text: text.encode("utf-16")),
        ("", lambda text: json.dumps(as_doubles(text)).encode()),
    ],
)
def test_runs_stay_apart_when_their_files_are_saved_again(tmp_path, suffix, rewrite):
    record(tmp_path, "first")
    record(tmp_path, "second")
    for file in list(tmp_path.iterdir()):
        text = file.read_text()
        file.unlink()
        file.with_name(file.name + suffix).write_bytes(rewrite(text))
    profile = scopeline.load(tmp_path)
    assert calls(profile) == {"second": 1}
    (warning,) = profile.warnings
    pattern = warning.partition("such as ")[2].removesuffix(" for the run before.")
    assert calls(scopeline.load(glob.glob(pattern))) == {"first": 1}


@pytest.mark.parametrize("edited", ["first", "second"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("}", ",}", 1),
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True)[:-1] + ",}",
        lambda text: json.dumps(json.loads(text), indent=2)[:-10],
    ],
    ids=["comma in the process", "comma at the end", "cut short"],
)
def test_runs_stay_apart_when_a_file_is_no_longer_json(tmp_path, edited, edit):
    files = {name: record(tmp_path, name)._data.processes()[0] for name in ("first", "second")}
    (file,) = tmp_path.glob(f"*{files[edited].family}*")
    file.write_text(edit(file.read_text()))
    profile = scopeline.load(tmp_path)
    assert calls(profile) == {"second": 1}
    assert "more than one run" in profile.warnings[-1]


def test_a_file_that_does_not_say_its_run_is_left_out_and_named(tmp_path):
    record(tmp_path, "first")
    (file,) = tmp_path.iterdir()
    file.write_text(json.dumps(json.loads(file.read_text())["traceEvents"]))
    record(tmp_path, "second")
    profile = scopeline.load(tmp_path)
    assert calls(profile) == {"second": 1}
    (warning,) = profile.warnings
    assert f"{file.name}: it is too damaged" in warning
    assert calls(scopeline.load(file)) == {"first": 1}


def test_profiles_that_were_saved_into_the_folder_never_mix_silently(tmp_path):
    with Profiler() as other, scope("other"):
        pass
    other.profile.save(tmp_path / "other.json")
    with Profiler(output=tmp_path), Profiler() as window, scope("work"):
        time.sleep(0.02)
    window.profile.save(tmp_path / "window.json")
    profile = scopeline.load(tmp_path)
    assert calls(profile) == {"other": 1, "work": 1}
    merged, skipped = profile.warnings
    assert "other.json is another recording" in merged
    assert "window.json: it repeats" in skipped


def test_two_profilers_on_one_folder_count_once(tmp_path):
    with Profiler(output=tmp_path), Profiler(output=tmp_path), scope("work"):
        pass
    assert calls(scopeline.load(tmp_path)) == {"work": 1}
