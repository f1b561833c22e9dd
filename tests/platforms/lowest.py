"""The oldest versions that pyproject.toml allows of each dependency and extra."""

from environments import PROJECT, ROOT, Environment, require, run
from targets import install_scopeline

TOOLS = ["pytest==7.0.1"]  # the plugin's oldest
TOOLS += ["duckdb", "fastapi", "hypothesis", "markdown-it-py", "uvicorn"]
TESTS = [
    *("tests/bench", "tests/cli", "tests/strip", "tests/html/test_commands.py"),
    *("tests/reports/test_pandas.py", "tests/reports/test_profile.py"),
    *("tests/runs/test_commands.py", "tests/runs/test_prometheus.py"),
]


def lowest_versions():
    project = PROJECT["project"]
    extras = [one for extra in project["optional-dependencies"].values() for one in extra]
    for requirement in [*project["dependencies"], *extras]:
        require(not set("<~!,") & set(requirement), f"{requirement} could conflict with another")
        if not requirement.startswith("torch"):  # PyPI's builds take gigabytes
            require(">=" in requirement, f"{requirement} has no lower bound")
            yield requirement.replace(">=", "==")


def check_lowest(interpreter, work):
    environment = Environment(interpreter, work / "lowest")
    environment.install(*lowest_versions(), *TOOLS)
    install_scopeline(environment, work / "lowest/build")
    environment.pip("check")
    run(environment.python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *TESTS, cwd=ROOT)
