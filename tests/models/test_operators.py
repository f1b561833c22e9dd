import asyncio
import collections
import contextlib
import dataclasses
import json
import logging
import pickle
import random

import numpy as np
import pytest
import torch

from models.nets import view_rows
from scopeline import Profiler, load, operator, scope
from scopeline.torch import observe
from support.checks import calls, in_thread, run_python
from support.command import scopeline

FIELDS = "real", "reserved", "max_real", "max_reserved"


@operator
def identity(x):
    return x


def inputs_of(value):
    with Profiler(shapes=True, memory=True) as profiler:
        assert identity(value) is value
    (row,) = view_rows(profiler.profile, "caffe2")
    return row["inputs"] + row["arguments"]


def sizes_of(*results):
    with Profiler(memory=True) as profiler:
        for result in results:
            identity(result)
    stats = profiler.profile.memory_stats()
    return [stats["CPU_identity"][f"{field}_memory_size"] for field in FIELDS] if stats else None


def test_the_caffe2_block_describes_inputs_as_they_came_in(clock):
    @operator(name="flatten")
    def in_place(x, bias, order="C", *, scale=1.5):
        clock.advance(1_250_000)
        x.resize((6,), refcheck=False)
        return x, bias

    with Profiler(shapes=True) as profiler:
        in_place(np.zeros((2, 3), "float32"), bias=torch.ones(4, dtype=torch.int8))
    assert profiler.profile["flatten"].total_ns == 1_250_000
    assert profiler.profile.report("caffe2") == (
        "--------- Starting operator in_place op#0 ---------\n"
        "Input 0: Tensor x of type float32. Dims: (2,3,):\n"
        "Input 1: Tensor bias of type int8. Dims: (4,):\n"
        "Argument 0: order: C\n"
        "Argument 1: scale: 1.5\n"
        "Output 0: Tensor output[0] of type float32. Dims: (6,):\n"
        "Output 1: Tensor output[1] of type int8. Dims: (4,):\n"
        "--------- Finished operator in_place in 1.25 ms ---------\n"
    )


def test_a_modules_settings_are_its_arguments_and_follow_changes():
    model = torch.nn.Dropout(0.5)
    with observe(model), Profiler(shapes=True) as profiler:
        model(torch.ones(2))
        model.eval().p = 0.1
        model(torch.ones(2))
    assert [row["arguments"] for row in view_rows(profiler.profile, "caffe2")] == [
        "training: True, p: 0.5, inplace: False",
        "training: False, p: 0.1, inplace: False",
    ]


class Echo(torch.nn.Module):
    def forward(self, x=None, y=None, *rest, **named):
        return self._answer


def test_a_modules_call_is_described_the_same_whatever_calls_came_before(caplog, clock):
    ones, changing = torch.ones(2), [torch.ones(1)]
    values = [
        *(ones, torch.ones(3), ones.double(), ones.to("meta"), torch.nn.Parameter(ones)),
        *(None, 0, False, 0.0, -0.0, 1, True, "1", "x" * 90, object(), range(2), torch.int8),
        *((ones,), (ones, 1), ((ones, (2,)),), changing, {"a": ones}, np.ones(2), np.int8(1)),
    ]
    pick, reused = random.Random(0).choice, Echo()

    def block_of(module, answer, args, kwargs):
        vars(module)["_answer"] = answer
        with observe(module) if module is not reused else contextlib.nullcontext():
            module(*args, **kwargs)
        return caplog.messages[-1].splitlines()[1:]

    logger = logging.getLogger("ops")
    with caplog.at_level(logging.INFO), observe(reused), Profiler(shapes=True, logger=logger):
        for value in values + values[::-1]:
            changing[0] = torch.ones(pick((1, 2, 3)))
            for call in (
                (pick(values), (value,), {}),
                (ones, (), {"x": ones, "y": value}),
                (ones, (), {"y": ones, "x": value}),
                (ones, (ones, ones, value), {}),
                (value, (), {}),
            ):
                assert block_of(reused, *call) == block_of(Echo(), *call)
    assert "Input 0: Tensor x of type float64. Dims: (2,):" in caplog.text


