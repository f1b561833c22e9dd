"""The tests of models, with conda-forge's CPU builds of other PyTorch versions."""

from environments import Environment, run
from targets import install_scopeline, run_tests

# The oldest that is supported, one between and the newest, each with a Python that it has.
PYTHON_OF = {"2.6": "3.11", "2.8": "3.11", "2.14": "3.13"}
TOOLS = "accelerate", "greenlet", "hypothesis", "lightning", "pytest", "tensorboard", "transformers"
TESTS = [
    *("tests/models", "tests/automatic", "tests/resources"),
    *("tests/bench/test_torch.py", "tests/bench/test_users_file.py"),
]


def check_pytorch(version, work):
    folder = work / f"pytorch-{version}"
    if not (folder / "bin/pip").exists():
        packages = f"pytorch-cpu={version}", f"python={PYTHON_OF.get(version, '3')}", "pip"
        channel = "--override-channels", "--channel=conda-forge"
        run("micromamba", "create", "--quiet", "--yes", "--prefix", folder, *channel, *packages)
    environment = Environment(folder / "bin/python", folder)
    # With the version named, pip cannot replace it for the sake of another package.
    environment.install(f"torch=={version}.*", *TOOLS)
    install_scopeline(environment, folder / "build")
    run_tests(environment, *TESTS)
