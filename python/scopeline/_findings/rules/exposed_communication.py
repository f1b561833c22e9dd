"""A GPU runs collectives with nothing beside them."""

from collections.abc import Iterator

from scopeline._findings.job import Job
from scopeline._model.finding import Finding

_LEAST_SHARE = 0.15
_REMEDY = (
    "Overlap it with computation, as by prefetching or smaller buckets, or send less. A "
    "collective's time includes its wait for slower ranks, which all ranks' profiles "
    "together can show."
)


def find(job: Job) -> Iterator[Finding]:
    device = max(job.devices, key=lambda one: one.exposed_communication_ns or 0, default=None)
    if not device or not device.exposed_communication_ns or not device.communication_ns:
        return
    cost = job.on_scale_of_steps(device, device.exposed_communication_ns)
    if job.matters(cost, _LEAST_SHARE):
        hidden = 1 - device.exposed_communication_ns / device.communication_ns
        text = (
            f"Communication: for {job.share(cost)}, GPU {device.number} runs only collectives. "
            f"Other work hides {hidden:.0%} of their time."
        )
        yield job.finding("communication", "collectives", cost, text, _REMEDY)