def test_ids_are_stable_and_recurrent_steps_keep_their_order():
    gate, step = operator(lambda x, t: x, name="gate"), operator(lambda x, t: x, name="step")

    @operator
    def rnn(x):
        for t in range(2):
            with scope("between"):
                step(gate(x, t), t)

    with Profiler(shapes=True) as profiler:
        for _ in range(2):
            rnn(identity(np.ones(1)))
    found = [(row["id"], row["arguments"]) for row in view_rows(profiler.profile, "caffe2")]
    steps = [(f"1-{at}", f"t: {t}") for t in range(2) for at in range(2)]
    assert found == [("0", ""), *steps, ("1", "")] * 2


def test_time_for_each_shape_adds_up_to_the_row(clock):
    @operator
    def work(x, fail=False):
        clock.advance(len(x))
        return 1 / (not fail)

    with Profiler(shapes=True) as profiler:
        for length in 10, 500, 10:
            work(np.ones(length))
        in_thread(work, np.ones(500))
        with pytest.raises(ZeroDivisionError):
            work(np.ones(10), fail=True)
    rows = view_rows(profiler.profile, "ops")
    assert [(row["inputs"], row["calls"], row["total_ns"]) for row in rows] == [
        ("x: float64[500]", 2, 1000),
        ("x: float64[10]", 3, 30),
    ]
    assert profiler.profile["work"].total_ns == 1030


class Hostile:
    def __repr__(self):
        raise AssertionError("repr was called")

    __str__ = __len__ = __iter__ = __bool__ = __repr__
    shape = dtype = property(__repr__)


@dataclasses.dataclass
class Batch:
    ids: object


def cyclic():
    loop = [np.ones(1)]
    loop += [loop] * 5
    return loop


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: np.float32(0.5), "x: 0.5"),
        (lambda: np.zeros(()), "x: float64[]"),
        (lambda: collections.UserDict(ids=np.ones(1)), "x.ids: float64[1]"),
        (lambda: [np.ones(3)] * 10**5, "x: float64[100000,?]"),
        (lambda: torch.tensor(1), "x: int64[]"),
        (lambda: np.ones((0, 3), "U2"), "x: <U2[0,3]"),
        (lambda: torch.ones(2, 3).to_sparse(), "x: float32[2,3]"),
        (lambda: torch.ones(2, device="meta"), "x: float32[2] meta"),
        (lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]), "x: float32[?]"),
        (torch.nn.UninitializedParameter, "x: float32[?]"),
        (lambda: {"a": (np.ones(1, "i1"), 2)}, "x.a[0]: int8[1]x.a[1]: 2"),
        (lambda: collections.namedtuple("Pair", "k v")(np.ones(1), ()), "x.k: float64[1]x.v: ()"),
        (lambda: Batch(np.ones(2, "u1")), "x.ids: uint8[2]"),
        (lambda: [np.ones((at, 3), "u1") for at in range(500)], "x: uint8[500,?,3]"),
        (lambda: list(range(10**6)), "x: [0, 1, 2, 3, 4, 5, 6, 7, ...]"),
        (lambda: 10**5000, "x: <int>"),
        (lambda: "long" * 100, f"x: {'long' * 20}..."),
        (lambda: torch.bfloat16, "x: torch.bfloat16"),
        (lambda: {Hostile(): Hostile()}, "x.?: <Hostile>"),
        (Hostile, "x: <Hostile>"),
        (list, "x: []"),
    ],
)
def test_odd_values_are_described(make, expected):
    assert inputs_of(make()) == expected


def test_a_cycle_ends():
    assert inputs_of(cyclic()).startswith("x[0]: float64[1], x[1][0]: float64[1]")


def test_dalis_fields():
    buffer = np.zeros((10, 7), "u1")
    assert sizes_of(buffer[:3]) == [[21], [70], [7], [24]]
    assert sizes_of(torch.zeros(10, 7)[:3]) == [[84], [280], [28], [94]]
    assert sizes_of([buffer[0], np.zeros(30, "u1")]) == [[37], [100], [30], [70]]
    assert sizes_of([buffer]) == [[70], [70], [70], [70]]
    assert sizes_of(np.lib.stride_tricks.sliding_window_view(buffer[0], 6))[1] == [70]
    # Each field is a maximum of its own.
    assert sizes_of(np.zeros((100, 2), "u1"), np.zeros((1, 50), "u1")) == [[200], [200], [50], [50]]
    several = np.zeros((0, 4)), None, np.float32(1), torch.ones(2, device="meta")
    assert sizes_of(several) == [[0, None, 4, None]] * 4
    assert sizes_of("text", torch.ones(2).to_sparse()) is None


