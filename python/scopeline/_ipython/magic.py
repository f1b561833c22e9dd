"""The %%scopeline magic of IPython."""

import ast
from argparse import SUPPRESS, ArgumentParser
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand, output_can_be_silenced
from IPython.display import display

from scopeline._profile import Profile
from scopeline._recording.profiler import Profiler


class _Options(ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False, argument_default=SUPPRESS)
        self.add_argument("variable", nargs="?", default=None)
        self.add_argument("--device")
        self.add_argument("--events", type=int)
        self.add_argument("--shapes", action="store_true")
        self.add_argument("--memory", action="store_true")
        self.add_argument("--flops", action="store_true")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. %%scopeline? lists the options.")


def register(shell: Any) -> None:
    @no_var_expand
    @output_can_be_silenced
    def scopeline(line: str, cell: str) -> object:
        """Records the scopes that a cell runs, and displays the report, after an error too.

        %%scopeline [VARIABLE] [--device cpu|cuda] [--events N] [--shapes] [--memory] [--flops]

        The options are those of Profiler. The Profile is kept in VARIABLE.
        """
        profiler, variable = _parsed(line)
        statements, last_value = _compiled(shell, cell)
        try:
            with profiler:
                exec(statements, shell.user_global_ns, shell.user_ns)
                return eval(last_value, shell.user_global_ns, shell.user_ns)
        finally:
            if variable:
                shell.user_ns[variable] = profiler.profile
            _show(shell, profiler.profile)

    shell.register_magic_function(scopeline, "cell")


def _parsed(line: str) -> tuple[Profiler, str | None]:
    options = vars(_Options().parse_args(line.split()))
    variable = options.pop("variable")
    if variable and not variable.isidentifier():
        raise UsageError(f"{variable!r} cannot be the name of a variable")
    try:
        return Profiler(**options), variable
    except ValueError as error:
        raise UsageError(str(error)) from None


def _compiled(shell: Any, cell: str) -> tuple[Any, Any]:
    """Not run_cell(), which would swallow an error, so that "Run all" went on past it."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source, shell.execution_count, raw_code=cell)
    module = shell.transform_ast(shell.compile.ast_parse(source, name))
    has_value = module.body and isinstance(module.body[-1], ast.Expr)
    value = ast.Expression(module.body.pop().value) if has_value else ast.parse("None", mode="eval")
    return shell.compile(module, name, "exec"), shell.compile(value, name, "eval")


def _show(shell: Any, profile: Profile) -> None:
    if "text/html" in shell.display_formatter.active_types:
        display(profile)  # type: ignore[no-untyped-call]
    else:
        print(profile.report(), end="")
