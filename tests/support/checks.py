import csv
import os
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def figures(profile, *fields, **options):
    """{path: (calls, total_ns)}, or the fields given."""
    fields = fields or ("calls", "total_ns")
    return {
        row.path: tuple(getattr(row, field) for field in fields) for row in profile.rows(**options)
    }


def calls(profile):
    """Without collections, which come when they please."""
    return {row.path: row.calls for row in profile.rows() if row.name != "(gc)"}


def run_python(source, *, env=None, returncode=0, python=sys.executable):
    result = subprocess.run(
        [python, "-c", textwrap.dedent(source)],
        capture_output=True,
        text=True,
        timeout=120,
        env={**os.environ, **(env or {})},
    )
    assert result.returncode == returncode, result.stdout + result.stderr
    return result


def in_thread(function, *arguments, name=None):
    """Runs it on a new thread, and waits until the operating system has ended that thread."""
    thread = threading.Thread(target=function, args=arguments, name=name)
    thread.start()
    thread.join()
    while Path(f"/proc/self/task/{thread.native_id}").exists():
        time.sleep(0.0005)


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs {name}, which is kept outside the project")
    return path


def reference_table(name):
    with shared_file(f"reference/{name}").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))
