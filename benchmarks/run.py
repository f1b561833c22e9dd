"""Runs benchmarks and prints their tables. The exit code is 1 if a target was missed."""

import argparse
import importlib
import re
import subprocess
import sys
from pathlib import Path

from harness import as_table, machine

SUITES = sorted(
    file.stem for file in Path(__file__).parent.glob("*.py") if "\ndef run()" in file.read_text()
)
PAGE = Path(__file__).parents[1] / "docs" / "design" / "performance.md"


def write_table(suite: str, table: str) -> None:
    start, end = f"<!-- {suite} -->\n", f"<!-- /{suite} -->"
    page, found = re.subn(
        f"{start}.*?{end}", lambda _: f"{start}{table}\n{end}", PAGE.read_text(), flags=re.S
    )
    if not found:
        raise SystemExit(f"{PAGE} has no place for {suite}")
    PAGE.write_text(page)


def run_suite(suite: str, write: bool) -> bool:
    results = list(importlib.import_module(suite).run())
    if results:
        table = f"{as_table(results)}\n\nOn {machine()}."
        print(f"\n## {suite}\n\n{table}", flush=True)
        if write:
            write_table(suite, table)
    return all(result.met for result in results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--write", action="store_true", help="put the tables in the docs")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")

    suites = arguments.suites or SUITES
    if len(suites) == 1:
        return 0 if run_suite(suites[0], arguments.write) else 1
    # A process for each: peers leave hooks and threads behind.
    command = [sys.executable, __file__, *["--write"] * arguments.write]
    return max(subprocess.run([*command, suite]).returncode != 0 for suite in suites)


if __name__ == "__main__":
    raise SystemExit(main())
