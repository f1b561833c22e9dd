"""The figures of a profile, for each call, step or run."""

from scopeline import Profile
from scopeline._model.selection import make_query, select
from scopeline._native import Query
from scopeline.bench._diff.changes import Figure, Key, Selection


def _marked_steps(profile: Profile) -> tuple[int, int]:
    """Their number and their total time, over all ranks."""
    series = profile._data.step_series(1)
    return sum(one.steps for one in series), sum(one.total_ns for one in series)


def steps_of(profile: Profile, scope: str | None) -> int:
    if scope is None:
        return _marked_steps(profile)[0]
    hosts = profile.rows(device="cpu")
    calls = sum(row.calls for row in hosts if scope in (row.path, row.name))
    if not calls:
        raise ValueError(f"a run has no finished call of {scope!r} to count as a step")
    return calls


def profile_figures(
    profile: Profile, per: str, steps: int, selection: Selection
) -> dict[Key, Figure]:
    units, wall = steps if per == "step" else 1, profile.wall_ns or 1
    figures: dict[Key, Figure] = {}
    in_steps = None
    whole = profile.wall_ns / units
    if per == "step" and selection.step is None:
        whole, in_steps = _marked_steps(profile)[1] / steps, _times_in_steps(profile, selection.by)
    figures[None, (), "cpu"] = Figure(whole, 1, 1, whole, whole)
    for row in select(profile._data, _query(selection.by)):
        inside = row.total_ns if in_steps is None else in_steps.get((row.path, row.device))
        if inside is None:
            continue
        if inside < row.total_ns:  # it also ran after the last step; only its time can be parted
            figures[None, row.parts, row.device] = Figure(inside / steps, None, inside / wall)
            continue
        calls = row.calls + row.open
        mean = row.total_ns / (calls or 1) if row.mean_ns is None else row.mean_ns
        times = [(row.device, mean, row.min_ns, row.total_ns)]
        if row.gpu and row.gpu_ns is not None and row.device == "cpu":
            times.append(("gpu", row.gpu.mean_ns, row.gpu.min_ns, row.gpu_ns))
        for device, mean, quickest, total in times:
            time = mean if per == "call" else total / units
            figures[None, row.parts, device] = Figure(
                time, calls / units, total / wall, mean, quickest or 0
            )
    return figures


def _query(by: str) -> Query:
    query = make_query(by, None, tree=True)
    query.whole_names = True  # a module keeps its name when the other side gains a namesake
    return query


def _times_in_steps(profile: Profile, by: str) -> dict[tuple[str, str], int]:
    """By a row's path and device. What ran only after the last step has none."""
    return {
        (row.path, row.device): row.total_ns for row in profile._data.scopes_in_steps(_query(by))
    }
