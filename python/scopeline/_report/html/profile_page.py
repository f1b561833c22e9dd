"""The page of one profile."""

from collections.abc import Iterable, Sequence
from os.path import basename, normpath

from scopeline import _native
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import brief
from scopeline._report.html.budget import FILE, Budget
from scopeline._report.html.operators import operators_of
from scopeline._report.html.page import packed, render
from scopeline._report.html.sections import sections_of
from scopeline._report.html.timeline import timeline_of
from scopeline._report.html.trees import Tree, colour_leaders, trees_of
from scopeline._report.views.request import Request

_SOURCES_NAMED = 3


def profile_page(
    data: ProfileData,
    request: Request | None = None,
    *,
    sources: Sequence[str] = (),
    by_name: bool = False,
    budget: Budget = FILE,
) -> str:
    """`sources` are the files that it was read from. `by_name` starts the table flat."""
    request = request or Request()
    trees = trees_of(data, request, budget.rows)
    timeline = timeline_of(data, budget)
    operators = operators_of(data, request, budget)
    names = data.names()
    colour_leaders(trees, names)
    drawn = {row["path"] for tree in trees for row in tree.paths + tree.names} | timeline.paths
    paths = _paths(data, names, drawn, budget)
    modules = _native.module_names(data)
    for row in (row for tree in trees for row in tree.names if "name" in row):
        row["name"] = _shown(row["name"], budget)
    payload = {
        "wall": data.wall_ns,
        "paths": paths,
        "modules": {path: _shown(modules[path], budget) for path in paths if path in modules},
        "edges": _native.bucket_edges(),
        "trees": [{"kind": tree.kind, "paths": tree.paths, "names": tree.names} for tree in trees],
        "details": {path: told for path, told in operators.details.items() if path in drawn},
        "lanes": timeline.lanes,
        "counters": timeline.counters,
        "sort": {"ave": "mean", None: "total"}.get(request.sort, request.sort),
        "kind": "gpu" if _native.is_for_gpu(data) else "host",
        "byName": by_name,
    }
    shortened = any(len(names[path]) > budget.name_length for path in paths)
    return render(
        "profile.html",
        "profile.js",
        title=data.guard or _title(sources),
        data=data,
        recordings=_native.recording_count(data),
        untracked=_native.untracked_time(data),
        filters=_filters(request),
        trees=trees,
        paths=paths,
        timeline=timeline,
        operators=operators,
        lost_events=_native.lost_events_note(data),
        thinned=[
            *_folded(trees, budget),
            *timeline.thinned,
            *operators.thinned,
            *[f"Names are cut after {budget.name_length:,} characters."] * shortened,
        ],
        from_files=bool(sources),
        payload=packed(payload),
        **sections_of(data, request, budget),
    )


def _paths(
    data: ProfileData, names: list[str], drawn: Iterable[int], budget: Budget
) -> dict[int, tuple[int, str, str]]:
    """The parent, name and short name of each path that is drawn, and of those above it."""
    parents = _native.path_parents(data)
    paths: dict[int, tuple[int, str, str]] = {}
    for path in drawn:
        while path >= 0 and path not in paths:
            name = _shown(names[path], budget)
            paths[path] = parents[path], name, brief(name)
            path = parents[path]
    return dict(sorted(paths.items()))


def _shown(name: str, budget: Budget) -> str:
    return printable(name[: budget.name_length]) + "…" * (len(name) > budget.name_length)


def _title(sources: Sequence[str]) -> str:
    """Without folders: a page is passed on, and they would tell of its author's machine."""
    names = [basename(normpath(source)) for source in sources if source != "-"]
    more = len(names) - _SOURCES_NAMED
    return ", ".join(names[:_SOURCES_NAMED]) + f" and {more:,} more" * (more > 0) or "profile"


def _filters(request: Request) -> list[str]:
    asked = {
        f'contain "{request.match}"': request.match,
        f'are of the category "{request.category}"': request.category,
        f"ran on the {(request.device or '').upper()}": request.device,
    }
    return [wording for wording, value in asked.items() if value]


def _folded(trees: list[Tree], budget: Budget) -> list[str]:
    return [
        f"{tree.title}: beyond the {budget.rows:,} largest paths, {tree.hidden:,} are folded into "
        'rows marked "more". Their time is still counted.'
        for tree in trees
        if tree.hidden
    ]
