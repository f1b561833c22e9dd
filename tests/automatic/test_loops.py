"""Steps and phases of loops that are written by hand."""

import copy
import gc
import io
import pickle
import threading
import time

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import scopeline
from scopeline import Profiler, Schedule, count, scope
from scopeline._findings.jobs import jobs_of
from scopeline.torch import observe
from scopeline.torch._phases import growth
from support.jobs import table
from support.phases import calls_of, counts_of, figures_of, outermost, series_of


class Net(nn.Module):
    def __init__(self, during=lambda: None):
        super().__init__()
        self.first, self.drop, self.last = nn.Linear(4, 4), nn.Dropout(), nn.Linear(4, 4)
        self.during = during

    def forward(self, x):
        self.during()
        return self.last(self.drop(self.first(x)))


def sgd(model):
    return torch.optim.SGD(model.parameters(), lr=0.01)


def loader(samples=22, **options):
    return DataLoader(TensorDataset(torch.ones(samples, 4)), batch_size=4, **options)


def train(model, optimizer, steps, after=lambda: None):
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.ones(3, 4)).sum().backward()
        optimizer.step()
        after()


def test_a_loop_with_no_loader(tmp_path):
    model = Net()
    with Profiler(auto=True) as profiler:
        time.sleep(0.02)
        train(model, sgd(model), 5)
    profiler.profile.save(tmp_path / "saved.json")
    for profile in profiler.profile, scopeline.load(tmp_path / "saved.json"):
        series = series_of(profile)
        assert counts_of(profile) == (1, 4, 12)
        assert (series.first_step, series.last_step) == (1, 4)
        assert (series.tokens, series.workers) == (None, None)
        assert 20e6 < series.start_up_ns <= profile.wall_ns - series.total_ns
        assert outermost(profile) == {"Net": 5, "(backward)": 5, "(optimizer)": 10}
        assert "with 1 warm-up step" in profile.report(view="steps")
        (rest,) = table(profile, "steps", "untracked")
        tracked = sum(
            r["total_ns"] for r in table(profile, "steps", "scope") if "/" not in r["path"]
        )
        assert rest["total_ns"] + tracked == series.total_ns


def test_a_loader_with_evaluation_and_checkpoints():
    model, batches, held_out = Net(), loader(), loader(8)
    optimizer, loss = sgd(model), nn.MSELoss()
    with Profiler(auto=True) as profiler:
        for _ in range(2):
            model.train()
            for (x,) in batches:
                loss(model(x), x).backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimizer.step()
            model.eval()
            with torch.no_grad():
                for (x,) in held_out:
                    loss(model(x), x)
            torch.save(model.state_dict(), io.BytesIO())
            pickle.dumps(x)
    calls = calls_of(profiler.profile)
    assert counts_of(profiler.profile) == (1, 11, 44 - 4)
    assert series_of(profiler.profile).workers == 0
    assert (calls["Net"], calls["(data)"], calls["(optimizer)"]) == (12, 2 * 8, 12)
    assert (calls["(evaluation)/Net"], calls["(evaluation)/MSELoss"]) == (4, 4)
    assert calls["(checkpoint)"] == 2


def test_accumulation_after_a_sanity_check():
    model = Net()
    optimizer = sgd(model)
    with Profiler(auto=True) as profiler:
        with torch.no_grad():
            for _ in range(4):
                model(torch.ones(7, 4))
        for number in range(12):
            model(torch.ones(2, 4)).sum().backward()
            if number % 3 == 2:
                optimizer.step()
    assert counts_of(profiler.profile) == (1, 3, 18)
    assert series_of(profiler.profile).last_step == 3


@pytest.mark.parametrize(("critics", "samples"), [(1, 25), (3, None)])
def test_a_gan(critics, samples):
    generator, critic = Net(), nn.Linear(4, 1)
    of_generator, of_critic = sgd(generator), sgd(critic)
    with Profiler(auto=True) as profiler:
        for _ in range(6):
            for _ in range(critics):
                critic(torch.ones(5, 4)).sum().backward()
                with torch.no_grad():
                    fake = generator(torch.ones(5, 4))
                critic(fake).sum().backward()
                of_critic.step()
            critic(generator(torch.ones(5, 4))).sum().backward()
            of_generator.step()
    assert counts_of(profiler.profile) == (1, 5, samples)
    assert "(evaluation)" not in profiler.profile


