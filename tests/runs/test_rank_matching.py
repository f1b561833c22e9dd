"""Ranks on several hosts, by what their checkpoints say. Times are in seconds."""

import cProfile
import pstats
from dataclasses import fields
from itertools import count

import pytest

from scopeline._io.checkpoint import Checkpoint
from scopeline._io.runs import runs_of

NUMBERS = count()


def rank(name, born, end, **given):
    """`name` is a letter for the true job, and the rank."""
    number, host = int(name[1:]), given.pop("host", f"node{name[1:]}")
    unique = next(NUMBERS)
    birth, start, end = (int(time * 1e9) for time in (born, given.pop("start", born), end))
    return Checkpoint(
        **dict.fromkeys((field.name for field in fields(Checkpoint)), "")
        | {"path": f"{name} {unique}", "process": (host, unique, number), "boot": host}
        | {"rank": number, "world_size": 2, "instance": f"i{unique}", "family": f"f{unique}"}
        | {"birth": birth, "start": start, "end": end, "is_child": False}
        | given
    )


def pair(letter, born, end, **given):
    return [rank(f"{letter}{number}", born + number / 10, end, **given) for number in (0, 1)]


CASES = {
    "they record in turn": ([rank("a0", 0, 9), rank("a1", 5, 99, start=90)], "a0 a1"),
    "a restart": ([*pair("a", 0, 50), *pair("b", 51, 99)], "a0 a1, b0 b1"),
    "a restart, and clocks that differ": (
        [rank("a0", 0, 50), rank("a1", 3, 53), rank("b0", 51, 99), rank("b1", 54, 102)],
        "a0 a1, b0 b1",
    ),
    "the same, without one file": (
        [rank("a1", 3, 53), rank("b0", 51, 99), rank("b1", 54, 102)],
        "a1, b0 b1",
    ),
    "a rank of the last attempt hangs": ([rank("a1", 0, 99), *pair("b", 51, 99)], "a1, b0 b1"),
    "a restart that one host's launch outlives": (
        [
            *(rank("a0", born, born + 40, launch="first") for born in (0, 50)),
            *(rank("a1", born, born + 40, launch=str(born)) for born in (0, 50)),
        ],
        "a0 a0 a1 a1",
    ),
    "hosts with several ranks": (
        [rank(f"a{n}", n, 9, world_size=4, launch=f"host {n // 2}") for n in range(4)],
        "a0 a1 a2 a3",
    ),
    "a worker that came and went": (
        [
            rank("a0", 0, 99, family="f"),
            rank("a0", 1, 2, family="f", is_child=True),
            rank("a1", 30, 99),
        ],
        "a0 a0 a1",
    ),
    "a step's ranks need not overlap": (
        [rank("a0", 0, 1, attempt="0"), rank("a1", 60, 61, attempt="0")],
        "a0 a1",
    ),
    "a program forks its ranks one by one, twice": (
        [
            rank(name, born, born + 0.5, worker_of="program", host="one")
            for name, born in [("a0", 0), ("a1", 2), ("b0", 3), ("b1", 5)]
        ],
        "a0 a1, b0 b1",
    ),
    **{
        f"at one time, with another {key}": (
            [*pair("a", 0, 9, **{key: first}), *pair("b", 0.05, 9, **{key: second})],
            "a0 a1, b0 b1",
        )
        for key, first, second in [
            ("job", "7", "7.1"),
            ("attempt", "0", "1"),
            ("master", "node0:1", "node0:2"),
        ]
    },
    "at one time, with another address": (
        [*pair("a", 0, 9, master="10.0.0.1:1"), *pair("b", 0.05, 9, master="10.0.0.2:1")],
        "a0 a1, b0 b1",
    ),
    "at one time, each on its host": (
        [one for host in "ab" for one in pair(host, 0, 9, master="localhost:1", host=host)],
        "a0 a1, b0 b1",
    ),
    "the master is its own localhost": (
        [rank("a0", 0, 9, master="localhost:1"), rank("a1", 0, 9, master="10.0.0.1:1")],
        "a0 a1",
    ),
    "alike, but begun far apart": ([*pair("a", 0, 999), *pair("b", 600, 999)], "a0 a1, b0 b1"),
}

DOUBTFUL = {
    "nothing tells which": ([*pair("a", 0, 9), *pair("b", 0.05, 9)], "a0, b0, a1, b1"),
    "their clocks cannot": ([rank("a0", 0, 1), rank("a1", 3, 4)], "a0 a1"),
    "separate attempts": (
        [rank("a0", 0, 1), rank("b0", 2, 3), rank("a1", 2.1, 3), rank("b1", 4, 5)],
        "a0, a1 b0, b1",
    ),
    "nothing shows that": ([rank("a0", 0, 1), rank("b1", 60, 61)], "a0, b1"),
    "different MASTER_ADDR": (
        [rank("a0", 0, 9, master="node0:1"), rank("a1", 0, 9, master="10.0.0.1:1")],
        "a0 a1",
    ),
}


def sort(checkpoints):
    runs = runs_of(sorted(checkpoints, key=lambda one: one.start))
    names = (sorted(one.path.split()[0] for one in run.checkpoints) for run in runs)
    return ", ".join(map(" ".join, names)), set().union(*(run.doubts for run in runs))


@pytest.mark.parametrize("case", CASES)
def test_what_can_be_told(case):
    checkpoints, expected = CASES[case]
    assert sort(checkpoints) == (expected, set())


@pytest.mark.parametrize("words", DOUBTFUL)
def test_what_cannot_be_told_is_said(words):
    checkpoints, expected = DOUBTFUL[words]
    runs, (doubt,) = sort(checkpoints)
    assert (runs, words in doubt) == (expected, True)


@pytest.mark.parametrize(
    "make",
    [
        lambda n, size: rank(f"a{n}", n / size, 9, world_size=size),
        lambda n, size: rank(f"a{n % 2}", n // 2 * 10, n // 2 * 10 + 1),
        lambda n, size: rank(f"a{n % 2}", n / size, 9),
    ],
    ids=["one job", "repeats", "rivals"],
)
def test_the_work_is_in_proportion_to_the_files(make):
    def function_calls(size):
        checkpoints = [make(number, size) for number in range(size)]
        with cProfile.Profile() as counter:
            runs_of(checkpoints)
        return pstats.Stats(counter).total_calls

    assert function_calls(1000) < 12 * function_calls(100)
