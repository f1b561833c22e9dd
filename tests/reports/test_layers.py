"""The layers view."""

import pytest

from scopeline import Profiler, scope

torch = pytest.importorskip("torch")

from models.nets import Spend, view_rows  # noqa: E402
from scopeline.torch import observe  # noqa: E402

nn = torch.nn


class Chain(nn.Module):
    def __init__(self, *blocks):
        super().__init__()
        self.h = nn.ModuleList(blocks)

    def forward(self, x):
        for block in self.h:
            x = block(x)
        return x


class Attention(nn.Module):
    def __init__(self, clock, forward, backward=0):
        super().__init__()
        self.norm = Spend(clock, forward, backward)

    def forward(self, x):
        return self.norm(x)


class FeedForward(Attention):
    pass


class Uneven(nn.Module):
    def __init__(self, clock, times):
        super().__init__()
        self._clock, self._times = clock, iter(times)

    def forward(self, x):
        self._clock.advance(next(self._times))
        return x


def leaf():
    return torch.ones(2, requires_grad=True)


def record(model, action=None, calls=1):
    with observe(model), Profiler() as profiler:
        for _ in range(calls):
            action() if action else model(leaf())
    return profiler.profile


def layers(profile, kinds=("layer",), **options):
    """(name, modules, forward, backward)"""
    return [
        (
            row["name"],
            row["modules"],
            *(row[key] and row[key]["total_ns"] for key in ("forward", "backward")),
        )
        for row in view_rows(profile, "layers", **options)
        if row["kind"] in kinds
    ]


def test_a_child_stays_under_its_own_class_in_a_mixed_list(clock):
    model = Chain(*(kind(clock, time) for kind, time in [(Attention, 1), (FeedForward, 40)] * 2))
    profile = record(model)
    assert layers(profile) == [
        ("Chain", 1, 82, None),
        ("Chain/h.* (FeedForward)", 2, 80, None),
        ("Chain/h.* (FeedForward)/norm", 2, 80, None),
        ("Chain/h.* (Attention)", 2, 2, None),
        ("Chain/h.* (Attention)/norm", 2, 2, None),
    ]
    assert "(Attention) (Attention)" not in profile.report("layers")


def test_t5_keeps_the_positions_within_a_block(clock):
    transformers = pytest.importorskip("transformers")
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_heads": 2, "num_layers": 3, "vocab_size": 9}
    model, tokens = transformers.T5Model(transformers.T5Config(**sizes)), torch.ones(1, 2).long()
    found = layers(record(model, lambda: model(tokens, decoder_input_ids=tokens)))
    norms = {name: count for name, count, *_ in found if name.endswith("/layer_norm")}
    assert norms == {
        f"T5Model/{stack}/block.*/layer.{at}/layer_norm": 3
        for stack, size in (("encoder", 2), ("decoder", 3))
        for at in range(size)
    }


@pytest.fixture
def generation(clock):
    model = nn.Sequential(Uneven(clock, [100, 1, 2, 3]))
    with observe(model), Profiler() as profiler, scope("request"):
        for phase in "prefill", "decode", "decode", "decode":
            with scope(phase):
                model(leaf())
    return profiler.profile


def test_the_users_scopes_keep_their_calls_apart(generation):
    assert layers(generation) == [
        ("prefill/Sequential", 1, 100, None),
        ("prefill/Sequential/0", 1, 100, None),
        ("decode/Sequential", 1, 6, None),
        ("decode/Sequential/0", 1, 6, None),
    ]
    assert layers(generation, ["class"])[:2] == [
        ("prefill/Uneven", 1, 100, None),
        ("decode/Uneven", 1, 6, None),
    ]


def test_match_finds_a_scope(generation):
    rows = view_rows(generation, "layers", match="decode")
    assert [(row["scope"], row["forward"]["calls"]) for row in rows] == [("request/decode", 3)] * 4
    assert layers(generation, match="request") == layers(generation)


