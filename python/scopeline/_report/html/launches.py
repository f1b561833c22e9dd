"""Kernels and the scopes that launched them, as the page links them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from scopeline._model.kernel_names import short_names
from scopeline._model.launches import launches_of
from scopeline._model.selection import gpu_rows, has_kernels
from scopeline._native import ProfileData, printable
from scopeline._report.section import Section

_INDENT = "  "  # of the kernels view's rows under a kernel or a scope


class Pair(NamedTuple):
    """One kernel's calls from one path, which is -1 for those from no known scope."""

    kernel: int
    path: int
    launcher: str
    calls: int
    total_ns: int


class Target(NamedTuple):
    """What a row of the kernels view stands for."""

    kind: str  # of the tree that has its paths
    paths: list[int]
    title: str  # a kernel's whole name
    is_part: bool


class Launches:
    def __init__(self, data: ProfileData) -> None:
        self._data = data
        kernels = gpu_rows(data, "name") if has_kernels(data) else []
        self.short_names = short_names(row.name for row in kernels)

    @cached_property
    def _pairs(self) -> list[Pair]:
        """Longest first."""
        if not (launches := launches_of(self._data)):
            return []
        texts, names, known = self._data.paths(), self._data.names(), self._data.launchers()
        labels = {one.path: one.launcher for one in launches}
        pairs = [
            Pair(
                one.kernel, one.path, labels[texts[one.path]], round(one.calls), round(one.total_ns)
            )
            for one in known
        ]
        threads = self._data.threads
        on_gpu = (one for one in self._data.entries() if threads[one.thread].device == "gpu")
        kernels = {names[one.path]: one.path for one in on_gpu}
        pairs += [
            Pair(kernels[one.kernel], -1, one.launcher, one.calls, one.total_ns)
            for one in launches
            if one.path is None
        ]
        return sorted(pairs, key=lambda one: -one.total_ns)

    def packed(self, drawn: Collection[int], most: int) -> tuple[list[Pair], list[str]]:
        """And what had to be left out. A path that is not drawn gives way to one above it."""
        parents = self._data.parents() if self._pairs else []
        packed = []
        for one in self._pairs[:most]:
            path = one.path
            while path >= 0 and path not in drawn:
                path = parents[path]
            packed.append(one._replace(path=path, launcher=printable(one.launcher)))
        note = (
            f"A selected scope's kernels, and a kernel's launchers, are added up over the {most:,} "
            f"largest of {len(self._pairs):,} pairs of them."
        )
        return packed, [note] * (len(packed) < len(self._pairs))

    def targets(self, sections: Sequence[Section]) -> dict[int, Target]:
        """By the id of each row of the kernels view."""
        names = self._data.names() if self._pairs else []
        kernels: dict[str, list[Pair]] = defaultdict(list)
        scopes: dict[str, list[Pair]] = defaultdict(list)
        for one in self._pairs:
            kernels[self.short_names[names[one.kernel]]].append(one)
            scopes[one.launcher].append(one)

        targets = {}
        for section in sections:
            by_kernel = section.name == "by_kernel"
            outer, inner = (kernels, scopes) if by_kernel else (scopes, kernels)
            group: set[Pair] = set()
            for row in section.rows:
                if is_part := row.label not in outer:
                    label = row.label.removeprefix(_INDENT)
                    pairs = [one for one in inner.get(label, ()) if one in group]
                else:
                    group = set(pairs := outer[row.label])
                if pairs and by_kernel != is_part:
                    kernel = pairs[0].kernel
                    targets[id(row)] = Target("kernels", [kernel], names[kernel], is_part)
                else:
                    paths = [*dict.fromkeys(one.path for one in pairs if one.path >= 0)]
                    targets[id(row)] = Target("gpu", paths, "", is_part)
        return targets