def test_an_optimizer_that_falls_out_of_use():
    model = Net()
    main, rare = sgd(model), sgd(model)
    with Profiler(auto=True) as profiler:
        train(model, main, 3)
        train(model, rare, 1)
        train(model, main, 25)
    assert counts_of(profiler.profile) == (1, 9, 27)


def test_a_frozen_teacher_is_forward():
    student, teacher = Net(), nn.Linear(4, 4).eval()
    optimizer = sgd(student)
    with Profiler(auto=True) as profiler:
        for _ in range(3):
            with torch.no_grad():
                target = teacher(x := torch.ones(3, 4))
            (student(x) - target).sum().backward()
            optimizer.step()
    assert counts_of(profiler.profile) == (1, 2, 6)
    assert outermost(profiler.profile)["Linear"] == 3


def test_with_no_optimizer_backward_ends_a_step():
    weight = torch.ones(3, requires_grad=True)
    with Profiler(auto=True) as profiler:
        for _ in range(4):
            (weight * weight).sum().backward()
    assert counts_of(profiler.profile) == (1, 3, None)
    assert calls_of(profiler.profile) == {"(backward)": 4}


def test_inference_through_two_models():
    embed, head, softmax = nn.Embedding(9, 4), nn.Linear(4, 2), nn.Softmax(1)
    with Profiler(auto=True) as profiler, torch.inference_mode():
        for _ in range(5):
            softmax(head(embed(torch.ones(2, 7, dtype=torch.long)).flatten(0, 1)))
    assert counts_of(profiler.profile) == (1, 4, 8)
    assert series_of(profiler.profile).tokens == 56


def test_a_model_in_a_dataset_ends_no_step():
    transform, model = nn.Linear(4, 4), Net()
    batches = DataLoader(range(8), 2, collate_fn=lambda _: transform(torch.ones(2, 4)))
    with Profiler(auto=True) as profiler, torch.no_grad():
        for x in batches:
            model(x)
    assert counts_of(profiler.profile) == (1, 3, 6)
    assert calls_of(profiler.profile)["(data)/Linear"] == 4


def test_a_closure_is_not_the_optimizers_time():
    model = Net()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=1)

    def closure():
        (loss := model(torch.ones(3, 4)).sum()).backward()
        return loss

    with Profiler(auto=True) as profiler:
        optimizer.step(closure)
        optimizer.step(closure=closure)
    assert outermost(profiler.profile).keys() == {"Net", "(backward)", "(optimizer)"}
    assert counts_of(profiler.profile)[:2] == (1, 1)


def test_exceptions_pass_and_leave_nothing_open():
    def fail(*_):
        raise KeyError("own")

    model, broken = Net(), Net(fail)
    optimizer, failing = sgd(model), sgd(model)
    failing.register_step_pre_hook(fail)
    actions = (
        failing.step,
        lambda: optimizer.step(fail),
        lambda: broken(torch.ones(3, 4)),
        lambda: next(iter(DataLoader(range(3), collate_fn=fail))),
    )
    with Profiler(auto=True) as profiler:
        for action in actions:
            with pytest.raises(KeyError, match="own"):
                action()
        train(model, optimizer, 3)
    assert counts_of(profiler.profile) == (1, 2, 6)
    assert calls_of(profiler.profile)["(backward)"] == 3
    assert not any(row.open for row in profiler.profile.rows())


