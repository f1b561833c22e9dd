"""Findings as users meet them. The planted causes are large, so that a busy machine hides none."""

import os
import pickle
import signal
import subprocess
import time

import pytest
import torch

import scopeline
from support.browser import Visitor, chromium
from support.checks import ROOT
from support.command import COMMAND, report
from support.command import scopeline as command
from support.jobs import load_once

JOB = """
import sys, time, torch

def decode(index):
    time.sleep(0.02)
    return torch.ones(8)

class Items(torch.utils.data.Dataset):
    def __len__(self):
        return int(sys.argv[1])

    def __getitem__(self, index):
        return decode(index)

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for batch in torch.utils.data.DataLoader(Items(), 4, num_workers=1):
    model(batch).sum().backward()
    optimizer.step()
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "train.py").write_text(JOB)
    return folder / "out", command("run", "-o", folder / "out", folder / "train.py", 80).stderr


def test_the_first_screen(finished):
    screen = finished[1]
    words = " ".join(screen.split())
    assert screen.startswith("20 steps of ")
    assert screen.splitlines()[1].startswith("data ") or screen.splitlines()[2].startswith("data ")
    assert "1. Input: " in words
    assert "decode (train.py:5)" in words
    assert "Try more than 1 worker" in words
    assert "Time line" in screen
    assert len(screen.splitlines()) <= 30


def test_json_top_and_python_agree(finished):
    folder = finished[0]
    first = scopeline.load(folder).findings()[0]
    row = report(folder, "--view", "findings")["rows"][0]
    assert list(row) == ["kind", "where", "rank", "step", "cost_ns", "percent", "text", "remedy"]
    assert scopeline.Finding(**row) == first == pickle.loads(pickle.dumps(first))
    assert first.cost_ns > 19 * 40e6
    assert first.text in " ".join(command("top", folder).stdout.split())


def test_the_page_opens_with_them_and_leads_to_the_evidence(finished, tmp_path):
    scopeline.load(finished[0]).save(tmp_path / "report.html")
    with chromium() as browser:
        visitor = Visitor(browser)
        page = visitor.open(tmp_path / "report.html")
        assert page.locator("main > section").first.get_attribute("id") == "findings"
        page.get_by_text("Show the evidence").first.click()
        assert "decode" in page.locator("#functions .evidence").first.inner_text()
        assert visitor.faults == []


def test_a_job_that_is_killed(tmp_path):
    (tmp_path / "train.py").write_text(JOB)
    arguments = "run", "-o", tmp_path / "out", "--interval", "0.1", tmp_path / "train.py", "9999"
    with subprocess.Popen([*COMMAND, *arguments], start_new_session=True) as job:
        try:
            load_once(tmp_path / "out", lambda profile: profile["(optimizer)"].calls > 12)
        finally:
            os.killpg(job.pid, signal.SIGKILL)
    first = scopeline.load(tmp_path / "out").findings()[0]
    assert (first.kind, first.where.split(" > ")[-1]) == ("input", "decode (train.py:5)")


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 13

    def __getitem__(self, index):
        time.sleep(0.05)
        return torch.ones(4)


@pytest.mark.filterwarnings("ignore:::torch")
def test_a_trace_of_torch_profiler(tmp_path):
    model, schedule = torch.nn.Linear(4, 1), torch.profiler.schedule(wait=1, warmup=1, active=10)
    optimizer, trace = torch.optim.SGD(model.parameters(), 0.1), str(tmp_path / "trace.json")
    with torch.profiler.profile(
        schedule=schedule, on_trace_ready=lambda done: done.export_chrome_trace(trace)
    ) as profiler:
        for batch in torch.utils.data.DataLoader(Slow()):
            model(batch).sum().backward()
            optimizer.step()
            profiler.step()
    profile = scopeline.load(trace)
    first = profile.findings()[0]
    assert first.kind == "input"
    assert first.cost_ns >= 10 * 50e6
    assert "num_workers" in first.remedy
    assert profile.report("findings").startswith("10 steps of ")


def test_a_script_with_no_torch_and_no_scopes():
    screen = command("run", ROOT / "examples/slow_script/count_words.py").stderr
    assert screen.startswith("1. Function: without_stop_words (count_words.py:13)")


def test_a_profile_with_no_evidence_says_what_it_would_need():
    with scopeline.Profiler() as profiler, scopeline.scope("a"):
        pass
    assert profiler.profile.findings() == []
    assert "Profiler(auto=True)" in profiler.profile.report("findings")


def test_time_after_the_last_step_is_not_called_healthy():
    with scopeline.Profiler(auto=True) as profiler:
        for _ in range(10):
            profiler.step()
        time.sleep(0.5)
    assert "More time came after the steps" in profiler.profile.report("findings")
