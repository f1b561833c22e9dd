"""A table as GitHub's Markdown, in which no name can become markup, a link or a mention."""

import re
from collections.abc import Collection, Iterable, Iterator

from scopeline._model.table import Table
from scopeline._native import printable


def as_markdown(table: Table, names: Collection[str]) -> Iterator[str]:
    """`names` are the columns of users' text. The others hold figures, and are set right."""
    yield _line(map(_cell, map(escaped, table.columns)))
    yield _line(":--" if key in names else "--:" for key in table.columns)
    for row in table.rows:
        yield _line(
            _cell(verbatim(str(row[key])) if key in names else escaped(str(row[key])))
            for key in table.columns
        )


def verbatim(text: str) -> str:
    text = printable(text)
    if not text:
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text != text.strip("` ") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def escaped(text: str) -> str:
    """For a sentence. Links, mentions and references ignore backslashes, so they become code."""
    words = printable(text).split(" ")
    return " ".join(
        verbatim(word) if re.search(r"[\\`*_\[\]<>&~$@#]|:\S|www\.", word) else word
        for word in words
    )


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"
