"""Drives a decorated generator, which counts as one call and is timed only while it runs.

Whatever is thrown in is passed on, GeneratorExit included, so the generator alone decides how it
ends. No value stays referenced across a yield: it may be a large tensor.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from scopeline._native import GeneratorCall, traceable


def timed_generator(guard: Any, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    call = GeneratorCall(guard)
    resume, suspend, send = call.resume, call.suspend, generator.send
    advance: Callable[[Any], Any] = send
    passing: list[Any] = [None]
    try:
        while True:
            resume()
            try:
                passing.append(advance(passing.pop()))
            except StopIteration as stop:
                return stop.value
            suspend()
            try:
                passing.append((yield passing.pop()))
                advance = send
            except BaseException as error:
                passing.append(error)
                advance = generator.throw
    finally:
        call.finish()


def timed_async_generator(
    guard: Any, function: Callable[..., AsyncGenerator[Any, Any]]
) -> Callable[..., AsyncGenerator[Any, Any]]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        del args, kwargs
        call = GeneratorCall(guard)
        passing: list[Any] = [_first_step(generator)]
        try:
            while True:
                call.resume()
                try:
                    passing.append(await passing.pop())
                except StopAsyncIteration:
                    return
                call.suspend()
                try:
                    passing.append(generator.asend((yield passing.pop())))
                except BaseException as error:
                    passing.append(generator.athrow(error))
        finally:
            call.finish()

    return wrapper


def timed_context_manager(guard: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    """What a user means to time is the block, not the making of the manager."""

    @contextmanager
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with traceable(guard), function(*args, **kwargs) as value:
            yield value

    return wrapper


def timed_async_context_manager(guard: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    @asynccontextmanager
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with guard:
            async with function(*args, **kwargs) as value:
                yield value

    return wrapper


def _first_step(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hides the generator from the event loop, which would close it and its wrapper at once."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=(lambda _: None) if hooks.finalizer else None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