def test_named_outputs_keep_their_place_when_others_come_and_go():
    with Profiler(memory=True) as profiler:
        identity({"loss": np.zeros(1, "u1"), "logits": np.zeros(16, "u1")})
        identity({"logits": np.zeros(8, "u1")})
    rows = view_rows(profiler.profile, "memory")
    assert [
        (row["name"], row["real_memory_size"], row["latest_real_memory_size"]) for row in rows
    ] == [("logits", 16, 8), ("loss", 1, None)]


def test_a_tensor_subclass_does_not_see_the_describing_and_a_fake_one_has_no_size():
    seen = []

    class Watching(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, *arguments, **options):
            seen.append(function)
            return super().__torch_function__(function, *arguments, **options)

    assert inputs_of(torch.ones(2).as_subclass(Watching)) == "x: float32[2]"
    assert seen == []
    assert sizes_of(torch._subclasses.FakeTensorMode().from_tensor(torch.ones(2))) is None


def test_placement_follows_the_devices_with_no_framework_imported():
    run_python("""
        import sys, types
        from scopeline import Profiler, operator, scope

        class ndarray:
            shape, dtype, nbytes = (4, 2), "float16", 16
            data = types.SimpleNamespace(device_id=1, mem=types.SimpleNamespace(size=512))
        ndarray.__module__ = "cupy"
        host = type("ndarray", (), {"__module__": "numpy", "shape": (), "dtype": "u1", "nbytes": 1})

        move = operator(lambda x: ndarray(), name="move")
        with Profiler(memory=True, shapes=True) as profiler, scope("info"):
            move(move(host()))
        stats = profiler.profile.memory_stats()
        assert sorted(stats) == ["GPU_info/move", "MIXED_info/move"]
        assert stats["GPU_info/move"]["max_reserved_memory_size"] == [128]
        assert "float16[4,2] cuda:1" in profiler.profile.report("ops")
        assert not {"numpy", "torch"} & set(sys.modules)
    """)


def test_the_memory_view_has_the_latest_value_and_the_hint():
    with Profiler(memory=True) as profiler:
        identity(np.zeros((4, 999_999), "u1"))
        identity(np.zeros((2, 500), "u1"))
    assert profiler.profile.report("memory").splitlines()[1].split() == [
        *("CPU_identity", "[0]", "1kB", "4MB", "4MB", "1MB", "999,999")
    ]
    assert "shapes=True" in profiler.profile.report("ops")


def test_each_window_keeps_what_it_asked_for_and_reset_forgets():
    with Profiler(memory=True) as outer:
        identity(np.ones(1))
        with Profiler(shapes=True) as inner:
            identity(np.ones(2))
            inner.reset()
            identity(np.ones(3))
        identity(np.ones(4))
    assert [row["inputs"] for row in view_rows(inner.profile, "ops")] == ["x: float64[3]"]
    assert view_rows(outer.profile, "memory")[0]["calls"] == 4
    assert not inner.profile.memory_stats()
    assert not view_rows(outer.profile, "ops")


def test_shapes_and_calls_are_capped_and_counted():
    x = np.ones(70_000)
    with Profiler(shapes=True, events=10) as profiler:
        for length in range(len(x)):
            identity(x[:length])
    rows = view_rows(profiler.profile, "ops", sort="calls")
    assert (rows[0]["inputs"], rows[0]["calls"], len(rows)) == ("(other)", 4464, 65_537)
    assert profiler.profile.dropped == {"shapes": 4464, "operator_calls": 69_990, "events": 69_990}
    assert view_rows(profiler.profile, "caffe2")[-1]["inputs"] == "x: float64[69999]"


