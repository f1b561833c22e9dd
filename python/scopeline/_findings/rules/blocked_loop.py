"""A function holds an event loop, so that every other task waits."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from scopeline._findings.code import Loop, Sample, spoken, time_of
from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._model.samples import Frame, parse_stack
from scopeline._native import format_duration

_SHORTEST = 80e6


def find(job: Job) -> Iterator[Finding]:
    figures: dict[str, Counter[str]] = defaultdict(Counter)
    for scope in (*job.main.walk(), *job.others.walk()):
        for group in "_blocking", "_blocks", "_longest block":
            figures[group] += scope.figures.get(group, {})
    by_function: dict[object, list[str]] = defaultdict(list)
    for name in figures["_blocking"]:
        if (frames := _frames_of(name)) and parse_stack(name).state != "gil":
            by_function[frames[-1][:2]].append(name)

    for names in by_function.values():
        samples = [_sample(job, name, figures["_blocking"][name]) for name in names]
        cost, place = time_of(samples), Loop(()).place_of(samples, 0.5)
        if cost < _SHORTEST or not place:
            continue
        blocks = round(sum(figures["_blocks"][name] for name in names))
        longest = min(max(figures["_longest block"][name] for name in names), cost)
        text = f"Blocked event loop: {spoken(place.where)} held it for {format_duration(cost)}"
        if blocks > 1:
            text += f" in all, {blocks:,} times and up to {format_duration(longest)} at once"
        text += ". No other task could run, and their open scopes include that time."
        remedy = "Await it through asyncio.to_thread, or use an asynchronous version of it."
        yield job.finding("stall", place.where, min(cost, job.time), text, remedy)


def functions_in(job: Job) -> set[tuple[str, str]]:
    """Those of the main thread that find() names."""
    times: Counter[tuple[str, str]] = Counter()
    for name, time in job.main.figures.get("_blocking", {}).items():
        times.update({frame[:2]: time for frame in _frames_of(name)[-1:]})
    return {function for function, time in times.items() if time >= _SHORTEST}


def _frames_of(name: str) -> tuple[Frame, ...]:
    """The user's last two. Those further out only await these."""
    stack = parse_stack(name)
    return stack.own[-2:] or ((stack.leaf,) if stack.leaf else ())


def _sample(job: Job, name: str, time: float) -> Sample:
    return Sample(job.main, parse_stack(name)._replace(own=_frames_of(name)), time)