def test_results_are_identical_and_everything_is_put_back():
    def weights():
        torch.manual_seed(0)
        model = Net(int)
        optimizer, batches = torch.optim.AdamW(model.parameters()), loader(shuffle=True)
        for (x,) in batches:
            model(x).square().sum().backward()
            optimizer.step()
        pickle.loads(pickle.dumps((model, optimizer, batches, torch.save)))
        return copy.deepcopy(model).first.weight

    def patched():
        owners = nn.Module, torch.optim.Optimizer, DataLoader, torch.serialization, nn.utils
        return [dict(vars(owner)) for owner in owners], torch.save, list(gc.callbacks)

    plain, before = weights(), patched()
    with Profiler(auto=True):
        assert torch.equal(weights(), plain)
    assert patched() == before


def test_a_window_on_warm_scopes_and_a_reset(clock):
    def in_steps(profile):
        return next(r["total_ns"] for r in table(profile, "steps", "scope") if r["path"] == "Net")

    model = Net(lambda: clock.advance(1000))
    optimizer = sgd(model)
    with Profiler(auto=True) as outer:
        train(model, optimizer, 5)
        with Profiler(auto=True) as inner:
            train(model, optimizer, 3)
        assert (counts_of(inner.profile), in_steps(inner.profile)) == ((1, 2, 6), 2000)
        assert in_steps(outer.reset()) == 7000
        train(model, optimizer, 2)
    assert (counts_of(outer.profile), in_steps(outer.profile)) == ((0, 2, 6), 2000)
    assert series_of(outer.profile).first_step == 8


def test_automatic_steps_drive_a_schedule():
    model = Net()
    with Profiler(auto=True, schedule=Schedule(skip=2, record=2, every=5)) as profiler:
        train(model, sgd(model), 11)
    assert counts_of(profiler.profile) == (0, 4, 12)
    assert outermost(profiler.profile)["Net"] == 4
    assert series_of(profiler.profile).last_step == 8


@pytest.mark.parametrize("schedule", [None, Schedule(skip=1), Schedule(record=1, every=2)])
def test_the_programs_own_steps_keep_their_meaning(clock, schedule):
    def steps(auto):
        model = Net(lambda: clock.advance(1000))
        with Profiler(auto=auto, schedule=schedule) as profiler:
            train(model, sgd(model), 5, lambda: profiler.step(10))
        return table(profiler.profile, "steps", "steps")

    assert steps(True) == steps(False)


@pytest.mark.parametrize("observes", [False, True])
def test_another_profiler_sees_nothing_of_it(clock, observes):
    def during():
        clock.advance(100)
        count("calls")
        gc.collect(0)
        with scope("inner"):
            clock.advance(10)

    def rows():
        model = Net(during)
        optimizer, loss = sgd(model), nn.MSELoss()
        with observe(model if observes else Net(), depth=0) as observation:
            if not observes:
                observation.remove()
            with Profiler(shapes=True) as own:
                for (x,) in loader():
                    with scope("step"):
                        loss(model(x), x).backward()
                        optimizer.step()
        profile = own.profile
        found = [(r.path, r.calls, r.total_ns, r.self_ns, r.counts) for r in profile.rows()]
        return found, len(profile.events()), len(profile._data.shapes()), profile.dropped

    plain = rows()
    with Profiler(auto=True) as automatic:
        assert rows() == plain
    assert counts_of(automatic.profile) == (1, 5, 18)


def test_a_collection_is_no_layers_time(clock):
    def slow(phase, _):
        clock.advance(500 * (phase == "start"))

    model = Net(lambda: (clock.advance(100), gc.collect(0)))
    with Profiler(auto=True) as profiler:
        gc.callbacks.append(slow)
        gc.disable()
        try:
            train(model, sgd(model), 3)
        finally:
            gc.enable()
            gc.callbacks.remove(slow)
    assert profiler.profile["Net/(gc)"].total_ns == 1500
    layer = next(one for one in profiler.profile._data.layers(True) if one.name == "Net")
    assert (layer.forward.total_ns, layer.forward.self_ns) == (300, 300)
    assert +jobs_of(profiler.profile._data)[0].phases == {"forward": 200, "gc": 1000}


