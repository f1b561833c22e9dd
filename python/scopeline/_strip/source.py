"""A Python file's tree and tokens, and edits that keep its lines, comments and encoding."""

import ast
import io
import re
import tokenize
import warnings
from bisect import bisect_left
from functools import cached_property
from itertools import pairwise
from tokenize import TokenInfo

Position = tuple[int, int]  # the line from 1, and the character from 0
Located = ast.expr | ast.stmt | ast.alias

_LAYOUT = tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT


def parsed(data: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # they are for the file's author
        return ast.parse(data)


class Source:
    def __init__(self, data: bytes) -> None:
        # The tokenizer's own reader takes only \n for the end of a line.
        self._encoding = tokenize.detect_encoding(iter(data.splitlines(True)).__next__)[0]
        self._data = data
        text = data.decode(self._encoding, "surrogateescape")
        self._lines = io.StringIO(text, newline="").readlines()
        self.tree = parsed(re.sub(rb"\r\n?", b"\n", data))
        self._edits: list[tuple[Position, Position, str]] = []

    def edited(self) -> bytes:
        if not self._edits:
            return self._data
        pieces, at = list[str](), (1, 0)
        for start, end, text in sorted(self._edits):
            pieces += self._between(at, start), text
            at = end
        pieces.append(self._between(at, (len(self._lines), len(self._lines[-1]))))
        return "".join(pieces).encode(self._encoding, "surrogateescape")

    def replace(self, node: Located, text: str) -> None:
        start, end = self._start(node), self._end(node)
        self._edits.append((start, end, self._filled(text, start, end)))

    def drop_statement(self, node: ast.stmt, *, leave_pass: bool) -> None:
        first, after = self._index(self._start(node)), self._index(self._end(node))
        is_alone = self._tokens[after].type == tokenize.NEWLINE and (
            first == 0 or self._tokens[first - 1].type == tokenize.NEWLINE
        )
        start, end = self._start(node), self._end(node)
        if is_alone and not leave_pass:
            self._blank_lines(start, after)
        elif start[0] == end[0]:
            self._edits.append((start, end, "pass"))
        else:
            self.replace(node, "None")

    def drop_decorator(self, node: ast.expr) -> None:
        first, after = self._index(self._start(node)), self._index(self._end(node))
        while self._tokens[first].string != "@":
            first -= 1
        while self._tokens[after].type != tokenize.NEWLINE:
            after += 1
        self._blank_lines(self._tokens[first].start, after)

    def unwrap(self, call: ast.Call) -> None:
        """`f(x)` becomes `(x)`."""
        opening = self._index(self._end(call.func))
        while self._tokens[opening].string != "(":
            opening += 1
        start, end = self._start(call), self._tokens[opening].end
        self._edits.append((start, end, f"({self._remains(start, end)}"))
        last = self._tokens[self._index(self._end(call)) - 2]
        if last.string == ",":  # which would make a tuple
            self._edits.append((last.start, last.end, ""))

    def drop_items(self, node: ast.With, dropped: list[bool]) -> None:
        keyword = self._index(self._start(node))
        ends = [self._end(item.optional_vars or item.context_expr) for item in node.items]
        colon = self._next(":", ends[-1])
        if not all(dropped):
            self._drop_from_list(keyword + 1, colon, ends, dropped)
            return
        # The block keeps its indentation, and this test compiles to nothing.
        start, end = self._start(node), self._tokens[colon].start
        self._edits.append((start, end, f"if {self._filled('True', start, end)}"))

    def rewrite_import(self, node: ast.Import | ast.ImportFrom, kept: list[ast.alias]) -> None:
        names = ", ".join(map(ast.unparse, kept))
        start, end = self._start(node), self._end(node)
        if isinstance(node, ast.Import):  # which takes no parentheses, and holds no comments
            line_ends = re.sub(r"\r\n?|\n", r"\\\g<0>", self._remains(start, end))
            text = f"import {line_ends}{names}"
        else:
            module = "." * node.level + (node.module or "")
            text = f"from {module} import {self._filled(names, start, end)}"
        self._edits.append((start, end, "lazy " * bool(getattr(node, "is_lazy", 0)) + text))

    def _drop_from_list(
        self, first: int, stop: int, ends: list[Position], dropped: list[bool]
    ) -> None:
        tokens, commas = self._tokens, [self._next(",", end) for end in ends[:-1]]
        depth = sum(
            (token.string == "(") - (token.string == ")")
            for token in tokens[first : commas[0]]
            if token.type == tokenize.OP
        )
        is_grouped = depth > 0
        bounds = [first - 1 + is_grouped, *commas, stop - is_grouped]
        last_kept = max(at for at, is_dropped in enumerate(dropped) if not is_dropped)
        remains = ""
        for at, (before, after) in enumerate(pairwise(bounds)):
            if not dropped[at]:
                continue
            if at > last_kept:
                start, end = tokens[before].start, tokens[after - 1].end
            else:
                start, following = tokens[before + 1].start, tokens[after + 1].start
                end = following if following[0] == tokens[after].end[0] else tokens[after].end
            self._edits.append((start, end, self._remains(start, end)))
            remains += self._remains(start, end)
        if not is_grouped and (remains or tokens[first].start[0] != tokens[stop].start[0]):
            self._edits.append((tokens[first].start, tokens[first].start, "("))
            self._edits.append((tokens[stop].start, tokens[stop].start, ")"))

    def _blank_lines(self, start: Position, newline: int) -> None:
        end = self._tokens[newline - 1].end
        if self._tokens[newline].start[0] > end[0]:  # a backslash leads to an empty line
            end = self._tokens[newline].start[0], 0
        rest = self._lines[end[0] - 1][end[1] :]
        if rest.strip() and start[0] == end[0]:  # a comment takes its place
            end = end[0], end[1] + len(rest) - len(rest.lstrip())
        else:
            start = start[0], 0
        self._edits.append((start, end, self._remains(start, end)))

    def _filled(self, text: str, start: Position, end: Position) -> str:
        """The text, over as many lines as the span that it replaces."""
        remains = self._remains(start, end)
        return f"({text}{remains})" if remains else text

    def _remains(self, start: Position, end: Position) -> str:
        """The comments and the line ends of a span."""
        pieces: list[str] = []
        for number in range(start[0], end[0]):
            line, comment = self._lines[number - 1], self._comments.get(number)
            pieces += f"  {comment}" if comment else "", line[len(line.rstrip("\r\n")) :]
        return "".join(pieces)

    def _between(self, start: Position, end: Position) -> str:
        text = "".join(self._lines[start[0] - 1 : end[0]])
        return text[start[1] : len(text) - len(self._lines[end[0] - 1]) + end[1]]

    def _start(self, node: Located) -> Position:
        return self._position(node.lineno, node.col_offset)

    def _end(self, node: Located) -> Position:
        return self._position(node.end_lineno or 0, node.end_col_offset or 0)

    def _position(self, line: int, offset: int) -> Position:
        """The tree counts UTF-8 bytes, and the tokens count characters."""
        return line, len(self._lines[line - 1].encode(errors="surrogateescape")[:offset].decode())

    def _index(self, position: Position) -> int:
        return bisect_left(self._tokens, position, key=lambda token: token.start)

    def _next(self, operator: str, position: Position) -> int:
        at = self._index(position)
        while self._tokens[at].string != operator:
            at += 1
        return at

    @cached_property
    def _every_token(self) -> list[TokenInfo]:
        lines = (line.rstrip("\r\n") + "\n" for line in self._lines)
        with warnings.catch_warnings(action="ignore"):
            return list(tokenize.generate_tokens(lines.__next__))

    @cached_property
    def _tokens(self) -> list[TokenInfo]:
        return [token for token in self._every_token if token.type not in _LAYOUT]

    @cached_property
    def _comments(self) -> dict[int, str]:
        tokens = self._every_token
        return {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
