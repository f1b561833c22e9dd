"""Each way of building against scopeline, with WITH_PROFILER on and off."""

import shutil

import pytest

from support.checks import ROOT, run_python
from support.native import (
    FEW_UNITS,
    PROGRAMS,
    cmake_build,
    config,
    exported_symbols,
    library,
    pip_install,
    printed_calls,
    run,
    traces_of_scopeline,
)

EXAMPLE = ROOT / "examples/cpp_layer"
NO_PYTHON = ["-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_nanobind=ON"]


def check_example(folder, *options):
    program = cmake_build(EXAMPLE, folder, "-DCMAKE_BUILD_TYPE=Release", *options) / "cpp_layer"
    assert printed_calls(run(program).stderr)["info/encoder/attention/gemm0"] == 20
    assert traces_of_scopeline(program)
    run("cmake", "--install", program.parent, "--prefix", folder / "installed")
    assert run(folder / "installed/bin/cpp_layer").stderr.startswith("info Time line:")


def test_find_package_in_the_wheel(tmp_path):
    check_example(tmp_path, f"-Dscopeline_DIR={config('--cmake-dir')[0]}")


def test_find_package_with_the_flag_off(tmp_path):
    options = f"-Dscopeline_DIR={config('--cmake-dir')[0]}", "-DWITH_PROFILER=OFF"
    program = cmake_build(EXAMPLE, tmp_path, "-DCMAKE_BUILD_TYPE=Release", *options) / "cpp_layer"
    assert run(program).stderr == ""
    assert traces_of_scopeline(program) == []


def write_c_project(folder):
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(engine LANGUAGES C)
        add_subdirectory("{ROOT}" scopeline)
        add_executable(engine "{PROGRAMS}/c_api.c")
        target_link_libraries(engine PRIVATE scopeline::scopeline)
        install(TARGETS engine)
    """)
    return folder


@pytest.mark.slow_build
def test_add_subdirectory_and_install_need_no_python(tmp_path):
    options = "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0", *FEW_UNITS, *NO_PYTHON
    built = cmake_build(write_c_project(tmp_path), tmp_path / "build", *options)
    assert run(built / "engine").stderr.startswith("info Time line:")

    run("cmake", "--install", built, "--prefix", tmp_path / "prefix")
    shutil.rmtree(built)
    assert run(tmp_path / "prefix/bin/engine").stderr.startswith("info Time line:")
    check_example(tmp_path / "example", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")


def test_add_subdirectory_with_the_flag_off_builds_nothing_of_ours(tmp_path):
    built = cmake_build(write_c_project(tmp_path), tmp_path / "build", "-DWITH_PROFILER=OFF")
    assert run(built / "engine").stderr == ""
    assert traces_of_scopeline(built / "engine") == []
    assert not list(built.rglob("libscopeline*"))


@pytest.mark.slow_build
class TestOurPackageCompiledOut:
    @pytest.fixture(scope="class")
    @classmethod
    def package(cls, tmp_path_factory):
        settings = "cmake.define.WITH_PROFILER=OFF", "cmake.define.SCOPELINE_WERROR=ON"
        settings += ("cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0",)  # builds in half the time
        settings += tuple(option.replace("-D", "cmake.define.") for option in FEW_UNITS)
        return pip_install(ROOT, tmp_path_factory.mktemp("off"), *(f"-C{s}" for s in settings))

    def test_the_same_user_code_runs_and_prints_nothing(self, package):
        source = (ROOT / "tests/support/nothing_records.py").read_text()
        result = run_python(source, env={"PYTHONPATH": str(package)})
        assert result.stdout.startswith("False Nothing was recorded")
        assert "WITH_PROFILER=OFF" in result.stdout
        assert result.stderr == ""

    def test_the_library_has_the_same_name_and_symbols(self, package):
        stub = package / "scopeline/lib" / library().name
        used = [name for name in exported_symbols(library()) if "_test_" not in name]
        assert exported_symbols(stub) == used

    def test_extensions_built_with_scopes_still_load(self, package, extensions):
        source = """
            import scopeline
            from engine import nanobind_kernels
            assert not scopeline.WITH_PROFILER
            assert nanobind_kernels.call_inside_guard(lambda: 7) == 7
            nanobind_kernels.unlocked()
        """
        assert run_python(source, env={"PYTHONPATH": f"{package}:{extensions}"}).stderr == ""

    def test_a_mismatched_library_is_refused_with_the_remedy(self, package):
        stub = package / "scopeline/lib" / library().name
        source = f"import ctypes; ctypes.CDLL('{stub}'); import scopeline"
        assert "Import scopeline first" in run_python(source, returncode=1).stderr
