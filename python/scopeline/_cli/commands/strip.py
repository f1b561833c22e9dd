"""scopeline strip"""

import gc
import os
from pathlib import Path
from typing import Annotated

from scopeline._cli.messages import tell
from scopeline._cli.options import UsageError, argument, flag, option
from scopeline._report.formatting import counted


def strip(
    source: Annotated[str, argument("SOURCE")],
    targets: Annotated[
        list[str] | None,
        option("TARGET", "Where the copy goes.", names=("-o", "--output"), action="append"),
    ] = None,
    check: Annotated[
        bool, flag("--check", "Exit with 1 if anything still needs scopeline.")
    ] = False,
) -> int:
    """Copy Python code without its guards, decorators, counts and tags.

    SOURCE is a file or a folder, and is never changed. Lines keep their numbers. What cannot go
    safely stays, and is listed.

    Examples:
      scopeline strip src/engine -o build/engine --check
      scopeline strip train.py -o train_stripped.py
      scopeline strip src --check
    """
    from scopeline._strip import copying

    if not targets and not check:
        raise UsageError("give -o TARGET for a copy, or --check only to look")
    if "" in (source, *(targets or ())):
        raise UsageError("'' names no file or folder")
    gc.disable()  # it would walk every file's tree again and again
    try:
        for target in targets or [""]:
            outcome = copying.strip(Path(source), Path(target) if target else None)
    finally:
        gc.enable()
    for file, line, reason in outcome.left:
        name = os.path.normpath(Path(source, file.relative_to(os.path.abspath(source))))
        tell("left", f"{name}:{line}: {reason}")
    places = counted(len({(one.file, one.line) for one in outcome.left}), "line")
    rest = f"scopeline is still needed by {places}" if outcome.left else "nothing needs scopeline"
    summary = f"{outcome.changed:,} of {counted(outcome.files, 'Python file')}, and {rest}"
    has_failed = check and bool(outcome.left)
    tell("failed" if has_failed else "done", f"{'stripped' if targets else 'can strip'} {summary}")
    return int(has_failed)
