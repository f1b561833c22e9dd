"""What one process's recorded steps add up to, by phase."""

from collections import Counter

from scopeline._native import ProfileData

PHASES = "data", "forward", "backward", "optimizer", "evaluation", "checkpoint", "compile", "gc"
_BY_ROLE = {"module": "forward", "torch.compile": "forward", "backward": "backward"}
_INTERRUPTIONS = "compile", "gc", "checkpoint"  # taken out of the phase that they fall in


def phase_times(data: ProfileData) -> Counter[str]:
    """Nanoseconds on the stepping thread. No time is in two phases."""
    threads, parents = data.threads, data.parents()
    entries = [one for one in data.entries() if threads[one.thread].is_stepping]
    own = {one.path: phase for one in entries if (phase := _phase_in(one.category))}
    around: list[str | None] = []  # by path; a parent precedes its children
    billed: list[str | None] = []
    for path, parent in enumerate(parents):
        outer, phase = billed[parent] if parent >= 0 else None, own.get(path)
        # A whole step may run inside a model's call, as under DDP with manual optimization.
        takes_over = outer in (None, "forward") or (phase in _INTERRUPTIONS and outer != "compile")
        around.append(outer)
        billed.append(phase if phase and takes_over else outer)
    times: Counter[str] = Counter()
    for entry in entries:
        if (phase := billed[entry.path]) and phase != (outer := around[entry.path]):
            time = entry.total_ns - entry.outside_steps_ns
            times[phase] += time
            if outer:
                times[outer] -= time
    return times


def _phase_in(category: str) -> str | None:
    role, _, rest = category.partition(",")
    kind = rest.partition(",")[0] if role == "phase" else _BY_ROLE.get(role)
    return kind if kind in PHASES else None
