import asyncio
import contextlib
import copy
import functools
import inspect
import json
import math
import pickle

import pytest

from scopeline import Profiler, operator, perf_guard, scope
from support.checks import calls, figures


@scope
def module_level(value: int = 1) -> int:
    """Doubles."""
    return 2 * value


def test_keeps_what_introspection_sees():
    assert (module_level.__name__, module_level.__doc__) == ("module_level", "Doubles.")
    assert module_level.__module__ == __name__
    assert str(inspect.signature(module_level)) == "(value: int = 1) -> int"
    assert inspect.isfunction(module_level)


def test_each_wrapper_has_code_of_its_own():
    first, second = (scope("a")(lambda: None) for _ in range(2))
    assert first.__code__ is not second.__code__


def test_a_bare_decorator_is_named_after_the_function():
    class Model:
        @scope
        def forward(self):
            return self

        @scope
        @classmethod
        def build(cls):
            return cls

        @scope("helper")
        @staticmethod
        def helper(value):
            return value

    with Profiler() as profiler:
        model = Model()
        assert (model.forward(), model.build(), model.helper(3)) == (model, Model, 3)
        assert module_level() == 2
    assert set(profiler.profile) == {"Model.forward", "Model.build", "helper", "module_level"}


def test_every_kind_of_parameter_passes_through():
    def function(a, b=2, /, c=3, *rest, d, e=5, **others):
        return a, b, c, rest, d, e, others

    def keywords_only(*, wrapper, _scopeline_guard=1):
        return wrapper, _scopeline_guard

    decorated = scope(function)
    for args, kwargs in [((1,), {"d": 4}), ((1, 0, 0, 7, 8), {"d": 4, "e": 0, "a": 9})]:
        assert decorated(*args, **kwargs) == function(*args, **kwargs)
    with pytest.raises(TypeError, match=r"function\(\) missing 1 required keyword-only"):
        decorated(1)
    assert scope(keywords_only)(wrapper=0) == (0, 1)


def test_other_callables(clock):
    class Layer:
        def __call__(self, value):
            return value

    class Waiter:
        async def __call__(self):
            await asyncio.sleep(0)
            clock.advance(5)

    with Profiler() as profiler:
        assert scope(Layer())(1) == 1
        assert scope(functools.partial(max, 4))(2) == 4
        asyncio.run(scope(Waiter())())
    assert figures(profiler.profile) == {"Waiter": (1, 5), "Layer": (1, 0), "max": (1, 0)}


class Adder:
    def __init__(self, amount):
        self.amount = amount

    def __call__(self, value):
        return value + self.amount

    async def later(self, value):
        return self(value)


@pytest.mark.parametrize("decorator", [scope("timed"), operator(name="timed")])
@pytest.mark.parametrize("target", [abs, Adder(4), Adder(4).__call__, scope("inner")(abs)])
def test_what_was_no_method_of_a_class_does_not_become_one(decorator, target):
    class Holder:
        held = decorator(target)

    with Profiler() as profiler:
        assert (Holder().held(-2), Holder.held(-2)) == (2, 2)
    assert profiler.profile["timed"].calls == 2
    assert inspect.signature(Holder().held) == inspect.signature(target)


def test_what_was_a_method_stays_one():
    class Text(str):
        loud = scope(str.upper)
        cached = scope(functools.cache(lambda self: self * 2))

    assert (Text("a").loud(), Text("a").cached()) == ("A", "aa")


def test_a_bound_or_partial_coroutine_function_stays_one():
    for later in Adder(1).later, functools.partial(Adder.later, Adder(1)):
        assert inspect.iscoroutinefunction(scope(later))
        assert asyncio.run(scope(later)(1)) == 2


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_callable_object_is_copied_with_its_scope(copied):
    adder = Adder(1)
    copies = copied(scope("plain")(adder)), copied(operator(adder, name="described"))
    adder.amount = 100
    with Profiler() as profiler:
        assert [one(1) for one in copies] == [2, 2]
    assert calls(profiler.profile) == {"plain": 1, "described": 1}
    assert [row.name for row in profiler.profile.rows(category="operator")] == ["described"]


@pytest.mark.parametrize("target", [dict, 3, property(len)])
def test_refuses_what_is_no_function(target):
    with pytest.raises(TypeError, match="decorates a function"):
        scope("a")(target)


@pytest.mark.parametrize(("module", "name"), [(json, "dumps"), (math, "gamma")])
def test_a_decorated_function_pickles_by_name(monkeypatch, module, name):
    monkeypatch.setattr(module, name, decorated := scope(getattr(module, name)))
    assert pickle.loads(pickle.dumps(decorated)) is decorated


def test_recursion_by_path_and_by_name(clock):
    @scope
    def descend(levels):
        clock.advance(1)
        if levels > 1:
            descend(levels - 1)

    with Profiler() as profiler:
        descend(3)
    assert figures(profiler.profile) == {
        "descend": (1, 3),
        "descend/descend": (1, 2),
        "descend/descend/descend": (1, 1),
    }
    by_name = figures(profiler.profile, "calls", "total_ns", "self_ns", "mean_ns", by="name")
    assert by_name == {"descend": (3, 3, 3, 2)}


def test_perf_guard_prints_for_each_outermost_call(capsys):
    @perf_guard
    def countdown(left):
        return left and countdown(left - 1)

    countdown(2)
    countdown(0)
    assert capsys.readouterr().err.count("countdown Time line:") == 2


def test_a_coroutine_includes_its_waits(clock):
    @scope
    async def fetch(value):
        asyncio.get_running_loop().call_soon(clock.advance, 50)
        await asyncio.sleep(0)
        return value

    assert inspect.iscoroutinefunction(fetch)
    with Profiler() as profiler:
        coroutine = fetch(3)
        clock.advance(1000)
        assert asyncio.run(coroutine) == 3
    assert figures(profiler.profile) == {"fetch": (1, 50)}


def test_a_cancelled_coroutine_is_counted():
    @scope
    async def forever():
        await asyncio.Event().wait()

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(forever(), 0.001)

    with Profiler() as profiler:
        asyncio.run(main())
    assert calls(profiler.profile) == {"forever": 1}


def test_over_a_context_manager_it_times_the_block(clock):
    @scope
    @contextlib.contextmanager
    def autocast():
        with contextlib.suppress(KeyError):
            yield "value"

    @scope
    @contextlib.asynccontextmanager
    async def connection():
        yield

    async def main():
        async with connection():
            clock.advance(2)

    with Profiler() as profiler, autocast() as value:
        asyncio.run(main())
        clock.advance(5)
        raise KeyError
    assert value == "value"
    assert figures(profiler.profile) == {"autocast": (1, 7), "autocast/connection": (1, 2)}


def test_over_a_cache_it_keeps_the_caches_methods():
    cached = scope(functools.cache(abs))
    assert (cached(-1), cached(-1), cached.cache_info().hits) == (1, 1, 1)
