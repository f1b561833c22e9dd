import copy
import gc
import io
import pickle
import weakref

import greenlet
import pytest
import torch
from torch import nn

from models.nets import Net, Spend, kernels
from scopeline import Profiler, perf_guard, scope
from scopeline.torch import observe
from support.checks import calls, figures, in_thread, run_python


def record(model, *inputs, **options):
    with observe(model, **options), Profiler() as profiler:
        model(*inputs)
    return profiler.profile


def test_names_follow_the_calls_under_the_enclosing_guard():
    model = Net()
    with observe(model), perf_guard("info") as perf:
        model(torch.ones(2, 4))
        model.h[1].fc(torch.ones(4))
    assert calls(perf.profile) == {
        "info": 1,
        "info/Net": 1,
        **{f"info/Net/h.{at}{rest}": 1 for at in (0, 1) for rest in ("", "/fc", "/act")},
        "info/Net/head": 1,
        "info/h.1.fc": 1,
    }
    assert perf.profile["info/Net/h.0"].parts == ("info", "Net", "h.0")
    assert [row.name for row in perf.profile.rows(category="ReLU")] == ["act", "act"]


def test_times_and_scopes_inside_a_module(clock):
    class Marked(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = Spend(clock, forward=30)

        def forward(self, x):
            clock.advance(5)
            with scope("mine"):
                return self.inner(x)

    assert figures(record(Marked(), torch.ones(1)), "total_ns", "self_ns") == {
        "Marked": (35, 5),
        "Marked/mine": (30, 0),
        "Marked/mine/inner": (30, 30),
    }


def test_a_shared_module_counts_once_for_each_call_under_the_name_that_its_caller_knows():
    shared = nn.ReLU()
    model = nn.Sequential(nn.Sequential(shared), nn.Sequential(nn.Tanh(), shared), shared)
    assert calls(record(model, torch.ones(1))) == {
        "Sequential": 1,
        **{f"Sequential/{path}": 1 for path in ("0", "0/0", "1", "1/0", "1/1", "2")},
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"depth": 0}, []),
        ({"depth": 1}, ["h.0", "h.1", "head"]),
        ({"classes": nn.Linear}, ["h.0.fc", "h.1.fc", "head"]),
        ({"classes": ["Block", nn.ReLU]}, ["h.0", "h.0/act", "h.1", "h.1/act"]),
        ({"names": "*.act"}, ["h.0.act", "h.1.act"]),
        ({"names": ["h.1*", "head"], "classes": "Linear"}, ["h.1.fc", "head"]),
    ],
)
def test_filters(options, expected):
    profile = record(Net(), torch.ones(4), **options)
    assert sorted(profile) == ["Net", *(f"Net/{path}" for path in expected)]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: observe(len), TypeError, "torch.nn.Module"),
        (lambda: observe(Net(), depth=-1), ValueError, "depth"),
        (lambda: observe(Net(), classes=[3]), TypeError, "classes"),
        (lambda: observe(Net(), names=nn.Linear), TypeError, "names"),
        (lambda: observe(Net(), names="atn"), ValueError, r"h\.0 \(Block\)"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_two_observations_of_one_model_count_once_and_end_in_any_order():
    model, x = Net(), torch.ones(4)
    first, second = observe(model), observe(model, depth=0)
    with Profiler() as profiler:
        model(x)
        first.remove()
        first.remove()
        model(x)
        second.remove()
        model(x)
    assert (profiler.profile["Net"].calls, profiler.profile["Net/head"].calls) == (2, 1)


def test_models_of_one_class_stay_apart():
    student, teacher, unobserved = Net(), Net(), Net()
    with observe(student, depth=0), observe(teacher, depth=0), Profiler() as profiler:
        for model in student, teacher, teacher, unobserved:
            model(torch.ones(4))
    assert calls(profiler.profile) == {"Net": 1, "Net (2)": 2}


def test_other_threads_and_a_module_that_holds_its_parent():
    model = Net()
    model.head.owner = model
    with observe(model, depth=0), Profiler() as profiler:
        in_thread(model, torch.ones(4))
    assert calls(profiler.profile) == {"Net": 1}


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_exception_ends_every_scope_and_comes_out_unchanged(error):
    model, raised = Net(), error("mine")

    def fail(*_):
        raise raised

    model.h[1].fc.register_forward_hook(fail)
    with Profiler() as profiler:
        with pytest.raises(error) as caught, observe(model):
            model(torch.ones(4))
        with scope("after"):
            pass
    assert caught.value is raised
    assert profiler.profile["Net/h.1/fc"].calls == profiler.profile["after"].calls == 1
    assert not profiler.profile.dropped


def test_calls_that_end_out_of_turn_on_greenlets():
    main = greenlet.getcurrent()

    class Waiting(nn.Module):
        def forward(self):
            main.switch()

    waiting, model = Waiting(), Net()
    with observe(model, depth=0), Profiler() as profiler:
        with observe(waiting):
            for one in [greenlet.greenlet(waiting) for _ in range(2)] * 2:
                one.switch()
        model(torch.ones(4))
    assert profiler.profile["Net"].calls == 1


def test_removing_in_the_middle_of_a_call():
    model = Net()
    observation = observe(model)
    model.h[0].fc.register_forward_hook(lambda *_: observation.remove())
    with Profiler() as profiler:
        model(torch.ones(4)).sum().backward()
    assert calls(profiler.profile) == {"Net": 1, "Net/h.0": 1, "Net/h.0/fc": 1}


@pytest.mark.parametrize("make", [Net, lambda: nn.LSTM(4, 4)])
def test_copies_and_files_hold_nothing_of_ours(make):
    model = make()
    attributes = [list(vars(module)) for module in model.modules()]
    with observe(model), Profiler() as profiler:
        model(torch.ones(1, 4))
        file = io.BytesIO()
        torch.save(model, file)
        copies = [copy.deepcopy(model), copy.copy(model), pickle.loads(pickle.dumps(model))]
        for weight in copies[0].parameters():
            weight.data.zero_()
        assert not copies[0](torch.ones(1, 4))[0].any()
        assert [list(vars(module)) for module in model.modules()] == attributes
    assert b"scopeline" not in file.getvalue()
    assert profiler.profile[type(model).__name__].calls == 1


def test_pytorch_is_left_as_found_also_when_the_model_just_goes():
    def patched():
        owners = nn.Module, torch.autograd.Variable, torch.utils.checkpoint._recomputation_hook
        return [dict(vars(owner)) for owner in owners]

    observe(Net()).remove()
    before, model = patched(), Net()
    with observe(model):
        assert patched() != before
    assert patched() == before

    observe(model)
    with Profiler(shapes=True):
        model(torch.ones(4)).sum().backward()
    gone = weakref.ref(model.head.weight)
    gc.disable()
    del model
    is_gone = gone() is None
    gc.enable()
    assert is_gone
    assert patched() == before


def test_no_tensor_is_kept_alive():
    model = Net()
    gc.disable()
    try:
        with observe(model, ops=True), Profiler(shapes=True, memory=True) as profiler:
            x = torch.ones(3, 4)
            y = model(x)
            y.sum().backward()
            gone = weakref.ref(x), weakref.ref(y)
            del x, y
            assert [one() for one in gone] == [None, None]
    finally:
        gc.enable()
    assert "float32[3,4]" in profiler.profile.report("ops")


def test_a_fused_layer_stays_fused_and_its_children_are_listed():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    x = torch.randn(2, 3, 8)
    with torch.no_grad():
        plain = kernels(lambda: layer(x))
        with observe(layer) as observation, Profiler() as profiler:
            assert kernels(lambda: layer(x)) == plain
    assert "aten::_transformer_encoder_layer_fwd" in plain
    assert list(profiler.profile) == ["TransformerEncoderLayer"]
    assert {"self_attn", "linear1", "norm2"} < set(observation.never_called())


def test_operators_are_those_that_torch_sees():
    model, x = Net(), torch.ones(2, 4)
    with observe(model, ops=True), Profiler() as profiler:
        y = model(x)
        x.sin()
        y.sum().backward()
    profile = profiler.profile
    assert torch.equal(y, model(x))
    assert profile["Net/h.0/fc/aten::addmm"].calls == profile["Net/h.1/aten::add_"].calls == 1
    assert profile["(backward)/Net/head/aten::mm"].calls == 2
    assert not profile.rows(match="sin")
    (addmm,) = profile.rows("name", match="aten::addmm")
    assert addmm.calls == kernels(lambda: model(x)).count("aten::addmm")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_tracing_and_scripting_an_observed_model():
    model, x = Net(), torch.ones(2, 4)
    with observe(model), Profiler(shapes=True, memory=True):
        made = torch.fx.symbolic_trace(model), torch.jit.trace(model, x), torch.jit.script(model)
        assert all(torch.equal(one(x), model(x)) for one in made)
    assert calls(record(made[2], x)) == {"Net": 1}


def test_every_model_is_observed_as_it_is_called():
    run_python("""
        import gc, torch
        from torch import nn
        from scopeline import Profiler
        from scopeline._integrations import every_model

        every_model.attach()
        model = nn.Sequential(nn.Linear(2, 2))
        with Profiler() as profiler:
            for _ in range(3):
                nn.MSELoss()(model(torch.ones(2)), torch.ones(2)).backward()
        found = {row.path: row.calls for row in profiler.profile.rows()}
        for path in "Sequential/0", "MSELoss", "(backward)/Sequential/0", "(backward)/MSELoss":
            assert found[path] == 3, found

        model[0] = nn.Sequential(nn.Tanh(), model[0])
        with Profiler() as profiler:
            model(torch.ones(2))
        found = set(profiler.profile)
        assert found == {"Sequential" + end for end in ("", "/0", "/0/0", "/0/1")}, found

        counts = []
        with Profiler():
            for _ in range(2):
                for _ in range(200):
                    model[:1](torch.ones(2))  # a new model each time
                gc.collect()
                counts.append(len(gc.get_objects()))
        assert counts[1] - counts[0] < 50, counts
    """)


def test_other_views_point_to_the_layers_view_where_it_says_more():
    profile = record(Net(), torch.ones(2, 4))
    assert "layers view" not in profile.report()
    assert "layers view is shorter" in profile.report(top=2)
    assert "a module's class" in profile.report(match="Linear")
    assert "a module's class" not in profile.report(match="Conv2d")


def test_many_modules_that_come_and_go():
    kept = nn.Sequential(*(nn.Identity() for _ in range(300)))
    with observe(kept), Profiler() as profiler:
        for _ in range(10):
            passing = nn.ModuleList(nn.ReLU() for _ in range(100))
            observe(passing).remove()
            for module in passing:
                module(torch.ones(1))
            kept(torch.ones(1))
    assert calls(profiler.profile) == {
        "Sequential": 10,
        **{f"Sequential/{at}": 10 for at in range(300)},
    }


@pytest.mark.parametrize("way", ["instance", "class", "__getattribute__"])
def test_a_modules_own_way_of_being_called_is_kept(way):
    class Own(nn.Identity):
        if way == "class":
            _call_impl = staticmethod(str)
        if way == "__getattribute__":

            def __getattribute__(self, name):
                return str if name == "_call_impl" else super().__getattribute__(name)

    model = Own()
    if way == "instance":
        model._call_impl = str
    with observe(model), Profiler() as profiler:
        assert model(7) == "7"
    assert profiler.profile["Own"].calls == 1
