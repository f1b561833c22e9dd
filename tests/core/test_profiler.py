import pytest

from scopeline import Profiler, load, perf_guard, scope
from support.checks import calls, figures


def test_records_only_between_start_and_stop_and_prints_nothing(clock, capsys):
    profiler = Profiler()
    clock.call("before", 1)
    profiler.start()
    clock.call("during", 2)
    clock.advance(6)
    profile = profiler.stop()
    clock.call("after", 4)

    assert figures(profile, "total_ns", "percent") == {"during": (2, 25.0)}
    assert profiler.stop() is profiler.snapshot() is profiler.profile is profile
    assert capsys.readouterr() == ("", "")


def test_can_be_started_again(clock):
    profiler = Profiler()
    for name in "first", "second":
        with profiler:
            clock.call(name)
        assert calls(profiler.profile) == {name: 1}


def test_misuse_names_the_remedy():
    profiler = Profiler()
    for early in profiler.stop, profiler.snapshot:
        with pytest.raises(RuntimeError, match=r"start\(\)"):
            early()
    with profiler, pytest.raises(RuntimeError, match="already recording"):
        profiler.start()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"device": "tpu"}, ValueError, "'cpu', 'cuda'"),
        ({"events": -1}, ValueError, "from 0 to"),
        ({"events": 10**12}, ValueError, "from 0 to"),
        ({"events": 1.5}, TypeError, "integer"),
        ({"events": True}, TypeError, "integer"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        Profiler(**options)


def test_a_scope_entered_before_the_start_is_not_confused_with_a_later_one(clock):
    profiler = Profiler()
    with scope("a"):
        profiler.start()
        clock.call("a", 5)
        clock.advance(100)
    assert figures(profiler.stop()) == {"a": (1, 5)}
    assert not profiler.profile.warnings


def test_a_window_may_outlast_the_guard_around_it(clock):
    with perf_guard("info") as perf:
        clock.call("a", 10)
        window = Profiler().start()
        clock.call("a", 20)
    clock.call("b", 40)
    assert figures(window.stop()) == {"b": (1, 40), "info": (1, 20), "info/a": (1, 20)}
    assert figures(perf.profile) == {"info": (1, 30), "info/a": (2, 30)}


def test_deviation_stays_exact_beside_a_huge_mean(clock):
    with Profiler() as profiler:
        for number in range(1000):
            clock.call("a", 10**12 + 2 * (number % 2))
    assert profiler.profile["a"].std_ns == 1


class TestEvents:
    def test_fields(self, clock):
        with Profiler() as profiler:
            clock.advance(5)
            with scope("a"):
                clock.call("b", 10)
        assert profiler.profile.events().tolist() == [
            ("a", 5, 10, 0, 0, None, False),
            ("a/b", 5, 10, 0, 0, None, False),
        ]

    def test_open_calls_are_there_and_survive_saving(self, clock, tmp_path):
        with Profiler() as profiler, scope("stuck"):
            clock.call("done", 1)
            clock.advance(9)
            profiler.snapshot().save(tmp_path / "snapshot.json")
        events = load(tmp_path / "snapshot.json").events()[["path", "duration_ns", "open"]]
        assert events.tolist() == [("stuck", 10, True), ("stuck/done", 1, False)]

    @pytest.mark.parametrize("size", [1, 7, 99, 100, 101])
    def test_the_latest_are_kept_and_the_rest_counted(self, clock, size):
        with Profiler(events=size) as profiler:
            for number in range(1, 101):
                clock.call("a", number)
        profile = profiler.profile
        assert list(profile.events()["duration_ns"]) == list(range(1, 101))[-size:]
        assert len(profile.events()) + profile.dropped["events"] == profile["a"].calls == 100
        assert ("left the event buffer" in profile.report()) == (size < 100)

    def test_none_are_promised_with_a_size_of_zero(self, clock):
        with Profiler(events=0) as profiler:
            clock.call("a", 1)
        assert len(profiler.profile.events()) == 0
        assert not profiler.profile.dropped
        assert calls(profiler.profile) == {"a": 1}

    def test_a_windows_size_applies_while_it_is_open(self, clock):
        with Profiler(events=3) as outer:
            clock.call("before", 1)
            with Profiler(events=50) as window:
                for _ in range(20):
                    clock.call("inside", 1)
            clock.call("after", 1)
        assert list(window.profile.events()["path"]) == ["inside"] * 20
        assert list(outer.profile.events()["path"]) == ["inside", "inside", "after"]
        assert outer.profile.dropped == {"events": 19}


def test_a_profiler_that_is_dropped_stops(capsys):
    Profiler().start()
    with perf_guard("info"):
        pass
    assert "info Time line:" in capsys.readouterr().err
