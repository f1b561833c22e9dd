"""The chains of module calls seen so far, each with its guards."""

from scopeline._native import ModulePath, ModuleTracker, categorised_scope

_MOST_PATHS = 100_000  # as many as a thread records
_OTHER = "(other)"


class Path:
    def __init__(self, tracker: ModuleTracker, above: "Path | None", name: str, kind: str) -> None:
        self.children: dict[tuple[str, str], Path] = {}
        self.spelling: str = f"{above.spelling}/{name}" if above else name
        self.native: ModulePath = tracker.add_path(
            above.native if above else None,
            categorised_scope(name, f"module,{kind}"),
            categorised_scope(name, f"backward,{kind}"),
            # Its callers do not run again, so its name has to spell them.
            categorised_scope(self.spelling, f"module,{kind}"),
            self,
        )


class Paths:
    def __init__(self, tracker: ModuleTracker) -> None:
        self.tracker = tracker
        self._roots: dict[tuple[str, str], Path] = {}
        self._count = 0

    def find(self, above: Path | None, name: str, kind: str) -> ModulePath:
        if (name, kind) not in (siblings := above.children if above else self._roots):
            if self._count >= _MOST_PATHS:
                above, name, kind, siblings = None, _OTHER, _OTHER, self._roots
            if (name, kind) not in siblings:
                self._count += 1
                siblings[name, kind] = Path(self.tracker, above, name, kind)
        return siblings[name, kind].native
