"""The main thread is ready to run, and cannot."""

from collections.abc import Iterator

from scopeline._findings.code import Sample, time_of
from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._model.samples import parse_stack

_LEAST_SHARE, _SHORTEST = 0.1, 200e6  # no machine is ever quite idle


def find(job: Job) -> Iterator[Finding]:
    yield from _of_the_gil(job)
    cpu = job.main.figures["_cpu"]
    if not job.steps or not cpu.get("cores"):
        return
    threads, cores, quota = cpu["busy_threads"], cpu["cores"], cpu.get("quota_cores")
    cost = job.exposed(min(cpu.get("run_delay_ns", 0), job.time))
    if not job.matters(cost, _LEAST_SHARE) or cost < _SHORTEST:
        return
    if quota and cpu.get("throttled_ns", 0) >= cost / 2:
        where, cause = "cgroup limit", f"Its cgroup allows {quota:g} cores, and is throttled."
        remedy = f"Raise the limit, or call torch.set_num_threads({max(int(quota), 1)})."
    elif threads > cores + 1:
        where, cause = "too many threads", f"It runs {threads:g} busy threads on {cores:g} cores."
        remedy = f"Call torch.set_num_threads({cores:g}), or set OMP_NUM_THREADS={cores:g}."
        if time_of(job.running_elsewhere) > cost:
            remedy = "Run fewer threads or workers of your own, or give each fewer of PyTorch's."
    elif job.worker_batches or job.rank is not None:
        if not job.matters(cost, 3 * _LEAST_SHARE):  # its workers and other ranks have to run
            return
        where, cause = "other processes", f"It shares {cores:g} cores with its other processes."
        remedy = "Give each process fewer threads, start fewer of them, or use more cores."
    else:
        where, cause = "other processes", f"Other processes are using its {cores:g} cores."
        remedy = "Stop them, or give the job cores of its own."
    text = f"Starved: for {job.share(cost)}, the main thread is ready and has no core. {cause}"
    yield job.finding("starved", where, cost, text, remedy)


def _of_the_gil(job: Job) -> Iterator[Finding]:
    cost = job.exposed(time_of(one for one in job.samples if one.stack.state == "gil"))
    if not job.matters(cost, _LEAST_SHARE):
        return
    in_threads = [one for one in job.running_elsewhere if one.scope.phase != "batch"]
    if meanwhile := job.main.figures.get("_beside the GIL"):
        in_threads = [Sample(job.main, parse_stack(name), time) for name, time in meanwhile.items()]
    place = job.loop.place_of(in_threads, 0.5)
    if place and place.time < 0.6 * time_of(in_threads):
        place = None  # some of those may run without it
    text = f"Starved: for {job.share(cost)}, the main thread waits for the GIL."
    if place:
        text += f" Another thread runs {place.where}."
    remedy = "Move that thread's work to a process." + job.without(cost, "this wait")
    yield job.finding("starved", place.where if place else "GIL", cost, text, remedy)
