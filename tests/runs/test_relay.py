"""Under scopeline run, a program has the signals, terminal and files that it would have alone."""

import os
import pty
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support.command import COMMAND
from support.jobs import eventually
from support.shell import Shell

# It names each signal that it takes. A blocked one is taken even if it is ignored.
LISTENS = """
import os, signal, sys
every = signal.valid_signals()
signal.pthread_sigmask(signal.SIG_BLOCK, every)
exec(sys.argv[1])
os.write(1, b"%d\\n" % os.getpid())
while True:
    os.write(1, b"%d\\n" % signal.sigwaitinfo(every).si_signo)
"""
LAST = signal.SIGRTMAX
JOB_CONTROL = [signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCONT]
# Job control is left out, as its signals cancel each other.
BURST = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, LAST, *JOB_CONTROL})


class Job:
    def __init__(self, process):
        self.process, self.pid = process, process.pid
        self.program = int(process.stdout.readline())

    def heard(self, count=0):
        """Waits for that many, and then for any more that the command is still holding."""
        numbers = [int(self.process.stdout.readline()) for _ in range(count)]
        os.kill(self.pid, LAST)
        while (number := int(self.process.stdout.readline())) != LAST:
            numbers.append(number)
        return sorted(numbers)

    def members(self):
        return [self.pid, *children_of(self.pid)]


def children_of(pid):
    return [one for one in map(int, filter(str.isdigit, os.listdir("/proc"))) if parent(one) == pid]


def status(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return ["Z", 0]


def parent(pid):
    return int(status(pid)[1])


def reach(state, *pids):
    eventually(lambda: all(status(pid)[0] == state for pid in pids))


@contextmanager
def started(*command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [*COMMAND, "run", "--", *command], text=True, start_new_session=True, **pipes | options
    ) as process:
        # So that a read fails, if the signal that it waits for never comes.
        watchdog = threading.Timer(60, os.killpg, [process.pid, signal.SIGKILL])
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            watchdog.join()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def listening(first="", **options):
    with started(sys.executable, "-c", LISTENS, first, **options) as process:
        yield Job(process)


def test_every_signal_arrives_once_however_it_is_sent():
    with listening() as job:
        members = job.members()
        for send in (
            lambda number: os.kill(job.pid, number),
            lambda number: os.killpg(job.pid, number),
            lambda number: [os.kill(pid, number) for pid in members],
            lambda number: [os.kill(pid, number) for pid in members[::-1]],
        ):
            for numbers in BURST + JOB_CONTROL[:3], JOB_CONTROL[3:]:
                for number in numbers:
                    send(number)
                assert job.heard(len(numbers)) == sorted(numbers)


def test_two_signals_arrive_as_two():
    with listening() as job:
        for first, second in (os.kill, os.kill), (os.kill, os.killpg), (os.killpg, os.killpg):
            first(job.pid, signal.SIGTERM)
            assert int(job.process.stdout.readline()) == signal.SIGTERM
            second(job.pid, signal.SIGTERM)
            assert job.heard(1) == [signal.SIGTERM]
        for send in (os.killpg, os.kill, os.kill) * 20:  # these queue up, and never merge
            send(job.pid, signal.SIGRTMIN)
        assert job.heard(60) == [signal.SIGRTMIN] * 60


def test_its_children_have_the_groups_signals_and_not_the_commands():
    with listening("os.fork()") as job:
        job.process.stdout.readline()
        os.killpg(job.pid, signal.SIGUSR1)
        os.kill(job.pid, signal.SIGUSR2)
        assert job.heard(3) == [signal.SIGUSR1, signal.SIGUSR1, signal.SIGUSR2]


def test_a_signal_that_it_sends_to_its_group_is_not_sent_back():
    with listening("os.killpg(0, signal.SIGTERM)") as job:
        assert job.heard(1) == [signal.SIGTERM]


def test_a_program_that_makes_a_group_of_its_own_still_has_each_once():
    with listening("os.setpgid(0, 0)") as job:
        members = job.members()
        os.kill(job.pid, signal.SIGHUP)
        os.killpg(job.pid, signal.SIGINT)
        for pid in members:
            os.kill(pid, signal.SIGTERM)
        assert job.heard(3) == [signal.SIGHUP, signal.SIGINT, signal.SIGTERM]


@pytest.mark.parametrize("word", [b" run ", b"sigwaitinfo"], ids=["command", "program"])
def test_a_search_by_command_line_reaches_it_once(word):
    with listening() as job:
        lines = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in job.members()}
        for pid, line in lines.items():
            if word in line.replace(b"\0", b" "):
                os.kill(pid, signal.SIGTERM)
        assert job.heard(1) == [signal.SIGTERM]


