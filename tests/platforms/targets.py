"""The project's own tests, with another Python, another compiler or another processor."""

from environments import PROJECT, ROOT, UNOPTIMISED, Environment, run, tag_of

CORE_TESTS = [
    "tests/core",
    "tests/findings/test_blocked_loop.py",
    "tests/reports",
    "tests/runs/test_steps.py",
    "tests/runs/test_children.py",
    "tests/runs/test_checkpoints.py",
    "tests/platforms",
    "tests/strip/test_removal.py",
    # Unoptimised, a checkpoint stalls requests for longer than the one that this makes slow.
    "--deselect=tests/core/test_concurrent_guards.py::"
    "test_a_recording_in_the_background_has_them_all_in_flat_memory",
]
PROGRAM_TESTS = [
    "tests/native/test_programs.py",
    "tests/native/test_operators.py",
    "tests/native/test_save.py",
    "tests/native/test_races_and_faults.py::test_counts_are_exact_whatever_other_threads_do",
    "tests/runs/test_start_up.py::test_a_cpp_program_with_steps",
]
# qemu-user 7.2 aborts when the child of a process with threads starts a thread.
FORK_TEST = "tests/runs/test_start_up.py::test_a_cpp_program_that_forks"


def with_scopeline(interpreter, work, compiler="c++"):
    folder = work / f"{tag_of(interpreter)}-{compiler}"
    environment = Environment(interpreter, folder / "venv")
    environment.install(*PROJECT["tool"]["cibuildwheel"]["test-requires"])
    install_scopeline(environment, folder / "build", compiler)
    return environment


def install_scopeline(environment, build, compiler="c++"):
    environment.install(*PROJECT["build-system"]["requires"])
    settings = f"build-dir={build}", "cmake.define.SCOPELINE_WERROR=ON"
    options = [UNOPTIMISED, *(f"--config-settings={setting}" for setting in settings)]
    environment.install("--no-build-isolation", *options, ROOT, env={"CXX": compiler})


def run_tests(environment, *arguments, env=None):
    run(environment.python, "-m", "pytest", "-q", *arguments, cwd=ROOT, env=env)


def check_python(interpreter, work):
    run_tests(with_scopeline(interpreter, work), *CORE_TESTS)


def check_clang(interpreter, work):
    environment = with_scopeline(interpreter, work, "clang++")
    compilers = {"CC": "clang", "CXX": "clang++"}
    run_tests(environment, *PROGRAM_TESTS, FORK_TEST, *CORE_TESTS, env=compilers)


def check_aarch64(interpreter, work):
    build = work / "aarch64"
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_BUILD_TYPE": "Release",
        "SCOPELINE_WERROR": "ON",
    }
    run("cmake", "-S", ROOT, "-B", build, *(f"-D{key}={value}" for key, value in settings.items()))
    run("cmake", "--build", build)
    compiler = str(ROOT / "tests/platforms/aarch64_compiler")
    run_tests(
        with_scopeline(interpreter, work),  # reads what the programs save
        *PROGRAM_TESTS,
        "-k",
        "not compiled_out",  # these inspect the binary, and find the emulator's script
        env={"CC": compiler, "CXX": compiler, "AARCH64_BUILD": str(build)},
    )
