import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from scopeline import Profiler, count, load, scope
from scopeline.prometheus import Collector
from support.command import COMMAND, error_of, scopeline

ODD = 'a"b\\c\n} 1\nforged_total 9'
UVICORN = ["-m", "uvicorn", "served_app:app", "--app-dir", str(Path(__file__).parent)]


def get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as answer:
        return answer.read().decode()


def samples_in(text):
    return {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def scraper(profiler, **options):
    registry = CollectorRegistry()
    registry.register(Collector(profiler, **options))
    return lambda: samples_in(generate_latest(registry).decode())


def eventually(read):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if value := read():
                return value
        time.sleep(0.05)
    pytest.fail("it never happened")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_histograms_counts_and_losses(clock):
    profiler = Profiler()
    scrape = scraper(profiler, buckets=[0.001, 0.01])
    assert not any("scope_seconds" in name for name, *_ in scrape())
    with profiler:
        for milliseconds in 0.5, 5, 5, 50:
            with scope("request"), scope(ODD):
                clock.advance(int(milliseconds * 1e6))
                count("tokens", 2)
        clock.call("\udc80")
        count("outside")
        live = scrape()
    assert live == scrape()
    for path in "request", f"request/{ODD}":
        buckets = [
            live["scopeline_scope_seconds_bucket", le, path] for le in ("0.001", "0.01", "+Inf")
        ]
        assert (buckets, live["scopeline_scope_seconds_sum", path]) == ([1, 3, 4], 0.0605)
    assert live["scopeline_count_total", f"request/{ODD}", "tokens"] == 8
    assert live["scopeline_scope_seconds_count", "\\udc80"] == 1
    assert live["scopeline_dropped_total", "unscoped_counts"] == 1


def test_the_series_are_bounded_and_stay_the_same(clock):
    def paths(samples):
        return {key[1] for key in samples if key[0] == "scopeline_scope_seconds_count"}

    with Profiler() as profiler:
        scrape, seen = scraper(profiler), []
        for round in range(2):
            with scope("request"):
                for number in range(1000):
                    clock.call(f"id {round} {number}", 10**round)
            seen.append(paths(samples := scrape()))
    assert len(seen[0]) == 200
    assert "request" in seen[0]
    assert seen[0] == seen[1]
    assert samples["scopeline_left_out", "scopes"] == 1801


def test_no_counter_falls_until_a_reset():
    with Profiler() as profiler:
        scrape = scraper(profiler)
        for size in range(0, 40_000, 100):
            with scope("request"):
                sum(range(size))
        scrapes = np.array([list(scrape().values()) for _ in range(100)])
        assert (np.diff(scrapes, axis=0) >= 0).all()
        profiler.reset()
        scope("request")(lambda: 0)()
        assert scrape()["scopeline_scope_seconds_count", "request"] == 1


def test_bad_arguments():
    with pytest.raises(TypeError, match="Profiler"):
        Collector("folder")
    for buckets in [], [2, 1], [0, 1], [float("nan")]:
        with pytest.raises(ValueError, match="ascending"):
            Collector(Profiler(), buckets=buckets)


def test_any_worker_answers_for_all(tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = sys.executable, *UVICORN, "--port", port, "--workers", 2, "--log-level", "error"
    with (
        running(*command, env=os.environ | {"PROFILES": str(tmp_path)}),
        ThreadPoolExecutor(8) as pool,
    ):
        eventually(lambda: len(list(tmp_path.glob("*.json"))) >= 2 and get(f"{url}/metrics/"))
        answers = []
        eventually(lambda: answers.extend(pool.map(get, [url] * 40)) or len(set(answers)) == 2)

        def totals(_):
            samples = samples_in(get(f"{url}/metrics/"))
            assert not any("dropped" in key[0] for key in samples)
            calls = samples.get(("scopeline_scope_seconds_count", "request"))
            return calls, samples.get(("scopeline_count_total", "request", "tokens"))

        eventually(lambda: set(pool.map(totals, range(16))) == {(len(answers), 3 * len(answers))})


@pytest.mark.parametrize("workers", [1, 2])
def test_an_ordinary_sigterm_leaves_a_complete_profile(tmp_path, workers):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = *COMMAND, "run", "-o", tmp_path, *UVICORN, "--port", port, "--workers", workers
    with running(*command, stderr=subprocess.PIPE) as server, ThreadPoolExecutor(2) as pool:
        eventually(lambda: get(url))
        last = pool.submit(get, f"{url}/?ms=1000")
        time.sleep(0.3)
        server.terminate()
        printed = server.stderr.read()
    profile = load(tmp_path)
    assert last.result()
    assert server.returncode in (0, -signal.SIGTERM)
    assert (profile["request"].calls, profile["request"].open, profile.warnings) == (2, 0, ())
    assert profile.slowest("request")[0].tags == {"ms": 1000}
    assert "Warning" not in printed
    assert not any("Multiprocess" in one.where for one in profile.findings())


@pytest.mark.skipif(not shutil.which("prometheus"), reason="needs prometheus")
def test_a_real_server_scrapes_top_and_answers_a_quantile(clock, tmp_path):
    folder, port = tmp_path / "profiles", free_port()
    with contextlib.ExitStack() as stack:
        top = stack.enter_context(
            running(*COMMAND, "top", folder, "--serve", 0, stdout=subprocess.PIPE)
        )
        address = re.search(r"http://(127\.0\.0\.1:\d+)/metrics", top.stdout.readline())[1]
        job = {"job_name": "job", "static_configs": [{"targets": [address]}]}
        settings = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [job]}
        (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
        flags = "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"
        stack.enter_context(
            running("prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}", cwd=tmp_path)
        )
        durations = np.random.default_rng(0).uniform(20e6, 70e6, 2000)
        with Profiler(output=folder):
            for duration in durations:
                clock.call(ODD, int(duration))

        query = urlencode({"query": "histogram_quantile(0.9, scopeline_scope_seconds_bucket)"})
        url = f"http://127.0.0.1:{port}/api/v1/query?{query}"
        (answer,) = eventually(lambda: json.loads(get(url))["data"]["result"])
    assert answer["metric"]["path"] == ODD
    assert float(answer["value"][1]) == pytest.approx(np.quantile(durations, 0.9) / 1e9, rel=0.05)


def test_what_serving_refuses(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in error_of("top", tmp_path, "--serve", taken.getsockname()[1])
    assert "--serve" in scopeline("top", tmp_path, "--host", "::1", returncode=2).stderr
    assert "--once" in scopeline("top", tmp_path, "--serve", 0, "--once", returncode=2).stderr
