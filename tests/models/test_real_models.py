"""Hugging Face models, checked against torch.profiler on the same run."""

from collections import Counter

import pytest
import torch
from torch import nn

from models.nets import torch_events, view_rows
from scopeline import Profiler, perf_guard
from scopeline.torch import observe

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

TOKENS = torch.tensor([[101, 2023, 2003, 1037, 3231, 102]] * 2)


def pretrained(kind, name):
    try:
        return getattr(transformers, kind).from_pretrained(name)
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


@pytest.fixture(scope="module")
def gpt2():
    return pretrained("AutoModelForCausalLM", "distilbert/distilgpt2")


def check_against_torch(model, run, pairs):
    """`pairs` has the ATen operator that each class of module calls exactly once."""
    with torch.no_grad():
        plain = run()
        with observe(model), Profiler(shapes=True) as profiler:
            outputs = []
            events = torch_events(lambda: outputs.append(run()), record_shapes=True)
    assert torch.equal(outputs[0], plain)
    for kind, operator in pairs.items():
        at = operator == "aten::embedding"  # its first input is the table
        theirs = Counter(str(one.input_shapes[at]) for one in events if one.name == operator)
        ours = Counter()
        for row in view_rows(profiler.profile, "ops"):
            if row["type"] == kind:
                dims = row["inputs"].partition("[")[2].partition("]")[0]
                ours[f"[{dims.replace(',', ', ')}]"] += row["calls"]
        assert ours == theirs
        assert ours
    assert not profiler.profile.dropped
    return profiler.profile


def test_generation(gpt2):
    def generate():
        return gpt2.generate(TOKENS, max_new_tokens=3, min_new_tokens=3, do_sample=False)

    pairs = {"LayerNorm": "aten::layer_norm", "Embedding": "aten::embedding"}
    check_against_torch(gpt2, generate, pairs)
    with observe(gpt2), perf_guard("info") as perf:
        generate()
    assert perf.profile["info/GPT2LMHeadModel/transformer/h.0/attn/c_attn"].calls == 3
    rows = {row["name"]: row for row in view_rows(perf.profile, "layers")}
    attention = rows["GPT2LMHeadModel/transformer/h.*/attn"]
    assert (attention["modules"], attention["forward"]["calls"]) == (6, 18)
    assert rows["Conv1D"]["modules"] == 24


def test_an_encoder():
    model = pretrained("AutoModel", "distilbert/distilbert-base-uncased")
    pairs = {"Linear": "aten::linear", "LayerNorm": "aten::layer_norm"}
    profile = check_against_torch(model, lambda: model(TOKENS).last_hidden_state, pairs)
    assert "Tensor last_hidden_state of type float32. Dims: (2,6,768,):" in profile.report("caffe2")


def test_a_resnet():
    model, x = pretrained("AutoModel", "microsoft/resnet-50"), torch.randn(1, 3, 64, 64)
    pairs = {"Conv2d": "aten::conv2d", "BatchNorm2d": "aten::batch_norm"}
    check_against_torch(model, lambda: model(x).pooler_output, pairs)


def test_an_lstm_and_its_cells():
    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.cell = nn.LSTM(4, 8, 2), nn.LSTMCell(8, 8)

        def forward(self, x):
            state = None
            for step in self.lstm(x)[0]:
                state = self.cell(step, state)
            return state[0]

    model, x = Tagger(), torch.randn(5, 3, 4)
    pairs = {"LSTM": "aten::lstm", "LSTMCell": "aten::lstm_cell"}
    profile = check_against_torch(model, lambda: model(x), pairs)
    assert [row["id"] for row in view_rows(profile, "caffe2")] == ["0-0", *["0-1"] * 5, "0"]


@pytest.mark.parametrize("reentrant", [None, False, True])
def test_training(reentrant):
    sizes = {"n_layer": 2, "n_embd": 32, "n_head": 2, "vocab_size": 4000}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)).train()
    if reentrant is not None:
        model.gradient_checkpointing_enable({"use_reentrant": reentrant})

    def gradients():
        torch.manual_seed(0)
        model.zero_grad()
        model(TOKENS, labels=TOKENS, use_cache=False).loss.backward()
        return [weight.grad for weight in model.parameters()]

    plain = gradients()
    with observe(model), Profiler() as profiler:
        assert all(map(torch.equal, gradients(), plain))
    rows = {row["name"]: row for row in view_rows(profiler.profile, "layers")}
    for layer in "h.*", "h.*/attn", "h.*/mlp/c_fc":
        row = rows[f"GPT2LMHeadModel/transformer/{layer}"]
        assert row["forward"]["calls"] == row["backward"]["calls"] == 2
        assert (row["recompute"] is None) == (reentrant is None)
    assert not profiler.profile.dropped
