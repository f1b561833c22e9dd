"""The scopes of some threads as one tree, with their phases and their samples."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from scopeline._model.records import Entry
from scopeline._model.samples import UNTRACKED

PHASES = (
    *("data", "forward", "backward", "optimizer", "communication"),
    *("evaluation", "checkpoint", "compile", "gc"),
)
_BY_ROLE = {"module": "forward", "torch.compile": "forward", "backward": "backward"}
# As torch.profiler names them.
_BY_PREFIX = {
    "enumerate(DataLoader)": "data",
    "Optimizer.": "optimizer",
    "autograd::engine::": "backward",
    "nn.Module: ": "forward",
}
_INTERRUPTIONS = "compile", "gc", "checkpoint", "communication"
PHASE_WORDS = {
    "data": "the DataLoader",
    "forward": "the forward pass",
    "backward": "the backward pass",
    "optimizer": "the optimizer",
    "communication": "a collective",
    "gc": "garbage collection",
    "compile": "compilation",
}
GENERATING = "generate", "prefill", "decode"
TRACED_STEPS = "ProfilerStep", "ProfileStep"


@dataclass(eq=False)
class Scope:
    """Its times are those within steps, if the job has any."""

    name: str = UNTRACKED
    parent: Scope | None = None
    category: str = ""
    calls: int = 0
    time: float = 0
    whole_time: float = 0
    gpu: float | None = None
    children: list[Scope] = field(default_factory=list)
    figures: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    phase: str | None = None  # that its self time is billed to
    quick_time: float = 0  # if every call were one of its quicker ones

    @property
    def role(self) -> str:
        return self.category.partition(",")[0]

    @property
    def type(self) -> str:
        return [*self.category.split(","), ""][1]

    @property
    def self_time(self) -> float:
        return max(self.time - sum(child.time for child in self.children), 0)

    @property
    def begins_phase(self) -> bool:
        return self.parent is not None and self.phase != self.parent.phase

    def walk(self) -> Iterator[Scope]:
        """Itself and all below it, parents first."""
        pending = [self]
        while pending:
            yield (scope := pending.pop())
            pending += scope.children

    def phase_times(self) -> Counter[str | None]:
        """No time is in two of them. None has the rest."""
        times: Counter[str | None] = Counter()
        for scope in self.walk():
            times[scope.phase] += round(scope.self_time)
        return times

    @property
    def path(self) -> str:
        return "/".join(link.name for link in self.ancestry())

    def ancestry(self) -> list[Scope]:
        """From the outermost scope down to this one."""
        chain, scope = [], self
        while scope.parent:
            chain.append(scope)
            scope = scope.parent
        return chain[::-1]


def mean_call(scopes: Sequence[Scope]) -> float:
    """0 if they have none."""
    calls = sum(one.calls for one in scopes)
    return sum(one.whole_time for one in scopes) / calls if calls else 0


def scope_tree(
    entries: Iterable[Entry], names: list[str], parents: list[int], waits: Sequence[bool] = ()
) -> Scope:
    """The root stands for the time outside any scope. `waits` marks the paths that are such."""
    return scopes_by_path(entries, names, parents, waits)[-1]


def scopes_by_path(
    entries: Iterable[Entry], names: list[str], parents: list[int], waits: Sequence[bool] = ()
) -> dict[int, Scope]:
    """The root is at -1."""
    scopes = {-1: Scope()}

    def scope_at(path: int) -> Scope:
        missing, at = [], path
        while at not in scopes:
            missing.append(at)
            at = parents[at]
        for at in reversed(missing):
            scopes[at] = Scope(names[at], parent := scopes[parents[at]])
            parent.children.append(scopes[at])
        return scopes[path]

    for entry in entries:
        scope = scope_at(-1 if entry.category == "untracked" else entry.path)
        if scope.parent:
            is_wait = waits and waits[entry.path]
            scope.category = "phase,communication" if is_wait else scope.category or entry.category
        scope.calls += entry.calls
        scope.time += entry.total_ns - entry.outside_steps_ns
        scope.whole_time += entry.total_ns
        scope.quick_time += entry.quick_ns * entry.calls
        if entry.gpu_calls:
            scope.gpu = (scope.gpu or 0) + entry.gpu_ns - entry.gpu_outside_steps_ns
        for group, name, value in entry.figures:
            scope.figures[group][name] += value  # type: ignore[assignment]
    with_phases(scopes[-1])
    return scopes


def with_phases(root: Scope) -> Scope:
    for scope in root.walk():
        own, outer = _own_phase(scope), scope.parent.phase if scope.parent else None
        # A whole step may run inside a model's call, as under DDP with manual optimization.
        is_open = outer in (None, "forward", *GENERATING)
        takes_over = is_open or (own in _INTERRUPTIONS and outer != "compile")
        scope.phase = own if own and takes_over else outer
    return root


def _own_phase(scope: Scope) -> str | None:
    if scope.role == "phase":
        return scope.type
    named = (phase for prefix, phase in _BY_PREFIX.items() if scope.name.startswith(prefix))
    return _BY_ROLE.get(scope.role) or next(named, None)
