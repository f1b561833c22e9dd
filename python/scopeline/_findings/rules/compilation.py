"""torch.compile compiles the same function again and again."""

from collections import Counter
from collections.abc import Iterator

from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._native import format_duration

_FEWEST = 3  # the second is usual: it makes a size dynamic


def find(job: Job) -> Iterator[Finding]:
    calls: Counter[str] = Counter()
    times: Counter[str] = Counter()
    for scope in job.scopes_of("compile"):
        name = scope.name.removeprefix("(compile ").removesuffix(")")
        calls[name] += scope.calls
        times[name] += round(scope.time)
    repeated = [name for name, _ in times.most_common() if calls[name] >= _FEWEST]
    cost = job.exposed(sum(times[name] for name in repeated))
    if not job.steps or not job.matters(cost):
        return
    text = (
        f"Compilation: {repeated[0]} was compiled {calls[repeated[0]]:,} times. After warm-up, "
        f"compiling took {format_duration(cost)}, which is {job.share(cost)} on average."
    )
    remedy = "TORCH_LOGS=recompiles says why. Pad the inputs to a few sizes, or pass dynamic=True."
    yield job.finding("compile", repeated[0], cost, text, remedy + job.without(cost))
