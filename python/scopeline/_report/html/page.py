"""Puts a template, its styles and its scripts together."""

import base64
import gzip
import hashlib
import json
import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from scopeline._native import VERSION, printable
from scopeline._report import formatting
from scopeline._report.section import Column, Section

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(r'^import [^;]+ from "\./([\w-]+\.js)";\n', re.MULTILINE)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff]")
_GZIP_LEVEL = 4  # higher levels take twice as long, for a page a twentieth smaller


def render(template: str, script: str, **values: object) -> str:
    code = _with_imports(script)
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    styles = "".join(map(_text, sorted(_FOLDER.glob("styles/*.css"))))
    inlined = {"script": Markup(code), "script_digest": digest, "styles": Markup(styles)}
    return _environment().get_template(template).render(version=VERSION, **inlined, **values)


def packed(data: object) -> str:
    """For unpack() in data.js. Base64 holds nothing that could end the element around it."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), _GZIP_LEVEL, mtime=0)).decode()


def _with_imports(entry: str) -> str:
    """A module and all that it imports, as one module. So their top-level names must differ."""
    joined: dict[str, str] = {}

    def add(name: str) -> None:
        source = _text(_FOLDER / "scripts" / name)
        for imported in _IMPORT.findall(source):
            if imported not in joined:
                add(imported)
        joined[name] = _IMPORT.sub("", source)

    add(entry)
    return "".join(joined.values())


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _shortened(name: str) -> str:
    """It loses its middle: the start says what it is, and the end which one."""
    name = formatting.brief(name)
    return name if len(name) <= 56 else f"{name[:28]}…{name[-27:]}"


def _is_text(column: Column) -> bool:
    return column.format in (formatting.text, formatting.path)


def _measured_columns(section: Section) -> list[Column]:
    return [c for c in section.columns if any(c.value(row) is not None for row in section.rows)]


def _shown(value: object) -> object:
    return _in_order(printable(value)) if type(value) is str else value


def _in_order(text: str) -> str:
    """Right-to-left names would swap places with what follows them. As inOrder() in format.js."""
    return re.sub("(?=/|: )", "\u200e", text) if _RIGHT_TO_LEFT.search(text) else text


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in "duration", "count", "percent", "rate", "counted":
        environment.filters[name] = getattr(formatting, name)
    environment.filters |= {"shortened": _shortened, "measured_columns": _measured_columns}
    environment.tests["text"] = _is_text
    environment.globals["formatting"] = formatting
    return environment
