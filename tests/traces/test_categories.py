"""Row.category, and what was saved before rows had one."""

import pickle
from pathlib import Path

from scopeline import Profile, load
from support.traces import read_events, x

FIXTURES = Path(__file__).with_name("fixtures")


def test_a_row_has_a_category_only_if_all_its_calls_share_it():
    profile = read_events(
        *(x("same", 0, 1, cat="a,b"), x("same", 1, 1, cat="a,b"), x("plain", 2, 1)),
        *(x("mixed", 3, 1, cat="a"), x("mixed", 4, 1, cat="c")),
        *(x("partly", 5, 1, cat="a"), x("partly", 6, 1)),
    )
    for by in "path", "name":
        found = {row.name: row.category for row in profile.rows(by)}
        assert found == {"same": "a,b", "plain": None, "mixed": None, "partly": None}
    assert [row.category for row in profile.rows(category="c")] == ["c"]
    assert pickle.loads(pickle.dumps(profile["same"])).category == "a,b"


def test_pickles_from_before_rows_had_a_category():
    profile, row = pickle.loads((FIXTURES / "without_category.pickle").read_bytes())
    assert (row.path, row.total_ns, row.gpu.max_ns, row.category) == ("mm", 10_000, 50_000, None)
    assert (profile["mm"].gpu_ns, profile["mm"].category) == (50_000, "cpu_op")


def test_a_file_from_before_launches_were_kept():
    profile = load(FIXTURES / "without_launches.json")
    assert (profile["mm"].gpu_ns, profile["mm"].category) == (50_000, "cpu_op")
    part = Profile(profile._data.between(0, None))
    assert (part["mm"].total_ns, part["mm"].gpu_ns) == (10_000, None)
    assert "have no GPU time" in part.warnings[0]
