"""What count() costs, against an empty scope."""

from collections.abc import Iterator

from harness import ROUNDS, Result, medians, statement_timer
from native_scopes import measure
from python_scopes import COUNT
from scopeline import Profiler, count, scope


def python_costs() -> dict[str, float]:
    statements = {"count": 'count("tokens", 512)', "scope": 'with scope("a"): pass'}
    names = {"count": count, "scope": scope}
    timers = {what: statement_timer([one], names, COUNT) for what, one in statements.items()}
    with Profiler() as profiler, scope("outer"):
        ns = medians(timers)
    assert profiler.profile["outer"].counts["tokens"] > 512 * COUNT
    return ns


def run() -> Iterator[Result]:
    python, native = python_costs(), measure("scopes.cpp", [], [], ROUNDS)
    for what, ns, ours, base in [
        ("`count()` against `with scope()`", python, "count", "scope"),
        ("`SCOPELINE_COUNT` against `SCOPELINE_SCOPE`", native, "count", "scope"),
        ("`SCOPELINE_DYNAMIC_COUNT` against a dynamic scope", native, "dynamic_count", "dynamic"),
    ]:
        detail = f"{ns[ours]:.1f} ns, {ns[base]:.1f} ns"
        yield Result(what, ns[ours] / ns[base], "x", 1, detail=detail)
