"""Says so, once, if the program hangs. It only reads the program's files."""

import sys
import threading
from contextlib import suppress

_SECONDS_BETWEEN_LOOKS, _LOOKS_BETWEEN_READINGS = 1, 4


class HangWatch:
    def __init__(self, folder: str, launch: str) -> None:
        self._folder, self._launch = folder, launch
        self._is_over = threading.Event()
        self._printing = threading.Lock()

    def start(self) -> None:
        """After the program's fork, and with every signal blocked."""
        threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        with self._printing:
            self._is_over.set()

    def _watch(self) -> None:
        # Nothing can have hung yet, and a short run is spared the imports.
        pause = 10.0
        while not self._is_over.wait(pause):
            pause = _SECONDS_BETWEEN_LOOKS
            with suppress(OSError, ValueError, MemoryError):
                if files := self._files_if_quiet():
                    pause *= _LOOKS_BETWEEN_READINGS
                    if self._report(files):
                        return

    def _files_if_quiet(self) -> list[str]:
        """With those of the ranks that other hosts have started."""
        from scopeline._findings.ranks.hangs import SHORTEST_HANG
        from scopeline._io.checkpoint import checkpoints_among
        from scopeline._io.reading import files_of
        from scopeline._io.runs import runs_among

        every = checkpoints_among(files_of(self._folder))
        own = {one.path for one in every if one.launch == self._launch and one.incomplete}
        if not any(one.idle_ns >= SHORTEST_HANG for one in every if one.path in own):
            return []
        return next((files for files, _ in runs_among(every) if own.intersection(files)), [])

    def _report(self, files: list[str]) -> bool:
        from scopeline._findings.ranks.team import Team
        from scopeline._findings.rules.hang import find_in_team
        from scopeline._io.reading import read
        from scopeline._report.printing import print_report
        from scopeline._report.views.findings import Diagnosis, diagnosis_text
        from scopeline._report.views.open_scopes import stand_lines

        team = Team(read(files, events=False))
        if not (found := list(find_in_team(team))):
            return False
        heading = ["scopeline: the job has stopped making progress. It is left running."]
        diagnosis = Diagnosis(heading, found, "", True, stand_lines(team))
        with self._printing:
            if not self._is_over.is_set():
                print_report(lambda style: diagnosis_text(diagnosis, style, None), sys.stderr)
        return True
