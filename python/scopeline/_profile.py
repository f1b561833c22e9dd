"""The result of a recording: a facade over the native data and the views."""

from __future__ import annotations

import sys

from scopeline._arguments import check_choice, check_count
from scopeline._build import IS_PURE
from scopeline._model.record import Record
from scopeline._model.row import Row, zero_row
from scopeline._model.selection import make_query, select
from scopeline._native import ProfileData, Style
from scopeline._pure import explain_once
from scopeline._report.printing import LOG_WIDTH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from os import PathLike
    from types import EllipsisType

    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

    from scopeline._model.finding import Finding

Key = str | tuple[str, ...]

_SORT_KEYS = ("calls", "total", "self", "min", "max", "ave", None)


class Profile:
    """An immutable, picklable result. `profile["info/attention"]` is a Row."""

    __slots__ = ("__weakref__", "_data", "_indexes")
    __module__ = "scopeline"

    def __init__(self, data: ProfileData) -> None:
        self._data = data
        self._indexes: dict[bool, dict[Key, Row]] = {}

    @property
    def wall_ns(self) -> int:
        """The length of the recording, which percentages are shares of."""
        return self._data.wall_ns

    @property
    def clock(self) -> str:
        """The clock that timed it: "tsc", "cntvct" or "monotonic"; "unknown" if imported."""
        return self._data.clock

    @property
    def dropped(self) -> Mapping[str, int]:
        """What was lost, by cause. Empty if nothing was; a cause that is absent reads as 0."""
        from collections import Counter
        from types import MappingProxyType

        return MappingProxyType(Counter(self._data.dropped))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._data.warnings)

    def rows(
        self,
        by: str = "path",
        *,
        sort: str | None = None,
        match: str | None = None,
        category: str | None = None,
        device: str | None = None,
        threads: bool = False,
    ) -> list[Row]:
        """One row for each path, in tree order, or for each name, largest first.

        `sort` orders them all by calls, total, self, min, max or ave, descending. `match` keeps
        those whose path contains a text. `threads=True` keeps threads apart. In an imported trace,
        `category` keeps the slices with that `cat`, and `device` those that ran on "cpu" or "gpu".
        By name, an observed module has as many of its callers' names as set it apart: "enc/0".
        """
        check_choice("grouping", by, ("path", "name"))
        _check_selection(sort, match, category, device)
        query = make_query(
            by,
            sort,
            tree=sort is None,
            threads=bool(threads),
            match=match or "",
            category=category or "",
            device=device,
        )
        return select(self._data, query)

    def report(
        self,
        view: str = "timeline",
        *,
        sort: str | None = None,
        match: str | None = None,
        category: str | None = None,
        device: str | None = None,
        threads: bool | None = None,
        top: int | EllipsisType | None = ...,
        iterations: int | None = None,
        width: int = LOG_WIDTH,
    ) -> str:
        """The text of a view, such as timeline, flat or gpu. The manual lists them all.

        `sort`, the filters and `threads` are as in rows(), and each view has its own default.
        `top` keeps the largest rows, and None keeps all. timeline, flat and gpu keep 50 by default,
        and fit `width` columns. `iterations` gives the mxnet view its figures per iteration.
        """
        from scopeline._report.views import find_view
        from scopeline._report.views.request import Request

        _check_selection(sort, match, category, device)
        chosen = find_view(
            view,
            sort=sort,
            category=category,
            device=device,
            threads=threads,
            iterations=iterations,
        )
        request = Request(
            sort=sort,
            match=match or "",
            category=category or "",
            device=device,
            threads=None if threads is None else bool(threads),
            top=_optional_count("top", chosen.top if top is ... else top),
            iterations=_optional_count("iterations", iterations),
            style=Style(check_count("width", width, 1, 10_000)),
        )
        return f"{self.warnings[0]}\n" if IS_PURE else chosen.text(self._data, request)

    def findings(self) -> list[Finding]:
        """What costs time or threatens the job, largest first. Empty for a healthy job.

        Most findings need what Profiler(auto=True) and `scopeline run` record.
        """
        from scopeline._findings import findings_in
        from scopeline._findings.ranks.team import Team

        return [] if IS_PURE else findings_in(Team(self._data))

    def slowest(self, path: Key) -> list[Call]:
        """The few slowest calls of an outermost scope, slowest first."""
        from scopeline._model.calls import tags_of

        row = self[path]
        calls = self._data.slowest(row.parts) if row.calls else []
        if calls is None:
            raise ValueError(
                f"single calls of {row.path!r} were not kept: only those of outermost scopes are"
            )
        return [
            Call(
                path=row.path,
                duration_ns=call.duration_ns,
                start_ns=call.start_ns,
                rank=call.rank,
                tags=tags_of(call),
                profile=Profile(call.data),
            )
            for call in calls
        ]

    def to_pandas(
        self,
        by: str = "path",
        *,
        sort: str | None = None,
        match: str | None = None,
        category: str | None = None,
        device: str | None = None,
        threads: bool = False,
    ) -> pd.DataFrame:
        """rows() as a DataFrame, with `gpu` spread over gpu_calls, gpu_self_ns and so on.

        A count named tokens adds the columns counts_tokens_total and counts_tokens_per_second.
        """
        from scopeline._model.table import table_of_rows
        from scopeline._report.render.as_pandas import as_pandas

        rows = self.rows(
            by, sort=sort, match=match, category=category, device=device, threads=threads
        )
        return as_pandas(table_of_rows(rows))

    def events(self) -> NDArray[np.void]:
        """The latest calls of each thread, in order of start.

        The fields are path, start_ns, duration_ns, thread, track (0 outside asyncio tasks),
        stream (its name for a span on the GPU, else None) and open (the call had not ended).
        """
        from scopeline._model.events import event_table

        return event_table(self._data)

    def memory_stats(self) -> dict[str, dict[str, list[int | None]]]:
        """The largest sizes of each operator's outputs under memory=True, as DALI reports them.

        `{"CPU_info/decode": {"real_memory_size": [bytes of output 0, 1, ...], ...}}`, with
        reserved_memory_size, and max_real_memory_size and max_reserved_memory_size for one sample.
        An output that holds no array has None.
        """
        fields = "real_memory_size", "reserved_memory_size"
        return {
            operator.key: {
                field: [getattr(output, field, None) for output in operator.outputs]
                for field in (*fields, *(f"max_{field}" for field in fields))
            }
            for operator in self._data.memory()
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a Chrome trace that load() and Perfetto open, gzipped if `path` ends in .gz.

        If it ends in .html, writes the report as one web page instead. The file appears whole or
        not at all.
        """
        from os import fsdecode

        from scopeline._io.saving import suffix_of, write, writing

        suffix = suffix_of(name := fsdecode(path))
        if suffix in (".csv", ".folded", ".parquet"):
            raise ValueError(
                f"save() writes JSON or HTML, not {suffix}. Use to_pandas(), or save a .json file "
                "for scopeline report or scopeline export"
            )
        if IS_PURE:
            explain_once()
            return
        with writing(name) as file:
            if suffix == ".html":
                from scopeline._report.html.profile_page import profile_page

                file.write(profile_page(self._data).encode())
            else:
                write(self._data, file)

    def __getitem__(self, path: Key) -> Row:
        row = self._index_for(path).get(path)
        if row is not None:
            return row
        if self._data.disabled:
            return zero_row(tuple(path.split("/")) if isinstance(path, str) else path or ("",))
        from scopeline._model.suggestions import unknown_path

        raise unknown_path(path, [row.path for row in self._index_for(path).values()])

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str | tuple) and path in self._index_for(path)

    def __iter__(self) -> Iterator[str]:
        """The paths, in tree order."""
        return iter(dict.fromkeys(row.path for row in self.rows()))

    def __reduce__(self) -> tuple[type[Profile], tuple[ProfileData]]:
        return Profile, (self._data,)

    def __str__(self) -> str:
        return self.report()

    def __repr__(self) -> str:
        return f"<Profile of {self._data.guard or 'profile'!r}, {self.wall_ns / 1e6:g} ms>"

    def _repr_html_(self) -> str | None:
        from scopeline._report.html.notebook import embedded

        return None if IS_PURE else embedded(self._data, self.report())

    def _index_for(self, path: Key) -> dict[Key, Row]:
        exact = isinstance(path, tuple)
        if not exact and not isinstance(path, str):
            raise TypeError(f"a path is a str or a tuple of names, not {type(path).__name__}")
        if exact not in self._indexes:
            rows = select(self._data, make_query("path" if exact else "joined_path", None))
            rows.sort(key=lambda row: row.device == "cpu")  # the host's row wins
            self._indexes[exact] = {row.parts if exact else row.path: row for row in rows}
        return self._indexes[exact]


class Call(Record):
    """One call of a scope. Its `profile` has what ran under it, on any thread or task."""

    __slots__ = ("path", "duration_ns", "start_ns", "rank", "tags", "profile")  # noqa: RUF023
    __module__ = "scopeline"

    path: str
    duration_ns: int
    start_ns: int | None
    rank: int | None
    tags: dict[str, str | int | float | bool | None]
    profile: Profile

    def __init__(self, **fields: object) -> None:
        self.__setstate__(fields)

    def __hash__(self) -> int:
        return hash((self.path, self.start_ns, self.duration_ns))


def _optional_count(what: str, value: object) -> int | None:
    return None if value is None else check_count(what, value, 1, sys.maxsize)


def _check_selection(
    sort: str | None, match: str | None, category: str | None, device: str | None
) -> None:
    check_choice("sort key", sort, _SORT_KEYS)
    check_choice("device", device, ("cpu", "gpu", None))
    for what, text in ("match", match), ("category", category):
        if not isinstance(text, str | None):
            raise TypeError(f"{what} must be a str or None, not {type(text).__name__}")
