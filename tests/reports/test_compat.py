import pytest

from scopeline import compat, perf_guard
from support.checks import calls, run_python


def test_paddle_profiler_prints_to_stdout(clock, capsys):
    with compat.profiler("CPU", "total"):
        clock.call("warm-up", 9)
        compat.reset_profiler()
        clock.call("mul", 1000)
        with compat.profiler("CPU"):
            clock.call("softmax", 2000)
        clock.call("mul", 500)
    printed = capsys.readouterr()
    assert printed.err == ""
    assert printed.out.count("Profiling Report") == 1
    assert [line.split()[:3] for line in printed.out.splitlines()[7:]] == [
        ["thread0::softmax", "1", "0.002"],
        ["thread0::mul", "2", "0.0015"],
    ]


def test_paddle_start_and_stop_tolerate_repeats(clock, capsys):
    compat.stop_profiler()
    compat.reset_profiler()
    compat.start_profiler("CPU")
    clock.call("mul")
    compat.start_profiler("CPU")
    with pytest.raises(ValueError, match="'calls', 'total', 'max', 'min', 'ave'"):
        compat.stop_profiler("size")
    compat.stop_profiler("default")
    compat.stop_profiler()
    assert capsys.readouterr().out.count("thread0::mul") == 1


@pytest.mark.parametrize(
    ("arguments", "message"), [(("cpu",), "'CPU', 'GPU', 'All'"), (("CPU", "size"), "'total'")]
)
def test_paddle_checks_arguments_before_the_block(arguments, message):
    with pytest.raises(ValueError, match=message), compat.profiler(*arguments):
        pytest.fail("the block ran")


def test_turbo_guard_prints_to_stderr_after_an_exception_too(clock, capsys):
    def fail():
        with compat.pref_guard("info"):
            clock.call("gemm", 2_000_000)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert capsys.readouterr() == ("", "info Time line:\ngemm , 2, 100 %\n")


def test_turbo_enable_and_disable_inside_another_recording(clock, capsys):
    compat.disable_perf()
    with perf_guard("outer") as perf:
        clock.call("before", 1)
        compat.enable_perf("decoder")
        clock.call("gemm", 1_000_000)
        compat.disable_perf()
        assert capsys.readouterr().err.startswith("decoder Time line:\n")
    assert calls(perf.profile) == {"outer": 1, "outer/gemm": 1, "outer/before": 1}


@pytest.mark.parametrize("name", ["", None, len])
def test_turbo_checks_the_name(name):
    with pytest.raises((TypeError, ValueError), match="non-empty str"):
        compat.enable_perf(name)


def test_guards_that_a_child_inherits_are_silent():
    result = run_python("""
        import os
        from scopeline import compat
        with compat.profiler("CPU"), compat.pref_guard("info"):
            if os.fork():
                os.wait()
    """)
    assert (result.stdout.count("Report"), result.stderr.count("Time line")) == (1, 1)
