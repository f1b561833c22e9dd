"""The project's own tests, with another Python, another compiler or another processor."""

from environments import PROJECT, ROOT, UNOPTIMISED, Environment, run, tag_of

CORE_TESTS = [
    "tests/core",
    "tests/reports",
    "tests/runs/test_steps.py",
    "tests/runs/test_children.py",
    "tests/runs/test_checkpoints.py",
    "tests/platforms",
]
PROGRAM_TESTS = [
    "tests/native/test_programs.py",
    "tests/native/test_operators.py",
    "tests/native/test_save.py",
    "tests/runs/test_start_up.py::test_cpp_programs",
]


def with_scopeline(interpreter, work, compiler="c++"):
    folder = work / f"{tag_of(interpreter)}-{compiler}"
    environment = Environment(interpreter, folder / "venv")
    environment.install(*PROJECT["build-system"]["requires"], "greenlet", "hypothesis", "pytest")
    settings = f"build-dir={folder / 'build'}", "cmake.define.SCOPELINE_WERROR=ON"
    options = [UNOPTIMISED, *(f"--config-settings={setting}" for setting in settings)]
    environment.install("--no-build-isolation", *options, ROOT, env={"CXX": compiler})
    return environment


def run_tests(environment, *arguments, env=None):
    run(environment.python, "-m", "pytest", "-q", *arguments, cwd=ROOT, env=env)


def check_python(interpreter, work):
    run_tests(with_scopeline(interpreter, work), *CORE_TESTS)


def check_clang(interpreter, work):
    environment = with_scopeline(interpreter, work, "clang++")
    run_tests(environment, *PROGRAM_TESTS, *CORE_TESTS, env={"CC": "clang", "CXX": "clang++"})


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
