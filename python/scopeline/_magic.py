"""The %%scopeline magic of IPython."""

import ast
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand, output_can_be_silenced
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display

from scopeline._profile import Profile
from scopeline._profiler import Profiler


def register(shell: Any) -> None:
    @no_var_expand
    @output_can_be_silenced
    @magic_arguments()
    @argument("variable", nargs="?", help="A name to keep the Profile under.")
    @argument("--device", choices=("cpu", "cuda"), help="With cuda, time scopes on the GPU too.")
    @argument("--events", type=int, help="The size of each thread's buffer of latest calls.")
    def scopeline(line: str, cell: str) -> object:
        """Records the scopes that a cell runs, and displays the report, after an error too."""
        options = vars(parse_argstring(scopeline, line))
        variable = options.pop("variable")
        if variable and not variable.isidentifier():
            raise UsageError(f"{variable!r} cannot be the name of a variable")
        try:
            profiler = Profiler(
                **{key: value for key, value in options.items() if value is not None}
            )
        except ValueError as error:
            raise UsageError(str(error)) from None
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
        display(profile)
    else:
        print(profile.report(), end="")
