import asyncio
import fcntl
import os
import pty
import re
import struct
import subprocess
import sys
import termios

import pytest

from scopeline import Profiler, perf_guard, scope
from support.checks import in_thread
from support.clock import ManualClock


def cells(report, label):
    (line,) = (line for line in report.splitlines() if line.startswith(label + " "))
    return line[len(label) :].split()


def test_the_whole_text(profile):
    assert profile.report().splitlines() == [
        "info Time line: 10.0ms wall",
        "scope                   calls   total    self    mean     p99  % wall",
        "info                        1  10.0ms   500us  10.0ms  10.0ms  100.0% ##########",
        "info/attention              1  7.50ms  2.50ms  7.50ms  7.50ms   75.0% ########",
        "info/attention/gemm         4  4.00ms  4.00ms  1.00ms  1.00ms   40.0% ####",
        "info/attention/softmax      1  1.00ms  1.00ms  1.00ms  1.00ms   10.0% #",
        "info/ffn                    1  2.00ms     0ns  2.00ms  2.00ms   20.0% ##",
        "info/ffn/gemm               3  2.00ms  2.00ms   667us  1.80ms   20.0% ##",
        "(untracked)                       0ns     0ns                    0.0%",
    ]
    assert str(profile) == profile.report()


def test_flat_groups_by_name(profile):
    lines = profile.report("flat", sort="self").splitlines()
    assert [line.split()[0] for line in lines[1:4]] == ["name", "gemm", "attention"]
    assert lines[2].split()[1:7] == ["7", "6.00ms", "6.00ms", "857us", "1.80ms", "60.0%"]


def test_sorting_keeps_children_under_their_parent(profile):
    lines = profile.report(sort="calls").splitlines()[2:-1]
    assert [line.split()[0] for line in lines[:3]] == ["info", "info/ffn", "info/ffn/gemm"]


def test_filter(profile):
    lines = profile.report(match="gemm").splitlines()[2:]
    assert [line.split()[0] for line in lines] == ["info/attention/gemm", "info/ffn/gemm"]
    assert 'No row contains "conv".' in profile.report(match="conv")


@pytest.mark.parametrize(
    ("nanoseconds", "text"),
    [
        (999, "999ns"),
        (1000, "1.00us"),
        (9996, "10.0us"),
        (999_499, "999us"),
        (999_500, "1.00ms"),
        (86_400 * 10**9, "86400s"),
    ],
)
def test_units(clock, nanoseconds, text):
    with Profiler() as profiler:
        clock.call("a", nanoseconds)
    assert cells(profiler.profile.report(), "a")[1] == text


def test_self_shares_and_untracked_make_a_hundred_on_each_thread(clock):
    with Profiler() as profiler:
        with scope("a"):
            clock.advance(100)
            clock.call("b", 200)
        in_thread(clock.call, "c", 600)
        clock.advance(100)
    first, second = re.split(r"thread \d.*", profiler.profile.report(threads=True))[1:]
    assert cells(first, "(untracked)")[:3] == ["700ns", "700ns", "70.0%"]
    assert cells(second, "(untracked)")[2] == "40.0%"
    assert cells(profiler.profile.report(), "(untracked)")[2] == "40.0%"
    assert "busiest thread" in " ".join(profiler.profile.report().split())


@pytest.mark.parametrize(("tasks", "untracked"), [(1, "75.0%"), (2, "-")])
def test_untracked_is_not_guessed_where_outermost_tasks_overlap(clock, tasks, untracked):
    async def work():
        with scope("work"):
            await asyncio.sleep(0)
            clock.advance(10)

    async def main():
        await asyncio.gather(*(work() for _ in range(tasks)))

    with Profiler() as profiler:
        asyncio.run(main())
        clock.advance(30)
    assert cells(profiler.profile.report(), "(untracked)")[2] == untracked


