"""A table as GitHub's Markdown, in which no name can become markup, a link or a mention."""

import re
from collections.abc import Collection, Iterable, Iterator

from scopeline._model.table import Table
from scopeline._native import printable


def as_markdown(table: Table, names: Collection[str] | None = None) -> Iterator[str]:
    """`names` are the columns of users' text, by default all with text. The rest are set right."""
    table = table.flattened()
    rows = list(table.rows)
    if names is None:
        names = {key for row in rows for key in row if isinstance(row[key], str | tuple)}
    yield _line(map(_cell, map(escaped, table.columns)))
    yield _line(":--" if key in names else "--:" for key in table.columns)
    for row in rows:
        yield _line(
            "-" if value is None else _cell((verbatim if key in names else escaped)(str(value)))
            for key, value in row.items()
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
