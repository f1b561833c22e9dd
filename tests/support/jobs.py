"""Programs that keep running while a test looks at what they write."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import scopeline
from scopeline._report.views import VIEWS
from scopeline._report.views.request import Request

WORKER_PRELUDE = """
    import multiprocessing, os, sys, warnings
    from concurrent.futures import ProcessPoolExecutor
    warnings.simplefilter("ignore", DeprecationWarning)

    def work(number=0):
        with scope("item"):
            return number

    def counts(profile):
        return {row.path: row.calls for row in profile.rows()}
"""


@contextmanager
def running(*command, python=True, **options):
    """Yields once the program has printed a line."""
    command = [*[sys.executable] * python, *map(str, command)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes, **options) as job:
        try:
            assert job.stdout.readline(), job.stderr.read()
            yield job
        finally:
            job.kill()


def eventually(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def load_once(folder, condition):
    def find():
        with suppress(ValueError, KeyError):
            return condition(profile := scopeline.load(folder)) and [profile]

    return eventually(find)[0]


def table(profile, view, kind=None):
    rows = VIEWS[view].table(profile._data, Request()).rows
    return [row for row in rows if kind is None or row["kind"] == kind]
