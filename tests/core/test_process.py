"""What holds for a whole process: its imports, its environment and its forks."""

import sysconfig

import pytest

from support.checks import ROOT, run_python

NOTHING_RECORDS = (ROOT / "tests/support/nothing_records.py").read_text()


def test_importing_and_printing_load_nothing_heavy():
    run_python("""
        import sys
        before = set(sys.modules)
        from scopeline import perf_guard
        with perf_guard("info"):
            pass
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        assert loaded <= {"scopeline", "__future__", "atexit"}, loaded
    """)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_importing_leaves_the_gil_off():
    run_python("import sys, scopeline; assert not sys._is_gil_enabled()")


@pytest.mark.parametrize(("setting", "warns"), [("On", False), ("", False), ("never", True)])
def test_switched_on_or_else_told_why(setting, warns):
    source = "import scopeline\nwith scopeline.perf_guard('info'): pass"
    errors = run_python(source, env={"SCOPELINE": setting}).stderr
    assert ("info Time line" in errors, "SCOPELINE is ignored" in errors) == (True, warns)


@pytest.mark.parametrize("setting", ["0", "false", "OFF", " no\r"])
def test_switched_off_by_the_environment(setting):
    result = run_python(NOTHING_RECORDS, env={"SCOPELINE": setting})
    assert result.stdout == "True Nothing was recorded, because SCOPELINE=0 is set.\n"
    assert result.stderr == ""


def test_a_forked_child_is_silent_and_the_parent_says_so():
    result = run_python("""
        import os
        from scopeline import Profiler, perf_guard, scope

        with perf_guard("info") as perf, scope("forking"):
            child = os.fork()
            with scope("both"):
                pass
        if child == 0:
            assert perf.profile.rows() == []
            assert "parent process" in perf.profile.warnings[0]
            with Profiler() as own, scope("child"):
                pass
            assert list(own.profile) == ["child"]
        else:
            assert os.waitpid(child, 0)[1] == 0
            assert perf.profile["info/forking/both"].calls == 1
            assert perf.profile.dropped == {"forks": 1}
    """)
    assert result.stderr.count("info Time line:") == 1
    assert "1 fork went unrecorded" in result.stderr


def test_forks_while_other_threads_record_do_not_deadlock():
    run_python("""
        import os, threading, warnings
        from scopeline import Profiler, scope

        warnings.simplefilter("ignore")
        done = False

        def work():
            while not done:
                with Profiler(), scope("work"):
                    pass

        threads = [threading.Thread(target=work) for _ in range(2)]
        with Profiler():
            for thread in threads:
                thread.start()
            for _ in range(30):
                if (child := os.fork()) == 0:
                    with Profiler() as own, scope("child"):
                        pass
                    os._exit(list(own.profile) != ["child"])
                assert os.waitpid(child, 0)[1] == 0
            done = True
    """)


def test_running_a_command_is_not_reported_as_a_fork():
    run_python("""
        import subprocess
        from scopeline import Profiler
        with Profiler() as profiler:
            subprocess.run(["true"])
        assert not profiler.profile.dropped
    """)