def test_growth_is_put_down_to_its_stretch(monkeypatch):
    monkeypatch.setattr(growth, "_SECONDS_BETWEEN", 0)
    monkeypatch.setattr(growth, "_PAUSE_FOR_COST", 0)
    model, kept = Net(), []
    optimizer = sgd(model)
    with Profiler(auto=True) as profiler:
        for _ in range(4):
            model(torch.ones(3, 4)).sum().backward()
            kept.append(b"x" * 40_000_000)
            optimizer.step()
    found = figures_of(profiler.profile, "_growth")
    assert found["steps"] == 3
    assert [found["after backward"], found["heap after backward"]] == pytest.approx(
        [120e6] * 2, 0.05
    )
    first, _, last = series_of(profiler.profile).periods
    assert last.resident_bytes - first.resident_bytes == pytest.approx(80e6, rel=0.05)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_start_of_an_epoch_and_a_hook_are_told_apart():
    def watch(*_):
        time.sleep(0.03)

    model, batches = Net(), loader(12, num_workers=1)
    model.last.register_forward_hook(watch)
    with Profiler(auto=True) as profiler:
        for _ in range(3):
            for (x,) in batches:
                model(x).sum().backward()
    calls = calls_of(profiler.profile)
    assert (calls["(data)/(start workers)"], calls["(data)/(first batch)"]) == (3, 3)
    assert any("watch (test_loops.py" in one.where for one in profiler.profile.findings())


def test_batches_that_another_thread_fetches_are_counted_at_the_model():
    model, batches = Net(), []
    with Profiler(auto=True) as profiler, torch.no_grad():
        (thread := threading.Thread(target=lambda: batches.extend(loader()))).start()
        thread.join()
        for (x,) in batches:
            model(x)
    assert counts_of(profiler.profile) == (1, 5, 18)


def test_compilation_is_a_phase_and_breaks_no_graph():
    model = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    optimizer = sgd(model)

    def forward(x):
        return model(x).sum()

    with Profiler(auto=True) as profiler:
        torch._dynamo.reset()
        compiled = torch.compile(forward, backend="aot_eager", fullgraph=True)
        for size in 2, 3, 3, 3, 3:  # the second compiles again
            compiled(torch.ones(size, 4)).backward()
            optimizer.step()
    calls = calls_of(profiler.profile)
    assert counts_of(profiler.profile)[:2] == (2, 3)
    assert calls["(compile forward)"] == calls["(backward)/(compile backward)"] + 1 == 2
    assert calls["(compiled forward)"] == 5


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_compiled_optimizer():
    model = Net()
    optimizer = torch.optim.Adam(model.parameters())
    step = torch.compile(lambda: optimizer.step(), backend="eager")
    with Profiler(auto=True) as profiler:
        for number in range(12):
            model(torch.ones(3, 4)).sum().backward()
            if number % 2:
                step()
    assert calls_of(profiler.profile)["(optimizer)/(compiled Adam.step)"] == 6
    assert series_of(profiler.profile).last_step == 5
    assert not any(row.open for row in profiler.profile.rows())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("breaks", [False, True])
def test_inference_through_a_compiled_function(breaks):
    model = nn.Linear(4, 4)

    def predict(x):
        x = model(x)
        if breaks:
            torch._dynamo.graph_break()
        return x.softmax(-1)

    with Profiler(auto=True) as profiler, torch.no_grad():
        torch._dynamo.reset()
        compiled = torch.compile(predict, backend="eager")
        for _ in range(10):
            compiled(torch.ones(3, 4))
    assert counts_of(profiler.profile) == (1, 9, None)


def test_a_second_fold_keeps_the_steps_of_the_first():
    with Profiler(auto=True) as profiler:
        for steps in 20, 10:
            train(model := Net(), sgd(model), steps)
    assert counts_of(profiler.profile)[:2] == (1, 29)


def annotated(x: torch.Tensor, path: str):
    with torch.autograd.profiler.record_function("block"):
        torch.save(x, path)
        return x + 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:::torch")
def test_torchscript_still_takes_what_is_patched(tmp_path):
    with Profiler(auto=True):
        assert torch.jit.script(annotated)(torch.ones(1), str(tmp_path / "x.pt")) == 2
