"""FLOPs by layer, against PyTorch's own counter."""

import pickle
import threading
import time

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import scopeline
from models.nets import view_rows
from resources.architectures import ARCHITECTURES, gpt2, tokens
from scopeline import Profiler, Schedule, scope
from scopeline.torch import observe
from scopeline.torch._flops import counter, operators
from support.torch_references import reference_counter

pytestmark = pytest.mark.filterwarnings("ignore")

LENGTHS = 8, 12, 8, 12, 16, 8


def counted(model, run, **options):
    with observe(model, **options), Profiler(flops=True) as profiler, scope("all"):
        run()
    return profiler.profile


def reference(run):
    with reference_counter() as counter:
        run()
    return counter


def agrees(model, run):
    return counted(model, run)["all"].flops == reference(run).get_total_flops() > 0


@pytest.fixture
def operators_seen(monkeypatch):
    seen = []
    monkeypatch.setattr(
        counter, "operator_of", lambda func: seen.append(func) or operators.operator_of(func)
    )
    return seen


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_training_with_changing_lengths(name):
    model, batch = ARCHITECTURES[name]()
    model.train()
    assert agrees(model, lambda: [model(**batch(one)).loss.backward() for one in LENGTHS])


@pytest.mark.parametrize("name", ["gpt2", "t5", "vit", "resnet"])
def test_each_layer(name):
    model, batch = ARCHITECTURES[name]()
    model.train()
    profile = counted(model, lambda: [model(**batch(one)).loss.backward() for one in LENGTHS])
    forward = reference(lambda: [model(**batch(one)) for one in LENGTHS]).get_flop_counts()
    ours = {".".join(row.parts[1:]): row.flops for row in profile.rows(category="module")}
    theirs = {key: sum(counts.values()) for key, counts in forward.items() if key != "Global"}
    assert {key: flops for key, flops in ours.items() if flops} == theirs
    for row in profile.rows(category="backward"):
        if row.category in ("backward,Linear", "backward,Conv1D"):
            assert row.flops == 2 * ours[".".join(row.parts[2:])]


def test_steady_steps_meet_no_operator(operators_seen):
    model, batch = gpt2()
    with observe(model), Profiler(flops=True):
        for step in range(12):
            operators_seen.clear()
            model(**batch(8)).loss.backward()
            assert operators_seen or step > 0
    assert operators_seen == []


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_generation_with_a_growing_cache(mode):
    model = gpt2()[0].eval()

    def run():
        for _ in range(2):
            with mode():
                model.generate(tokens(4), max_new_tokens=5, min_new_tokens=5, pad_token_id=0)

    assert agrees(model, run)


def test_fused_attention_is_counted():
    class Attention(nn.Module):
        def forward(self, x):
            return nn.functional.scaled_dot_product_attention(x, x, x)

    model = Attention()
    profile = counted(model, lambda: model(torch.ones(2, 3, 16, 8)))
    assert profile["all/Attention"].flops == 2 * (2 * 2 * 3 * 16 * 16 * 8)


class Checkpointed(nn.Module):
    def __init__(self, reentrant):
        super().__init__()
        self.block, self.reentrant = nn.Sequential(nn.Linear(8, 8), nn.Tanh()), reentrant

    def forward(self, x):
        return checkpoint(self.block, x, use_reentrant=self.reentrant)


@pytest.mark.parametrize("reentrant", [False, True])
def test_recomputation_is_apart(reentrant):
    model, x = Checkpointed(reentrant), torch.ones(4, 8, requires_grad=True)
    profile = counted(model, lambda: [model(x).sum().backward() for _ in range(3)])
    row = view_rows(profile, "layers")[0]
    once = 3 * 2 * 4 * 8 * 8
    assert [row[one]["flops"] for one in ("forward", "backward", "recompute")] == [
        once,
        2 * once,
        once,
    ]


