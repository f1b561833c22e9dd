"""Runs benchmarks and prints their tables. The exit code is 1 if a target was missed."""

import argparse
import importlib
import re
from pathlib import Path

from harness import as_table, machine

SUITES = ("python_scopes", "python_peers", "footprint", "native_scopes", "trace_reading")
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def write_table(suite: str, table: str) -> None:
    start, end = f"<!-- {suite} -->\n", f"<!-- /{suite} -->"
    page, found = re.subn(
        f"{start}.*?{end}", lambda _: f"{start}{table}\n{end}", PAGE.read_text(), flags=re.S
    )
    if not found:
        raise SystemExit(f"{PAGE} has no place for {suite}")
    PAGE.write_text(page)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--write", action="store_true", help="put the tables in the docs")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")

    all_met = True
    for suite in arguments.suites or SUITES:
        results = list(importlib.import_module(suite).run())
        table = f"{as_table(results)}\n\nOn {machine()}."
        print(f"\n## {suite}\n\n{table}", flush=True)
        if arguments.write:
            write_table(suite, table)
        all_met &= all(result.met for result in results)
    return 0 if all_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
