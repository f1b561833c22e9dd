"""Builds the wrapper of a decorated function.

It is compiled with the function's own parameters. Passing *args and **kwargs along would cost more
than the scope does, and a generator's bad arguments would raise at its first step, not at the call.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import keyword
import sys
import types
from collections.abc import Callable
from typing import Any

from scopeline._native import defer_counting, is_describing, traceable
from scopeline._recording.generators import (
    timed_async_context_manager,
    timed_async_generator,
    timed_context_manager,
    timed_generator,
)

Function = Callable[..., Any]

_FILE_NAME = "<scopeline wrapper>"
_TEMPLATE = """
def make(
    _scopeline_guard, _scopeline_function, _scopeline_generator, _scopeline_traceable,
    _scopeline_describing, _scopeline_described, _scopeline_type,
):
    {define} wrapper({parameters}):
        {body}
    return wrapper
"""
_CALL = "_scopeline_function({arguments})"
# The arguments are handed over, so that the function alone decides how long they live.
_CREATE = f"_scopeline_inner = {_CALL}; del ({{names}})\n        "
# torch.compile cannot enter a guard, but it can replace the function that hands one over.
_WITH = "with _scopeline_traceable(_scopeline_guard): return "
_PLAIN = "def", _WITH + _CALL
_COROUTINE = "async def", _CREATE + _WITH + "await _scopeline_inner"
_IF_DESCRIBING = (
    "if _scopeline_describing(): "
    "return {}_scopeline_described(_scopeline_guard, _scopeline_type, ({{named}}), {})\n        "
)
_OPERATOR = "def", _IF_DESCRIBING.format("", "_scopeline_function, {arguments}") + _PLAIN[1]
_ASYNC_OPERATOR = "async def", _IF_DESCRIBING.format("await ", _CALL) + _COROUTINE[1]
_GENERATOR = (
    "def",
    _CREATE + "return (yield from _scopeline_generator(_scopeline_guard, _scopeline_inner))",
)
_ANY_ARGUMENTS = "*args, **kwargs", "*args, **kwargs", "args, kwargs"
_CACHE_METHODS = "cache_clear", "cache_info", "cache_parameters"


class TimedCallable(functools.partial[Any]):
    """The wrapper of a callable that, unlike a function, is no method when a class holds it.

    It is a partial because inspect and torch.compile see through those.
    """

    __wrapped__: Function
    _decorator: Function

    if sys.version_info >= (3, 13):  # when a partial began to bind

        def __get__(self, instance: object, owner: object = None) -> TimedCallable:
            return self

    def __reduce__(self) -> Any:
        found: Any = sys.modules.get(self.__module__)
        for part in (name := self.func.__qualname__).split("."):
            found = getattr(found, part, None)
        return name if found is self else (self._decorator, (self.__wrapped__,))


def wrap(guard: Any, function: Function, operator_type: str | None, decorator: Function) -> Any:
    """`decorator` is what makes the same wrapper for a copy of the function."""
    if isinstance(function, types.MethodType):
        inner = wrap(guard, function.__func__, operator_type, decorator)
        return types.MethodType(inner, function.__self__)
    wrapper = _wrap_in_function(guard, function, operator_type)
    if _binds(function):
        return wrapper
    timed = TimedCallable(wrapper)
    functools.update_wrapper(timed, wrapper)
    timed.__wrapped__, timed._decorator = function, decorator
    return timed


def undecorated(value: Any) -> Any:
    """Without our wrappers, down to the first of any other decorator."""
    kind = type(value)
    if kind is types.MethodType and (inner := undecorated(value.__func__)) is not value.__func__:
        return types.MethodType(inner, value.__self__)
    is_ours = kind is TimedCallable or (
        kind is types.FunctionType and value.__code__.co_filename == _FILE_NAME
    )
    return undecorated(value.__wrapped__) if is_ours and hasattr(value, "__wrapped__") else value


def _binds(function: Function) -> bool:
    if isinstance(function, functools.partial):  # in 3.13 its __get__ only warns
        return sys.version_info >= (3, 14) and not isinstance(function, TimedCallable)
    return hasattr(type(function), "__get__")


def _wrap_in_function(guard: Any, function: Function, operator_type: str | None) -> Function:
    if _is_made_by(contextlib.contextmanager, function):
        wrapper: Any = timed_context_manager(guard, function)
    elif _is_made_by(contextlib.asynccontextmanager, function):
        wrapper = timed_async_context_manager(guard, function)
    elif _is(inspect.isasyncgenfunction, function):
        wrapper = timed_async_generator(guard, function)
    elif _is(inspect.iscoroutinefunction, function):
        wrapper = _compile(
            _ASYNC_OPERATOR if operator_type else _COROUTINE, guard, function, operator_type
        )
    elif _is(inspect.isgeneratorfunction, function):
        wrapper = _compile(_GENERATOR, guard, function)
    else:
        wrapper = _compile(_OPERATOR if operator_type else _PLAIN, guard, function, operator_type)

    functools.update_wrapper(
        wrapper,
        function,
        assigned=(*functools.WRAPPER_ASSIGNMENTS, *_CACHE_METHODS),
        # A callable object's attributes, such as a model's parameters, are not the wrapper's.
        updated=("__dict__",) if inspect.isroutine(function) else (),
    )
    # Code of its own: torch.compile and the interpreter both keep their caches on the code object.
    code = wrapper.__code__
    awaitable = getattr(function, "__code__", code).co_flags & inspect.CO_ITERABLE_COROUTINE
    wrapper.__code__ = code.replace(
        co_name=wrapper.__name__,
        co_qualname=wrapper.__qualname__,
        co_flags=code.co_flags | awaitable,
    )
    # Without the GIL, threads would fight over these reference counts. A local function is left
    # alone, as CPython leaves it: what it holds should go as soon as it does.
    if (
        isinstance(function, types.FunctionType)
        and not function.__code__.co_flags & inspect.CO_NESTED
    ):
        defer_counting(wrapper, guard, traceable, *wrapper.__closure__ or ())
    return wrapper  # type: ignore[no-any-return]


def _is(kind: Callable[[object], bool], function: Function) -> bool:
    return kind(function) or kind(type(function).__call__)


def _is_made_by(decorator: Function, function: Function) -> bool:
    return getattr(function, "__code__", None) is decorator(len).__code__


def _compile(
    form: tuple[str, str], guard: Any, function: Function, operator_type: str | None = None
) -> Any:
    texts = _parameter_texts(function) if isinstance(function, types.FunctionType) else None
    # In the function's own module, where FX looks for the functions that it must not trace.
    module = getattr(function, "__globals__", globals())
    make = types.FunctionType(_maker_code(form, *(texts or _ANY_ARGUMENTS)), module)
    describe = None
    if operator_type:
        from scopeline._recording.operators.calls import described, described_await

        describe = described if form is _OPERATOR else described_await
    wrapper = make(
        guard, function, timed_generator, traceable, is_describing, describe, operator_type
    )
    if texts:
        wrapper.__defaults__ = function.__defaults__
        wrapper.__kwdefaults__ = function.__kwdefaults__
    return wrapper


@functools.lru_cache(maxsize=256)
def _maker_code(
    form: tuple[str, str], parameters: str, arguments: str, names: str
) -> types.CodeType:
    define, body = form
    named = "".join(
        f"({name!r}, {name}), " for name in names.split(", ") if name not in ("", "self")
    )
    body = body.format(arguments=arguments, names=names, named=named)
    source = _TEMPLATE.format(define=define, parameters=parameters, body=body)
    namespace: dict[str, types.FunctionType] = {}
    exec(compile(source, _FILE_NAME, "exec", dont_inherit=True), {}, namespace)
    return namespace["make"].__code__


def _parameter_texts(function: types.FunctionType) -> tuple[str, str, str] | None:
    """The parameters, the arguments that pass them on, and their names, if all can be written."""
    code = function.__code__
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    by_keyword = [next(names) for _ in range(code.co_kwonlyargcount)]
    rest = ["*" + next(names)] if code.co_flags & inspect.CO_VARARGS else []
    others = ["**" + next(names)] if code.co_flags & inspect.CO_VARKEYWORDS else []
    bare = [name.lstrip("*") for name in positional + by_keyword + rest + others]
    if not all(map(_is_writable, bare)):
        return None

    arguments = positional + rest + [f"{name}={name}" for name in by_keyword] + others
    if code.co_posonlyargcount:
        positional.insert(code.co_posonlyargcount, "/")
    divider = ["*"] if by_keyword and not rest else rest
    return (
        ", ".join(positional + divider + by_keyword + others),
        ", ".join(arguments),
        ", ".join(bare),
    )


def _is_writable(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("_scopeline")
