"""Short names for kernels, whose signatures run to thousands of characters."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable

_LONGEST, _MOST_WORDS = 76, 3
_QUALIFIERS = re.compile(r"^void |\(anonymous namespace\)::|\b(?:\w+::)+")
_WORD = re.compile(r"\w+")
# What nearly every instance of a template says.
_FILLER = re.compile(
    r"\d\w*|lambda|operator|const|void|char|bool|int|long|unsigned|true|false|[aA]rray"
    r"|TensorIterator\w*|\w*OffsetCalculator|gpu_kernel\w*|(Load|Store)With\w*Cast"
)


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Names that differ stay different."""
    alike: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[_gist(name)].append(name)
    short: dict[str, str] = {}
    for gist, group in alike.items():
        marks = _differences(group) if len(group) > 1 else [""]
        short |= {
            name: f"{gist} [{mark}]" if mark else gist
            for name, mark in zip(group, marks, strict=True)
        }
    return short


def _gist(name: str) -> str:
    """The function, and the first words of its template arguments that say what it does."""
    plain = _QUALIFIERS.sub("", name)
    if signature := re.match(r"(\w+)(<.*>)?\(.*\)$", plain) or re.match(r"(\w+)(<.*>)$", plain):
        function, arguments = signature[1], _template_arguments(signature[2] or "")
        words = [
            one for one in dict.fromkeys(_WORD.findall(arguments)) if not _FILLER.fullmatch(one)
        ]
        plain = function + f"<{', '.join(words[:_MOST_WORDS])}>" * bool(words)
    elif len(name) <= _LONGEST:
        return name
    return plain if len(plain) <= _LONGEST else f"{plain[: _LONGEST - 31]}...{plain[-28:]}"


def _template_arguments(text: str) -> str:
    depth = 0
    for bracket in re.finditer("[<>]", text):
        depth += 1 if bracket[0] == "<" else -1
        if depth == 0:
            return text[: bracket.start()]
    return text


def _differences(names: list[str]) -> list[str]:
    """The words at the first places where they differ, or else a checksum."""
    marks: list[list[str]] = [[] for _ in names]
    for words in zip(*(_WORD.findall(name) for name in names), strict=False):
        extended = [[*mark, word[-24:]] for mark, word in zip(marks, words, strict=True)]
        if len(set(map(tuple, extended))) > len(set(map(tuple, marks))):
            marks = extended
        if len(marks[0]) == _MOST_WORDS:
            break
    texts = [", ".join(mark) for mark in marks]
    return [
        text if texts.count(text) == 1 else f"{zlib.crc32(name.encode(errors='replace')):08x}"
        for name, text in zip(names, texts, strict=True)
    ]
