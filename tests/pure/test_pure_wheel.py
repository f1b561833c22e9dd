"""The pure-Python wheel, built and installed as on a system that has no compiler."""

import importlib.metadata
import inspect
import os
import subprocess
import sys
import textwrap

import pytest

from scopeline import _native, count, perf_guard, scope
from scopeline._pure import results
from support.checks import ROOT, run_python
from support.native import pip_install, run

WHY = "because this is scopeline's pure-Python build"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pure")
    build = sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"
    run(*build, "-w", folder, ROOT, env={"SCOPELINE_PURE": "1", "CC": "false", "CXX": "false"})
    (wheel,) = folder.glob("*.whl")
    assert wheel.name.endswith("-py3-none-any.whl")
    return pip_install(wheel, folder / "installed", "--no-compile")


@pytest.fixture(autouse=True)
def it_comes_first(installed, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", f"{installed}:{ROOT / 'tests/pure'}:{ROOT / 'tests'}")
    monkeypatch.chdir(tmp_path)


def without_posix(source, first="", **options):
    """Other packages choose their ways by sys.platform, so they have to come `first`."""
    imports = f"import asyncio, logging, tempfile, threading\n{first}\nimport without_posix\n"
    return run_python(imports + textwrap.dedent(source), **options)


def promised(*modules):
    lines = (ROOT / "tests/public_interface.txt").read_text().splitlines()
    return [line for line in lines if line.startswith(tuple(f"{one}." for one in modules))]


def test_it_has_every_public_name():
    heavy = "scopeline.lightning", "scopeline.transformers"
    found = without_posix(
        f"""
        import sys, types
        for name in {heavy}:
            sys.modules[name] = types.SimpleNamespace(__all__=[])
        import scopeline
        from test_public_interface import names_in, public_modules

        for module in public_modules(scopeline):
            for name in names_in(module):
                print(name)
        model = torch.nn.Linear(2, 2)
        with scopeline.torch.observe(model, ops=True), scopeline.Profiler() as profiler:
            model(torch.ones(2)).sum().backward()
            families = scopeline.prometheus.Collector(profiler).collect()
            assert not any(sample.value for family in families for sample in family.samples)
        assert scopeline.torch.gather(profiler.profile).rows() == []
        assert len(profiler.profile.events()) == 0
        """,
        first="import numpy.random, prometheus_client, threadpoolctl, torch",
    )
    assert found.stdout.splitlines() == [
        line for line in promised("scopeline") if line not in promised(*heavy)
    ]
    assert found.stderr == ""


@pytest.mark.slow_build
def test_compiled_models_and_trainers_run():
    found = without_posix(
        """
        import scopeline.lightning, scopeline.transformers
        from test_public_interface import names_in

        print(*names_in(scopeline.lightning), *names_in(scopeline.transformers))
        kept = scopeline.scope("kept")

        def function(x):
            with scopeline.perf_guard("a"), kept, scopeline.scope("b", parent=scopeline.here()):
                scopeline.count("rows", len(x))
                return x + 1

        for made in torch.compile(function, fullgraph=True, backend="eager"), function:
            assert made(torch.ones(1)) == 2
        callback, logs = scopeline.transformers.Callback(), {"loss": 1}
        callback.on_train_begin(None, None, None)
        callback.on_log(None, transformers.TrainerState(), None, logs=logs)
        callback.on_train_end(None, None, None)
        assert logs == {"loss": 1} and callback.profile.to_pandas().empty
        """,
        first="import lightning, pandas, torch._inductor.compile_fx, transformers.trainer_callback",
    )
    assert found.stdout.split() == promised("scopeline.lightning", "scopeline.transformers")
    assert found.stderr.count("scopeline:") == found.stderr.count(WHY) == 1


def test_its_constants_are_the_compiled_ones():
    for name in filter(str.isupper, results.__all__):
        assert getattr(results, name) == getattr(_native, name)
    version = run_python("import scopeline; print(scopeline.__version__)").stdout
    assert version.strip() == importlib.metadata.version("scopeline")


def test_a_library_runs_silently():
    result = without_posix("import library")
    assert result.stdout == result.stderr == ""


@pytest.mark.parametrize(
    "source",
    [
        "import library; library.report_in_every_way()",
        "import scopeline; scopeline.perf_guard(print)",
        "import scopeline; scopeline.Profiler(output='run').start()",
        "import scopeline; scopeline.Profiler().start().stop().save('a.html')",
        "from scopeline import compat; compat.enable_perf('a'); compat.disable_perf()",
    ],
)
def test_what_would_have_reported_says_why_once(source):
    (line,) = without_posix(source).stderr.splitlines()
    assert line.startswith(f"scopeline: nothing was recorded, {WHY}")


def test_switching_it_off_silences_that():
    source = "import library; library.report_in_every_way()"
    assert without_posix(source, env={"SCOPELINE": "0"}).stderr == ""


def outcomes(scope, perf_guard, count):
    for call in (
        *(lambda: scope(""), lambda: scope(3), lambda: scope(int), lambda: scope("a")(3)),
        *(lambda: scope("a", parent="b"), lambda: perf_guard("a", device="tpu")),
        *(lambda: scope("a", device="cpu", stream=1), lambda: perf_guard("a", parent=None)),
        *(lambda: count(""), lambda: count(3), lambda: count("a", -1), lambda: count("a", "1")),
        *(lambda: count("a", float("nan")), lambda: count("a", True), lambda: scope(name="a")),
    ):
        try:
            yield repr(call())
        except Exception as error:
            yield type(error).__name__


def test_arguments_are_refused_as_on_linux():
    source = "import scopeline as s; print(*outcomes(s.scope, s.perf_guard, s.count))"
    found = without_posix(inspect.getsource(outcomes) + source).stdout
    assert found.split() == list(outcomes(scope, perf_guard, count))


def test_what_must_give_figures_raises():
    found = without_posix(
        """
        from scopeline import bench, load

        for call in (
            lambda: load("a.json"),
            lambda: bench.measure(int),
            lambda: bench.compare(int, int),
            lambda: bench.sweep(lambda size: int, {"size": [1]}),
        ):
            try:
                call()
            except NotImplementedError as error:
                print(error)
        """,
        first="import numpy.random, threadpoolctl",
    )
    assert found.stdout.count(WHY) == 4


def command(*words, returncode=0):
    source = f"import sys; sys.argv[1:] = {words}; from scopeline._cli import main; main()"
    return without_posix(source, returncode=returncode)


def test_only_strip_is_a_command(tmp_path):
    (tmp_path / "a.py").write_text("import scopeline\nscopeline.count('a')\nprint(1)\n")
    command("strip", "a.py", "-o", "b.py", "--check")
    assert "scopeline" not in (tmp_path / "b.py").read_text()
    assert "strip" in command("--help").stdout
    (line,) = command("run", "a.py", returncode=1).stderr.splitlines()
    assert line.startswith(f"scopeline: error: run cannot run, {WHY}")


@pytest.mark.parametrize(("options", "code"), [([], 0), (["--scopeline-save=baseline"], 4)])
def test_benchmarks_run_untimed_and_no_gate_passes(tmp_path, options, code):
    (tmp_path / "test_a.py").write_text(
        "def test(scopeline_bench): assert scopeline_bench(abs, -1)"
    )
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "pytest_scopeline", *options],
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert (result.returncode, (result.stdout + result.stderr).count(WHY)) == (code, 1)