def test_a_logger_gets_each_block_as_it_ends(caplog, clock):
    with caplog.at_level(logging.INFO):
        with Profiler(shapes=True, logger=logging.getLogger("ops")) as profiler:
            identity({"%s\x1b\n": np.ones(1)})
            assert caplog.messages == [profiler.snapshot().report("caffe2").rstrip("\n")]
        with Profiler(shapes=True):
            identity(1)
    assert len(caplog.messages) == 1
    assert "\x1b" not in caplog.messages[0]
    with pytest.raises(ValueError, match="shapes=True"):
        Profiler(logger=logging.getLogger("ops"))


def test_details_survive_saving_pickling_and_merging(tmp_path):
    profiles = []
    for at, shape in enumerate([(2, 8), (16, 2)]):
        with Profiler(shapes=True, memory=True) as profiler, scope("info"):
            identity(np.zeros(shape, "u1"))
            in_thread(identity, np.zeros(3, "u1"))
        profiler.profile.save(tmp_path / f"{at}.json")
        profiles.append(profiler.profile)
    for copy in load(tmp_path / "0.json"), pickle.loads(pickle.dumps(profiles[0])):
        for view in "ops", "caffe2", "memory":
            assert view_rows(copy, view) == view_rows(profiles[0], view)

    merged = load(tmp_path)
    assert merged.memory_stats()["CPU_info/identity"]["real_memory_size"] == [32]
    assert merged.memory_stats()["CPU_info/identity"]["max_real_memory_size"] == [8]
    assert sorted(row["calls"] for row in view_rows(merged, "ops")) == [1, 1, 2]
    assert scopeline("report", tmp_path, "--view", "caffe2").stdout.count("Starting") == 4

    events = json.loads((tmp_path / "1.json").read_text())["traceEvents"]
    first, second = (event["args"] for event in events if event["name"] == "identity")
    assert second["inputs"] == {"x": "uint8[3]"}
    assert first == {
        **{"type": "identity", "id": "0"},
        **{"inputs": {"x": "uint8[16,2]"}, "outputs": {"output": "uint8[16,2]"}},
    }


@pytest.mark.parametrize("key", ["operator", "description", "path"])
def test_damaged_details_are_refused(tmp_path, key):
    with Profiler(shapes=True) as profiler:
        identity(1)
    profiler.profile.save(file := tmp_path / "profile.json")
    document = json.loads(file.read_text())
    document["scopeline"]["details"]["operators" if key == "path" else "calls"][0][key] = 7
    file.write_text(json.dumps(document))
    with pytest.raises(ValueError, match='invalid, at "details"'):
        load(file)


def test_every_kind_of_function():
    class Layer:
        @operator
        def method(self, x, /, *rest, **others):
            return x

        @operator
        @classmethod
        def make(cls):
            return cls()

    @operator
    async def fetch(x):
        await asyncio.sleep(0)
        return x

    async def both():
        await asyncio.gather(fetch(np.ones(1)), fetch(np.ones(2)))

    def run():
        Layer.make().method(operator(np.add)(np.ones(2), 1), 2, key=np.ones(1))
        asyncio.run(both())

    run()
    with Profiler() as plain, Profiler(shapes=True) as profiler:
        run()
    assert calls(plain.profile) == {"Layer.make": 1, "add": 1, "Layer.method": 1, "fetch": 2}
    assert [row["inputs"] for row in view_rows(profiler.profile, "caffe2")] == [
        *("", "args[0]: float64[2]", "x: float64[2], others.key: float64[1]"),
        *("x: float64[1]", "x: float64[2]"),
    ]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: operator("decode"), TypeError, "name='decode'"),
        (lambda: operator(dict), TypeError, "a class"),
        (lambda: operator(name=""), ValueError, "non-empty"),
        (lambda: operator(len, name=3), TypeError, "non-empty"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.filterwarnings("ignore:::torch")
def test_a_higher_order_operator_runs_and_is_timed():
    class Choosing(torch.nn.Module):
        def forward(self, x):
            return torch.ops.higher_order.cond(x.sum() > 0, torch.neg, torch.abs, (x,))

    model = Choosing()
    with observe(model, ops=True), Profiler(flops=True) as profiler, torch.inference_mode():
        assert model(torch.ones(1)) == -1
    assert profiler.profile["Choosing/cond"].calls == 1