class Routed(nn.Module):
    """How much it computes depends on the values that it is given."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(8, 8))

    def forward(self, x):
        return x[x[:, 0] > 0] @ self.weight


def test_work_that_depends_on_values_is_counted_each_time():
    model = Routed()
    batches = [torch.arange(16.0)[:, None].repeat(1, 8) - step % 5 for step in range(30)]
    assert agrees(model, lambda: [model(x).sum().backward() for x in batches])


def test_state_that_grows_inside_a_module():
    class Remembering(nn.Module):
        def forward(self, x):
            self.past = torch.cat([self.past, x])
            return x @ self.past.T

    model = Remembering()

    def run():
        model.past = torch.ones(0, 8)
        for _ in range(5):
            model(torch.ones(1, 8))

    assert agrees(model, run)


def test_passes_in_any_order_and_of_any_part():
    model = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 4))
    target = torch.ones(4, 16)

    def run():
        for _ in range(3):
            small, large = model(torch.ones(2, 8)), model(torch.ones(6, 8))
            small.sum().backward()
            large.sum().backward()
            for one in model:
                torch.autograd.grad(model(torch.ones(2, 8)).sum(), one.weight)
            model[0].requires_grad_(False)
            model(torch.ones(2, 8)).sum().backward()
            model[0].requires_grad_(True)

    # Its own tracker of modules refuses autograd.grad.
    assert counted(model, run)["all"].flops == 3 * 2 * (
        (2 + 6) * (2 * 64 + 3 * 32) + 2 * (2 * 64 + 2 * 32) + 2 * (64 + 2 * 32) + 2 * (64 + 2 * 32)
    )
    profile = counted(
        model,
        lambda: [
            (model(torch.ones(2, 8)) @ target[:, :width]).sum().backward() for width in (4, 16, 4)
        ],
    )
    assert profile["all/(backward)/(unattributed)"].flops == 2 * 2 * 4 * 24


def test_a_shared_module_and_scopes_inside_one():
    class Twice(nn.Module):
        def __init__(self):
            super().__init__()
            self.a = self.b = nn.Linear(8, 8)

        def forward(self, x):
            with scope("gram"):
                gram = x.T @ x
            return self.b(self.a(gram))

    model = Twice()
    profile = counted(model, lambda: [model(torch.ones(4, 8)) for _ in range(3)])
    assert profile["all/Twice/gram"].flops == 3 * 2 * 8 * 4 * 8
    assert profile["all/Twice/a"].flops == 6 * 2 * 8 * 8 * 8
    assert profile.rows("name", match="Twice")[0].flops == profile["all"].flops


def test_what_has_no_formula_is_named_and_none():
    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.lstm, self.head = nn.LayerNorm(8), nn.LSTM(8, 8), nn.Linear(8, 2)

        def forward(self, x):
            return self.head(self.lstm(self.norm(x))[0])

    model = Tagger()
    profile = counted(model, lambda: model(torch.ones(3, 2, 8)))
    flops = {row.name: row.flops for row in profile.rows()}
    assert flops == {"all": None, "Tagger": None, "lstm": None, "norm": None, "head": 2 * 6 * 8 * 2}
    text = " ".join(profile.report("layers").split())
    assert "There is no formula for mkldnn_rnn_layer" in text
    assert "sums leave them out: native_layer_norm" in text


def test_a_compiled_model_is_not_given_a_part_of_its_flops():
    class Partly(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 8)

        def forward(self, x):
            return self.second(self.first(x))

    model, graphs = Partly(), []
    model.second.compile(backend=lambda graph, inputs: graphs.append(graph) or graph)
    model.second.forward = lambda x: x @ model.second.weight
    profile = counted(model, lambda: [model(torch.ones(2, 8)) for _ in range(3)])
    assert len(graphs) == 1
    assert (profile["all/Partly"].flops, profile["all/Partly/first"].flops) == (
        None,
        3 * 2 * 2 * 64,
    )


@pytest.mark.parametrize("flops", [False, True])
def test_a_model_that_is_all_compiled_says_why_it_has_no_flops(flops, tmp_path):
    torch.compiler.reset()
    model = torch.compile(nn.Sequential(nn.Linear(8, 8), nn.ReLU()), backend="eager")
    with observe(model), Profiler(flops=flops) as profiler, torch.no_grad():
        model(torch.ones(2, 8))
    profiler.profile.save(tmp_path / "run.json")
    for profile in profiler.profile, scopeline.load(tmp_path / "run.json"):
        text = " ".join(profile.report("layers").split())
        assert ("There is no formula for torch.compile" in text) == flops
        assert profile["Sequential"].flops is None


@pytest.mark.parametrize("options", [{}, {"ops": True}])
def test_results_keep_their_last_bits(options):
    class Product(nn.Linear):
        """Under a dispatch mode its gradient has another formula."""

        def forward(self, x):
            return nn.functional.dropout(super().forward(x), 0.01).add(2).prod(1)

    model = Product(16, 16)

    def gradient():
        torch.manual_seed(0)
        model.zero_grad()
        model(torch.randn(32, 16)).sum().backward()
        return model.weight.grad

    plain, found = gradient(), []
    reference(lambda: found.append(gradient()))
    assert not torch.equal(found.pop(), plain)
    counted(model, lambda: found.append(gradient()), **options)
    assert torch.equal(found.pop(), plain)


def test_the_programs_own_counter_still_counts():
    model = nn.Linear(8, 8)
    inner = []
    profile = counted(model, lambda: inner.append(reference(lambda: model(torch.ones(4, 8)))))
    assert profile["all"].flops == inner[0].get_total_flops() == 2 * 4 * 64


def test_counting_time_is_in_no_row(monkeypatch, clock):
    figures = operators.Operator.figures
    monkeypatch.setattr(
        operators.Operator, "figures", lambda *given: clock.advance(10**6) and figures(*given)
    )

    class Timed(nn.Linear):
        def forward(self, x):
            clock.advance(100)
            return super().forward(x)

    model = nn.Sequential(Timed(8, 8))
    profile = counted(model, lambda: [model(torch.ones(4, 8)) for _ in range(2)])
    assert profile.wall_ns > 10**6
    times = [(row.total_ns, row.self_ns, row.max_ns) for row in profile.rows()]
    assert times == [(200, 0, 200), (200, 0, 100), (200, 200, 100)]


def test_threads_that_overlap():
    model, barrier = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8)), threading.Barrier(4)

    def work(rows):
        barrier.wait()
        for _ in range(50):
            with scope(f"rows {rows}"):
                model(torch.ones(rows, 8, requires_grad=True)).sum().backward()
            time.sleep(0)

    with observe(model), Profiler(flops=True) as profiler:
        threads = [threading.Thread(target=work, args=[rows]) for rows in range(1, 5)]
        [one.start() for one in threads]
        [one.join() for one in threads]
    for rows in range(1, 5):
        assert profiler.profile[f"rows {rows}"].flops == 50 * 3 * 2 * 2 * rows * 64


def test_schedules_resets_and_files(tmp_path):
    model, once = nn.Linear(8, 8), 2 * 4 * 64
    with (
        observe(model),
        Profiler(flops=True, schedule=Schedule(skip=2, record=1, every=2)) as profiler,
    ):
        for _ in range(8):
            model(torch.ones(4, 8))
            profiler.step()
        first = profiler.reset()
        model(torch.ones(4, 8))
    first.save(tmp_path / "a.json")
    for same in first, scopeline.load(tmp_path / "a.json"), pickle.loads(pickle.dumps(first)):
        assert same["Linear"].flops == 3 * once
    assert profiler.profile["Linear"].flops == once


def test_a_call_that_raises_leaves_no_mode_behind():
    model = nn.Linear(8, 8)
    with observe(model), Profiler(flops=True) as profiler:
        with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
            model(torch.ones(4, 7))
        assert torch._C._len_torch_dispatch_stack() == 0
        model(torch.ones(4, 8))
    assert profiler.profile["Linear"].flops == 2 * 4 * 64


def test_vmap_hides_no_batch():
    model = nn.Sequential(nn.Linear(32, 32))
    assert agrees(model, lambda: [torch.vmap(model)(torch.ones(size, 32)) for size in (2, 100)])


class Fused(nn.Module):
    """Its own product has as many rows as `choose` says."""

    def __init__(self, choose):
        super().__init__()
        self.weight, self.choose = nn.Parameter(torch.ones(8, 8)), choose

    def forward(self, x):
        return self.choose(x) @ self.weight


def rows_from(start):
    return torch.arange(start, start + 16.0)[:, None].expand(16, 8)


def test_a_warm_up_on_constant_input_fixes_no_masks_count():
    model = Fused(lambda x: x[x[:, 0] > 0])
    assert agrees(model, lambda: [model(rows_from(start)) for start in [1] * 20 + [-5, -9, -2]])


def test_a_count_that_rests_on_a_number_is_checked_again():
    model = Fused(lambda x: x[: int(x[0, 0].item())])
    profile = counted(model, lambda: [model(rows_from(start)) for start in [1] * 8 + [2] * 1000])
    rows = profile["all"].flops / (2 * 8 * 8)
    assert rows == 8 + 63 + 2 * (1000 - 63)
