"""The page of one profile."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os.path import basename, normpath
from typing import Any

from scopeline._model.records import FoldedRow
from scopeline._model.selection import has_kernels
from scopeline._model.table import fields_of
from scopeline._native import ProfileData, printable
from scopeline._report.formatting import brief
from scopeline._report.html.budget import FILE, Budget
from scopeline._report.html.details import details_of
from scopeline._report.html.launches import Launches
from scopeline._report.html.page import packed, render
from scopeline._report.html.places import Places
from scopeline._report.html.recordings import Recordings
from scopeline._report.html.sections import sections_of
from scopeline._report.html.timeline import timeline_of
from scopeline._report.html.trees import Tree, trees_of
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
    names, modules = data.names(), data.module_names()
    trees = trees_of(data, request, names, budget.rows)
    places, recordings = Places(data), Recordings(data, _file_names(sources))
    timeline = timeline_of(data, recordings, budget)
    details, launches = details_of(data, places, request.match, budget.rows), Launches(data)
    drawn = {row.path for tree in trees for row in tree.paths + tree.names} | timeline.paths
    paths = _paths(data, names, launches.short_names, drawn, budget)
    pairs, thinned_pairs = launches.packed(paths, budget.launches)
    fields = fields_of(trees[0].paths[0]) if trees else {}
    payload = {
        "wall": data.wall_ns,
        "paths": paths,
        "modules": {path: _shown(modules[path], budget) for path in paths if path in modules},
        "classes": {path: _shown(name, budget) for path, name in places.classes_of(paths)},
        "edges": data.bucket_edges(),
        "fields": [field.removesuffix("_ns") for field in fields],
        "trees": [_packed_tree(tree, has_kernels(data), budget) for tree in trees],
        "details": {path: told for path, told in details.by_path.items() if path in drawn},
        "detailsByName": [(_shown(name, budget), told) for name, told in details.by_name.items()],
        "forward": places.forward_twins(drawn, details.by_path.keys() & drawn),
        "launches": pairs,
        "lostEvents": "events" in data.dropped,
        "lanes": timeline.lanes,
        "counters": timeline.counters,
        "sort": {"ave": "mean", None: "total"}.get(request.sort, request.sort),
        "kind": "gpu" if data.for_gpu else "host",
        "byName": by_name,
    }
    shortened = any(len(names[path]) > budget.name_length for path in paths)
    return render(
        "profile.html",
        "profile.js",
        title=data.guard or _title(sources),
        data=data,
        filters=_filters(request),
        trees=trees,
        has_kernels=has_kernels(data),
        paths=paths,
        timeline=timeline,
        has_details=bool(details.by_path or details.by_name or pairs),
        shown=partial(_shown, budget=budget),
        thinned=[
            *_folded(trees, budget),
            *timeline.thinned,
            *details.thinned,
            *thinned_pairs,
            *[f"Names are cut after {budget.name_length:,} characters."] * shortened,
        ],
        from_files=bool(sources),
        payload=packed(payload),
        **sections_of(data, request, places, recordings, launches, budget),
    )


def _packed_tree(tree: Tree, of_kernels: bool, budget: Budget) -> dict[str, object]:
    """Kernels' shares are of all GPU time, as in the gpu view."""
    whole = tree.gpu_ns if of_kernels else None

    def values(row: FoldedRow) -> object:
        changed: dict[str, Any] = {"name": _shown(row.name, budget)} if row.name else {}
        if whole:
            changed["percent"] = 100 * row.total_ns / whole
        return [*(fields_of(row) | changed).values()] if changed else row

    return {
        "kind": tree.kind,
        "title": tree.title,
        "note": tree.note,
        "gpuTime": tree.gpu_ns,
        "whole": "GPU" if whole else "wall",
        "paths": list(map(values, tree.paths)),
        "names": list(map(values, tree.names)),
        "colours": tree.colours,
    }


def _paths(
    data: ProfileData,
    names: list[str],
    short_names: Mapping[str, str],
    drawn: Iterable[int],
    budget: Budget,
) -> dict[int, tuple[int, str, str]]:
    """The parent, name and short name of each path that is drawn, and of those above it."""
    parents = data.parents()
    paths: dict[int, tuple[int, str, str]] = {}
    for path in drawn:
        while path >= 0 and path not in paths:
            name = _shown(names[path], budget)
            short = printable(short_names.get(names[path], "")) or brief(name)
            paths[path] = parents[path], name, short
            path = parents[path]
    return dict(sorted(paths.items()))


def _shown(name: str, budget: Budget) -> str:
    return printable(name[: budget.name_length]) + "…" * (len(name) > budget.name_length)


def _file_names(sources: Sequence[str]) -> list[str]:
    """Without folders: a page is passed on, and they would tell of its author's machine."""
    return [basename(normpath(source)) for source in sources if source != "-"]


def _title(sources: Sequence[str]) -> str:
    names = _file_names(sources)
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
        f"{tree.title}: beyond the {budget.rows:,} largest paths, {hidden:,} are folded into "
        'rows marked "more". Their time is still counted.'
        for tree in trees
        if (hidden := sum(row.hidden for row in tree.paths))
    ]