def test_scopes_inside_a_forward_pass_keep_calls_apart_too(clock):
    class Generator(Chain):
        def forward(self, x):
            for phase in "prefill", "decode", "decode":
                with scope(phase):
                    self.h[0](x)
            for at in 1, 2:
                with scope(f"block {at}"):
                    self.h[at](x)

    model = Generator(Uneven(clock, [100, 1, 2]), Spend(clock, 5), Spend(clock, 5))
    assert layers(record(model))[1:] == [
        ("Generator/prefill/h.0", 1, 100, None),
        ("Generator/h.*", 2, 10, None),
        ("Generator/decode/h.0", 1, 3, None),
    ]


def train(model, *phases):
    with scope(phases[0]):
        loss = model(leaf()).sum()
    for phase in phases[1:]:
        with scope(phase):
            loss.backward(retain_graph=True)


def test_backward_stays_beside_forward_though_each_has_a_scope(clock):
    model = Spend(clock, 1, 20)
    profile = record(model, lambda: train(model, "forward", "backward"))
    assert layers(profile, ["layer", "rest"]) == [
        ("Spend", 1, 1, 20),
        ("(unattributed)", None, None, 0),
    ]

    def epoch():
        with scope("train"):
            train(model, "forward", "backward")
        train(model, "eval")

    assert layers(record(model, epoch), ["layer", "rest"]) == [
        ("train/forward/Spend", 1, 1, 20),
        ("eval/Spend", 1, 1, None),
        ("train/forward/(unattributed)", None, None, 0),
    ]


def test_backward_stands_alone_where_its_forward_is_not_known(clock):
    model = Spend(clock, 1, 20)
    profile = record(model, lambda: (train(model, "forward", "backward"), train(model, "eval")))
    assert sorted(layers(profile)) == [
        ("backward/Spend", 1, None, 20),
        ("eval/Spend", 1, 1, None),
        ("forward/Spend", 1, 1, None),
    ]
    assert sorted(layers(record(model, lambda: train(model, "forward", "one", "other")))) == [
        ("forward/Spend", 1, 1, None),
        ("one/Spend", 1, None, 20),
        ("other/Spend", 1, None, 20),
    ]


@pytest.mark.parametrize(
    ("blocks", "slow", "calls"), [(6, 3, 1), (6, 0, 2), (6, 0, 20), (6, 5, 20), (3, 1, 3)]
)
def test_a_slow_block_has_its_own_rows(clock, blocks, slow, calls):
    model = Chain(*(Attention(clock, 200 if at == slow else 10) for at in range(blocks)))
    rest = blocks - 1
    assert layers(record(model, calls=calls))[1:] == [
        (f"Chain/h.{slow}", 1, 200 * calls, None),
        (f"Chain/h.{slow}/norm", 1, 200 * calls, None),
        ("Chain/h.*", rest, 10 * rest * calls, None),
        ("Chain/h.*/norm", rest, 10 * rest * calls, None),
    ]


def test_a_block_that_is_slow_only_in_backward(clock):
    model = Chain(*(Spend(clock, 10, 200 if at == 1 else 10) for at in range(3)))
    profile = record(model, lambda: model(leaf()).sum().backward(), 2)
    assert layers(profile)[1:] == [("Chain/h.1", 1, 20, 400), ("Chain/h.*", 2, 40, 40)]


def test_a_slow_layer_in_a_block_and_one_that_is_wide_in_all(clock):
    times = [(100, 1, 1), (100, 30, 1), (100, 1, 1)]
    model = Chain(*(nn.Sequential(*(Spend(clock, time) for time in three)) for three in times))
    assert [row[:3] for row in layers(record(model, calls=2))[2:]] == [
        ("Chain/h.*/0", 3, 600),
        ("Chain/h.1/1", 1, 60),
        ("Chain/h.*/*", 5, 10),
    ]


@pytest.mark.parametrize(
    ("odd", "times"),
    [
        (0, [5000]),
        (0, [5000, 10]),
        (0, [5000, 5000, *[10] * 18]),
        (2, [10, 5000, 10]),
        (2, [*[10] * 19, 5000]),
        (2, [25] * 20),
    ],
)
def test_a_warm_up_a_hiccup_or_a_small_difference_still_folds(clock, odd, times):
    model = Chain(*(Uneven(clock, times if at == odd else [10] * 20) for at in range(4)))
    assert [row[:2] for row in layers(record(model, calls=len(times)))] == [
        ("Chain", 1),
        ("Chain/h.*", 4),
    ]
