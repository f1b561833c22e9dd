"""The GPU has no work: the host is late, it synchronises or copies, or its kernels are tiny."""

from collections.abc import Iterator

from scopeline._findings.job import Job
from scopeline._model.finding import Finding
from scopeline._model.idle import place_of
from scopeline._model.records import IdleTime
from scopeline._native import format_duration

_LEAST_SHARE, _MOST_PLACES = 0.1, 2
_WAITS_FOR_INPUT = "enumerate(DataLoader)", "(data)"
# The causes that a finding adds up, what it says of them, and the remedy.
_KINDS = (
    (
        ("host",),
        "because the host launches its next work late",
        "Make that code quicker, or run it beside the GPU's work. If it is set-up, profile after a "
        "warm-up.",
    ),
    (
        ("sync",),
        "after synchronisations, which leave its queue empty",
        "Read results less often: .item(), .cpu(), a tensor in an if and nonzero() all wait.",
    ),
    (
        ("copy",),
        "while the host is inside copies",
        "Copy from pinned memory with non_blocking=True, on a stream of its own or a step ahead.",
    ),
    (
        ("launches", "queued"),
        "in short gaps between kernels",
        "Launch fewer and larger kernels: try CUDA graphs, torch.compile or a larger batch.",
    ),
)


def find(job: Job) -> Iterator[Finding]:
    # A device that takes little part is idle by design.
    if not (device := max(job.devices, key=lambda one: one.busy_ns, default=None)):
        return
    input_has_a_finding = job.matters(job.exposed(job.phases["data"]))
    left = [one for one in device.causes if not (input_has_a_finding and _is_input(one))]
    for causes, why, remedy in _KINDS:
        idle = [one for one in left if one.cause in causes]
        cost = job.on_scale_of_steps(device, sum(one.time_ns for one in idle))
        if not job.matters(cost, _LEAST_SHARE):
            continue
        time, gaps = sum(one.time_ns for one in idle), sum(one.gaps for one in idle)
        places = [one for one in idle[:_MOST_PLACES] if one.place and one.time_ns >= time / 5]
        text = f"GPU {device.number} is idle for {job.share(cost)}, {why}."
        text += "".join(_of_place(one, time) for one in places)
        if "launches" in causes:
            text += f" There are {gaps:,}, of {format_duration(time / gaps)} on average."
        where = (
            place_of(places[0]) if places else "between kernels" if "queued" in causes else "host"
        )
        yield job.finding("gpu_idle", where, cost, text, remedy)


def _is_input(idle: IdleTime) -> bool:
    return any(name.startswith(_WAITS_FOR_INPUT) for name in idle.place)


def _of_place(idle: IdleTime, whole: int) -> str:
    longest = f"{format_duration(idle.longest_ns)} at {idle.start_ns / 1e9:.6f}s"
    gaps = f"one gap of {longest}" if idle.gaps == 1 else f"{idle.gaps:,} gaps, up to {longest}"
    return f" {idle.time_ns / whole:.0%} of that is in {place_of(idle)}: {gaps}."
