"""The sdist, the wheel and a git URL, each installed into a clean environment and used there."""

import json
import re
import shutil
import tarfile
import zipfile

from environments import PROJECT, ROOT, UNOPTIMISED, Environment, require, run

SDIST_CONTENTS = ["CMakeLists.txt", "README.md", "cmake", "csrc", "docs", "examples", "python"]
SDIST_CONTENTS += ["CHANGELOG.md", "CONTRIBUTING.md", "pyproject.toml"]
PROGRAM = """
from scopeline import perf_guard, scope

with perf_guard("info"):
    for _ in range(7):
        with scope("gemm"):
            pass
"""


def tracked(*paths):
    return set(run("git", "ls-files", *paths, cwd=ROOT, capture=True).splitlines())


def require_same(found, expected, what):
    stray, missing = sorted(found - expected), sorted(expected - found)
    require(found == expected, f"{what} has stray files {stray}, and lacks {missing}")


def check_sdist(sdist):
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    require_same(names, tracked(*SDIST_CONTENTS) | {"PKG-INFO"}, sdist.name)


def check_wheel(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    expected = {name.removeprefix("python/") for name in tracked("python")}
    expected |= {name.replace("csrc", "scopeline", 1) for name in tracked("csrc/include")}
    # Extensions find the runtime by this path, and a second copy would record apart.
    expected.add("scopeline/lib/libscopeline-1.so")
    generated = re.compile(r"[^/]+\.dist-info/|scopeline/(lib/cmake/|_native\..*\.so$)")
    require_same({name for name in names if not generated.match(name)}, expected, wheel.name)


def check_use(environment, folder):
    def output_of(*command):
        return run(*command, cwd=folder, capture=True)

    def require_calls(report, path, calls):
        require(re.search(rf"^{path} +{calls} ", report, re.M), f"no {calls} {path} in\n{report}")

    scopeline = environment.bin / "scopeline"
    (folder / "program.py").write_text(PROGRAM)
    require_calls(output_of(environment.python, "program.py"), "info/gemm", 7)

    output_of(scopeline, "run", "-o", "recorded", "program.py")
    require_calls(output_of(scopeline, "report", "recorded"), "info/gemm", 7)

    output_of(scopeline, "report", "recorded", "-o", "report.html")
    page = (folder / "report.html").read_text()
    require(all(part in page for part in ("gemm", "<style", "<script")), "the page is incomplete")

    sizes = "--batch=1", "--seq-len=4", "--hidden=16", "--heads=2", "--ffn=32", "--seconds=0.05"
    output_of(scopeline, "bench", *sizes, "-o", "bench.jsonl")
    require(
        json.loads((folder / "bench.jsonl").read_text().splitlines()[-1]), "bench saved nothing"
    )

    shutil.copytree(ROOT / "examples/cpp_layer", folder / "consumer")
    package = output_of(scopeline, "config", "--cmake-dir").strip()
    output_of("cmake", "-S", "consumer", "-B", "build", f"-Dscopeline_DIR={package}")
    output_of("cmake", "--build", "build")
    require_calls(output_of(folder / "build/cpp_layer"), "info/encoder/attention/gemm0", 20)


def check_installed(interpreter, folder, *source):
    environment = Environment(interpreter, folder / "venv")
    environment.install(*source)
    check_use(environment, folder)
    print(f"{folder.name}: installed, and works", flush=True)


def check_packages(interpreter, work):
    folder = work / "packages"
    shutil.rmtree(folder, ignore_errors=True)
    tools = Environment(interpreter, folder / "tools")
    tools.install("auditwheel", "patchelf", "scikit-build-core")

    build_sdist = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    run(tools.python, "-c", build_sdist, folder, cwd=ROOT)
    (sdist,) = folder.glob("*.tar.gz")
    check_sdist(sdist)

    # A build folder inside the source has the same relative paths each time, which suits ccache.
    build_folder = "--config-settings=build-dir=build"
    tools.pip("wheel", "--no-deps", "--wheel-dir", folder, build_folder, sdist)
    (wheel,) = folder.glob("*.whl")
    check_wheel(wheel)
    with_tools = {"PATH": str(tools.bin)}
    run("auditwheel", "show", wheel, env=with_tools)
    repair = PROJECT["tool"]["cibuildwheel"]["repair-wheel-command"].split()
    places = {"wheel": wheel, "dest_dir": folder / "repaired"}
    run(*(word.format(**places) for word in repair), env=with_tools)
    (repaired,) = (folder / "repaired").glob("*manylinux*.whl")
    check_wheel(repaired)

    check_installed(interpreter, folder / "wheel", repaired)
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT, capture=True).strip()
    for name, source in ("git", f"git+{ROOT.as_uri()}@{commit}"), ("sdist", sdist):
        check_installed(interpreter, folder / name, UNOPTIMISED, build_folder, source)
