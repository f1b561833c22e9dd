"""Names the code that samples were taken in."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from os.path import basename
from typing import NamedTuple

from scopeline._model.samples import Frame, Stack
from scopeline._model.scope_tree import Scope

_COMPREHENSIONS = "<listcomp>", "<genexpr>", "<dictcomp>", "<setcomp>"


class Sample(NamedTuple):
    scope: Scope
    stack: Stack
    time: float


class Place(NamedTuple):
    where: str
    time: float


def time_of(samples: Iterable[Sample]) -> float:
    return sum(sample.time for sample in samples)


def spoken(where: str) -> str:
    return where.replace("<module> (", "the top-level code (")


def calls_into(stack: Stack, *folders: str) -> bool:
    frames = filter(None, (stack.entry, stack.leaf))
    return any(f"/{folder}" in frame.file for frame in frames for folder in folders)


class Loop:
    """The user's lines that lead to the phases. They are in every stack, and explain nothing."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._lines: dict[tuple[str, str], set[int]] = defaultdict(set)
        for frame in frames:
            self._lines[frame[:2]].add(frame.line)

    def beyond(self, stack: Stack) -> tuple[Frame, ...]:
        """The user's frames that the loop called, outermost first."""
        inside = (at for at, frame in enumerate(stack.own) if not self._is_part(frame))
        return stack.own[next(inside, len(stack.own)) :]

    def _is_part(self, frame: Frame) -> bool:
        """A comprehension is part of the lines around it."""
        outer, _, name = frame.function.rpartition(".")
        around = outer.removesuffix(".<locals>") or "<module>", frame.file
        return frame[:2] in self._lines or (name in _COMPREHENSIONS and around in self._lines)

    def is_driving(self, stack: Stack) -> bool:
        """Whether the user's code is only calling a library that runs the phases."""
        return not stack.own or stack.own[-1].line in self._lines.get(stack.own[-1][:2], ())

    def task_of(self, stack: Stack) -> Hashable:
        """A function that the loop calls, a stretch of its own lines, or a library's function."""
        if called := self.beyond(stack):
            return called[0][:2]
        if self.is_driving(stack) and stack.leaf:
            return stack.leaf[:2]
        if not stack.own:
            return None
        frame = self.line_of(stack)
        return frame[:2], sum(line < frame.line for line in self._lines[frame[:2]])

    def line_of(self, stack: Stack) -> Frame:
        """For a stack that has the user's frames, and none beyond the loop."""
        return next((one for one in reversed(stack.own) if one[:2] in self._lines), stack.own[-1])

    def place_of(self, samples: Sequence[Sample], share: float) -> Place | None:
        """Follows the calls down for as long as one has that share of its caller's time."""
        chosen = [(self._chain(one.stack), one.time) for one in samples]
        path: list[Frame] = []
        while True:
            times: Counter[tuple[str, str]] = Counter()
            for chain, time in chosen:
                if len(chain) > len(path):
                    times[chain[len(path)][:2]] += time  # type: ignore[assignment]
            function, most = max(times.items(), key=lambda item: item[1], default=(None, 0))
            if not most or (path and most < share * sum(time for _, time in chosen)):
                break
            depth = len(path)
            chosen = [one for one in chosen if one[0][depth:] and one[0][depth][:2] == function]
            lines: Counter[Frame] = Counter()
            for chain, time in chosen:
                lines[chain[depth]] += time  # type: ignore[assignment]
            path.append(lines.most_common(1)[0][0])
        return Place(_spelled(path), sum(time for _, time in chosen)) if path else None

    def _chain(self, stack: Stack) -> tuple[Frame, ...]:
        library = (stack.leaf,) if stack.leaf and self.is_driving(stack) else ()
        return self.beyond(stack) or library or (self.line_of(stack),) if stack.own else library


def _spelled(path: list[Frame]) -> str:
    # Comprehensions and lambdas have the line, and their function the name.
    names = [frame.function.replace(".<locals>", "").partition(".<")[0] for frame in path]
    named = [name for name in dict.fromkeys(names) if not name.startswith("<")] or names[-1:]
    line = f":{path[-1].line}" * bool(path[-1].line)
    return f"{' > '.join(named[-3:])} ({basename(path[-1].file)}{line})"