def test_a_long_tail_is_folded_under_its_parent(clock):
    with perf_guard("info") as perf:
        with scope("many"):
            for number in range(1, 201):
                with scope(f"op{number}"):
                    clock.call("kernel", number)
        clock.call("big", 10_000)
    report = perf.profile.report(top=7)
    assert [line.split()[0] for line in report.splitlines()[2:-1]] == [
        "info",
        "info/many",
        "info/many/op200",
        "info/many/op200/kernel",
        "info/many/op199",
        "info/many/op199/kernel",
        "info/many/(396",
        "info/big",
        "(untracked)",
    ]
    assert cells(report, "info/many/(396 more)")[:3] == ["396", "19.7us", "19.7us"]
    assert len(perf.profile.report().splitlines()) < 60
    assert "info/many/op1/kernel" in perf.profile.report(top=None)


def test_open_calls_are_marked(clock):
    with Profiler() as profiler, scope("a"):
        clock.advance(5)
        report = profiler.snapshot().report()
    assert cells(report, "a")[:5] == ["0+1", "5ns", "5ns", "-", "-"]
    assert "still open" in report


def test_says_when_its_own_cost_is_a_large_part_of_a_row():
    with ManualClock(step=50) as clock, Profiler() as profiler:
        with scope("parent"):
            clock.advance(100_000)
            for _ in range(1000):
                clock.call("empty")
        clock.call("sibling", 100_000)
    profile = profiler.profile
    assert (profile["parent/empty"].calls, profile["sibling"].total_ns) == (1000, 100_050)
    report = profile.report(width=200)
    assert re.search(r"about 5[01]% of parent, 100% of parent/empty\.", report)
    assert cells(report, "parent")[5] == "66.6%*"
    assert "*" not in "".join(cells(report, "sibling"))


def test_a_log_keeps_long_paths_whole_within_80_columns(clock):
    name = "a_layer_with_a_rather_long_name"
    with Profiler() as profiler, scope(name):
        clock.call(name, 1)
    lines = profiler.profile.report().splitlines()
    assert f"{name}/{name}" in lines
    assert max(map(len, lines)) <= 80
    assert cells(profiler.profile.report(width=140), f"{name}/{name}")[0] == "1"


def test_names_are_shown_as_text_and_columns_line_up(clock):
    names = {
        "line\nbreak": r"line\nbreak",
        "\x1b[31mred": r"\x1b[31mred",
        "\ud800\u202e\0": r"\ud800\u202e\x00",
        "[bold]'%s'[/]": "[bold]'%s'[/]",
        "注意力": "注意力",
    }
    with Profiler() as profiler:
        for name in names:
            clock.call(name, 1)
    lines = profiler.profile.report().splitlines()[2:-1]
    assert [line.split()[0] for line in lines] == list(names.values())
    assert len({line.replace("注意力", "6 wide").index("1ns") for line in lines}) == 1


def printed_in_terminal(columns, **environment):
    controller, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    source = (
        "from scopeline import *\nimport time\n"
        "with perf_guard('info'), scope('transformer.decoder'), scope('self_attention'):\n"
        "    time.sleep(0.01)"
    )
    environment = {"TERM": "xterm", "PYTHONIOENCODING": "utf-8", **environment}
    subprocess.run([sys.executable, "-c", source], stderr=terminal, env=environment, check=True)
    text = os.read(controller, 65536).decode()
    os.close(controller)
    os.close(terminal)
    return text


def test_a_terminal_gets_one_line_a_row_at_its_own_width():
    narrow = printed_in_terminal(80, NO_COLOR="1")
    assert "…/self_attention " in narrow
    assert "█" in narrow
    assert "\x1b" not in narrow
    assert max(map(len, narrow.splitlines())) <= 80
    assert len(narrow.splitlines()) == 6

    wide = printed_in_terminal(140)
    assert "info/transformer.decoder/self_attention " in wide
    assert "\x1b[1m" in wide
    assert printed_in_terminal(80, PYTHONIOENCODING="ascii").isascii()


def test_a_fold_of_names_counts_nested_time_once(profile):
    assert cells(profile.report("flat", top=1), "(4 more)")[1:4] == ["9.50ms", "9.50ms", "95.0%"]