def test_stops_and_kills():
    with listening() as job:
        members = job.members()
        for stop, resume in (
            ((os.killpg, job.pid), (os.killpg, job.pid)),
            ((os.killpg, job.pid), (os.kill, job.pid)),
            ((os.kill, job.program), (os.kill, job.program)),
        ):
            stop[0](stop[1], signal.SIGSTOP)
            reach("T", job.pid, job.program)
            resume[0](resume[1], signal.SIGCONT)
            assert int(job.process.stdout.readline()) == signal.SIGCONT
            eventually(lambda: status(job.pid)[0] != "T")
            assert job.heard() == []
        os.killpg(job.pid, signal.SIGKILL)
        reach("Z", *members)


def test_what_was_ignored_or_blocked_on_entry_stays_so():
    def as_under_nohup():
        for number in signal.SIGHUP, signal.SIGINT, signal.SIGCHLD, signal.SIGTSTP:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})

    command = "grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"
    alone = subprocess.check_output(command, preexec_fn=as_under_nohup, text=True)
    with started(*command, preexec_fn=as_under_nohup) as process:
        assert (process.stdout.read(), process.wait()) == (alone, 0)


def test_a_pipe_that_it_closes_is_closed():
    reader, writer = os.pipe()
    source = f"import os, signal\nfor one in 0, 1, {writer}: os.close(one)\nsignal.pause()"
    with started(sys.executable, "-c", source, pass_fds=[writer]) as process:
        os.close(writer)
        assert (process.stdout.read(), os.read(reader, 1)) == ("", b"")
        os.close(reader)
        with pytest.raises(BrokenPipeError):
            os.write(process.stdin.fileno(), b"x")
        assert process.poll() is None


@pytest.mark.parametrize("closed", [(0, 1, 2), (2,)], ids=str)
def test_streams_that_were_closed_stay_closed(script, tmp_path, closed):
    program = script("""
        import os, sys
        with scope("work"):
            pass
        with open(sys.argv[1], "w") as data:
            print(data.fileno(), [os.path.exists(f"/dev/fd/{n}") for n in range(3)], file=data)
        sys.exit(5)
    """)
    command = sys.executable, program, tmp_path / "data"
    with started(*command, preexec_fn=lambda: list(map(os.close, closed))) as process:
        assert process.wait() == 5
    is_open = [number == closed[0] or number not in closed for number in range(3)]
    assert (tmp_path / "data").read_text() == f"{closed[0]} {is_open}\n"


@pytest.fixture
def shell():
    with Shell() as prompt:
        yield prompt


def test_at_a_shells_prompt(script, shell):
    program = script("""
        import os, signal
        for number in signal.SIGINT, signal.SIGRTMAX:
            signal.signal(number, lambda number, _: os.write(1, b"<got %d>" % number))
        with scope("work"):
            pass
        print(f"<pids {os.getppid()} {os.getpid()}>")
        while line := input():
            print(f"<read {line}>")
        os.abort()
    """)
    shell.type(f"ulimit -c 0; {' '.join(COMMAND)} run --interval 0.01 {program}\n")
    command, pid = map(int, shell.expect(r"<pids (\d+) (\d+)>").groups())
    reach("S", pid)
    shell.type("\x03")
    shell.expect("<got 2>")
    shell.type("\x1a")
    shell.expect("Stopped.*READY")
    reach("T", command, pid)
    shell.type("bg\n")  # and it stops again, to read
    shell.expect("&.*READY")
    reach("T", command, pid)
    shell.type("fg\n")
    reach("S", command, pid)
    shell.type("a line\n")
    shell.expect("<read a line>")
    reach("S", pid)
    os.kill(command, LAST)
    shell.expect(f"<got {LAST}>")
    shell.type("\n")
    shell.expect(r"\nwork .*Aborted.*READY")
    assert re.findall(r"<got (\d+)>", shell.shown) == ["2", str(LAST)]


def test_a_hang_up_reaches_the_leader_of_a_session_once():
    screen, device = pty.openpty()
    name = os.ttyname(device)
    with listening(preexec_fn=lambda: os.open(name, os.O_RDWR)) as job:
        os.close(device)
        os.close(screen)
        assert job.heard(2) == [signal.SIGHUP, signal.SIGCONT]
