"""Makes a command's parser from its function. It is argparse's, which no install conflicts with."""

import argparse
import inspect
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NoReturn, get_args, get_origin

from scopeline._cli.options import UsageError

_WIDTH = 80


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, usage: str, text: str) -> None:
        layout = partial(argparse.RawDescriptionHelpFormatter, max_help_position=26, width=_WIDTH)
        paragraphs = (
            paragraph if "\n  " in paragraph else textwrap.fill(paragraph, _WIDTH)
            for paragraph in inspect.cleandoc(text).split("\n\n")
        )
        super().__init__(
            name,
            f"{name} {usage}".rstrip(),
            "\n\n".join(paragraphs),
            formatter_class=layout,
            allow_abbrev=False,  # or each new option could break someone's script
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


class CommandParser(Parser):
    def __init__(self, command: Callable[..., object]) -> None:
        super().__init__(f"scopeline {command.__name__}", "[OPTIONS]", command.__doc__ or "")
        self.options: list[str] = []
        self._keeps_order = False
        for parameter in inspect.signature(command, eval_str=True).parameters.values():
            self._add(parameter)

    def values_of(self, words: Sequence[str]) -> dict[str, Any]:
        if "--" in words and not self._keeps_order:
            # Intermixed parsing loses a "--" in older Pythons. What follows it are paths.
            at = words.index("--")
            paths = (f"./{word}" if word[:1] == "-" != word else word for word in words[at + 1 :])
            words = [*words[:at], *paths]
        parse = self.parse_known_args if self._keeps_order else self.parse_known_intermixed_args
        values, unknown = parse(words)
        if unknown:
            self._refuse(unknown[0])
        return vars(values)

    def _add(self, parameter: inspect.Parameter) -> None:
        kind, declared = get_args(parameter.annotation)
        settings = dict(declared.settings)
        if parameter.default is not parameter.empty:
            settings["default"] = parameter.default
        for each in kind, *get_args(kind):
            if get_origin(each) is Literal:
                settings["choices"] = get_args(each)
        if "choices" in settings:
            settings["type"] = partial(_chosen, settings.pop("choices"))
        if declared.names is None:
            self.usage = f"{self.usage} {_spelled(settings['metavar'], settings['nargs'])}"
            self._keeps_order |= settings["nargs"] == argparse.REMAINDER
            self.add_argument(parameter.name, help=argparse.SUPPRESS, **settings)
            return
        if "metavar" in settings and settings.get("default"):
            settings["help"] += " By default %(default)s."
        names = declared.names or [f"--{parameter.name.replace('_', '-')}"]
        self.options += self.add_argument(*names, dest=parameter.name, **settings).option_strings

    def _refuse(self, word: str) -> NoReturn:
        from difflib import get_close_matches

        if not word.startswith("-"):
            raise UsageError(f"{word!r} is one argument too many")
        nearest = get_close_matches(word.partition("=")[0], self.options, 1)
        raise UsageError(f"there is no option {word}" + "".join(f": try {one}" for one in nearest))


def _chosen(choices: Sequence[str], text: str) -> str:
    if text not in choices:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(map(repr, choices))}")
    return text


def _spelled(metavar: str, nargs: str | None) -> str:
    return {"?": "[{}]", "*": "[{}...]", "+": "{}..."}.get(nargs or "", "{}").format(metavar)
