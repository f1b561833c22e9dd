"""Commands, and the virtual environments that they run in."""

import os
import shlex
import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
UNOPTIMISED = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"


class CheckFailed(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise CheckFailed(complaint)


def run(*command, env=None, capture=False, cwd=None):
    """With `capture`, gives all that it printed."""
    command = list(map(str, command))
    print("+", shlex.join(command), flush=True)
    try:
        result = subprocess.run(
            command,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            text=True,
            stdout=subprocess.PIPE if capture else None,
            stderr=subprocess.STDOUT,
        )
    except FileNotFoundError:
        raise CheckFailed(f"{command[0]} is not installed") from None
    require(result.returncode == 0, f"{shlex.join(command)}\n{result.stdout or ''}")
    return result.stdout


def tag_of(interpreter):
    """Such as cpython-314t-x86_64-linux-gnu."""
    source = "import sysconfig; print(sysconfig.get_config_var('SOABI'))"
    return run(interpreter, "-c", source, capture=True).strip()


class Environment:
    def __init__(self, interpreter, folder):
        self.bin = folder / "bin"
        self.python = self.bin / "python"
        if not (self.bin / "pip").exists():
            run(interpreter, "-m", "venv", folder)

    def pip(self, *arguments, env=None):
        run(self.python, "-m", "pip", "--quiet", *arguments, env=env)

    def install(self, *arguments, env=None):
        self.pip("install", "--no-compile", *arguments, env=env)
