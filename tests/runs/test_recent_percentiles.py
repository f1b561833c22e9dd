"""What `scopeline top` says of the latest interval."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from scopeline import Profiler, load
from scopeline._model.spread import Spread
from support.command import scopeline

MS = 1_000_000


def test_they_leave_out_earlier_calls(clock, tmp_path):
    with Profiler(output=tmp_path, interval=0.2), ThreadPoolExecutor(1) as pool:
        clock.call("start-up", MS)
        for _ in range(100_000):
            clock.call("request", MS)
        load(tmp_path)  # which brings the file up to date
        outputs = [
            pool.submit(scopeline, "top", tmp_path, "--format", one) for one in ("json", "text")
        ]
        while not outputs[-1].done():
            for number in range(20):
                clock.call("request", (400 if number == 0 else 30) * MS)
            time.sleep(0.01)
    rows = {row["path"]: row for row in json.loads(outputs[0].result().stdout)["rows"]}
    recent = rows["request"]["p50_ns"], rows["request"]["p99_ns"]
    assert recent == pytest.approx((30 * MS, 400 * MS), rel=0.07)
    assert rows["request"]["interval_ns"] > 0
    assert rows["start-up"]["p50_ns"] is None
    assert "p50 and p99 over the latest" in " ".join(outputs[1].result().stdout.split())

    finished = json.loads(scopeline("top", tmp_path, "--format", "json").stdout)["rows"][0]
    assert (finished["p50_ns"], finished["interval_ns"]) == (pytest.approx(MS, rel=0.07), None)


@pytest.mark.parametrize("moved_to", [299, 301])
def test_old_calls_that_change_buckets_are_not_recent(moved_to):
    earlier = Spread(1000, 0, Counter({300: 1000}))
    later = Spread(1002, 0, Counter({moved_to: 1000, 400: 2}))
    assert later.since(earlier).buckets == {400: 2}
