"""All that needs PyTorch, in one file so that few processes import it."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from scopeline.bench import measure
from scopeline.bench._backends import Backend
from scopeline.bench._built_in import BuiltIn
from scopeline.bench.layers import PRESETS, Layer
from scopeline.bench.layers._kinds import KINDS, Call

torch = pytest.importorskip("torch")

SMALL = {
    name: replace(sizes, hidden=32, heads=4, kv_heads=2 if name == "llama" else 4, ffn=48)
    for name, sizes in PRESETS.items()
}
QUICK = "--batch", 2, "--seq-len", 6, "--threads", 1, "--seconds", 0.01, "--format", "jsonl"


@pytest.fixture(autouse=True)
def one_thread_and_a_small_peak(monkeypatch):
    monkeypatch.setattr("scopeline.bench._peak._SIZES", {"cpu": (64,)})
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def cells(command, *arguments):
    return [json.loads(line) for line in command("bench", *QUICK, *arguments).out.splitlines()]


@pytest.mark.parametrize("preset", PRESETS)
def test_back_ends_agree_and_flops_equal_pytorchs_count(preset):
    from torch.utils.flop_counter import FlopCounterMode

    subject = BuiltIn(SMALL[preset], cross=True, seed=0)
    for kind in KINDS.values():
        for dtype in "float64", "float32", "bfloat16", "float16":
            for name in "torch", "torch-sdpa":
                subject.check(Backend(name, dtype=dtype), kind, 7)
        for backward in {False, not kind.cached}:
            workload = subject.workload(Backend("torch", backward=backward), Call(kind, 3, 7, 5))
            with FlopCounterMode(display=False) as counter:
                workload.function()
            assert workload.flops == counter.get_total_flops()


def test_a_back_end_that_disagrees_is_not_timed(command, monkeypatch):
    monkeypatch.setattr("torch.nn.functional.silu", torch.relu)
    arguments = "--preset", "llama", "--hidden", 64, "--backend", "torch"
    assert "from NumPy on the same weights" in command("bench", *arguments, returncode=1).err


def put(module, weights, name, columns=slice(None)):
    weight = torch.tensor(weights[name][..., columns])
    module.weight.data = weight.T if isinstance(module, torch.nn.Linear) else weight
    if f"{name}.bias" in weights:
        module.bias.data = torch.tensor(weights[f"{name}.bias"][columns])


def test_the_post_norm_layers_are_pytorchs_own():
    sizes = replace(SMALL["bert-base"], activation="gelu")
    layer, (x, encoded) = Layer(sizes, cross=True), torch.randn(2, 3, 7, 32)
    weights = {name: torch.tensor(weight) for name, weight in layer.weights.items()}
    theirs = torch.nn.TransformerDecoderLayer(
        32, 4, 48, 0, torch.nn.GELU("tanh"), batch_first=True
    ).requires_grad_(False)
    for attention, names in (
        (theirs.self_attn, ["self_attn.qkv"]),
        (theirs.multihead_attn, ["cross_attn.query", "cross_attn.kv"]),
    ):
        attention.in_proj_weight.data = torch.cat([weights[name].T for name in names])
        attention.in_proj_bias.data = torch.cat([weights[f"{name}.bias"] for name in names])
    for module, name in {
        "self_attn.out_proj": "self_attn.out",
        "multihead_attn.out_proj": "cross_attn.out",
        "linear1": "ffn.gemm0",
        "linear2": "ffn.gemm1",
        "norm1": "self_attn.norm",
        "norm2": "cross_attn.norm",
        "norm3": "ffn.norm",
    }.items():
        put(theirs.get_submodule(module), layer.weights, name)
    ours = layer(x.numpy(), memory=layer.project_memory(encoded.numpy()))
    np.testing.assert_allclose(ours, theirs(x, encoded), atol=1e-4)


def test_the_llama_layer_is_transformers_own_with_and_without_a_cache():
    transformers = pytest.importorskip("transformers")
    config = transformers.LlamaConfig(
        **{"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "vocab_size": 8},
        **{"num_attention_heads": 4, "num_key_value_heads": 2, "rms_norm_eps": 1e-5},
    )
    model, layer = transformers.LlamaModel(config).requires_grad_(False), Layer(SMALL["llama"])
    model.norm = torch.nn.Identity()
    for module, source in {
        "input_layernorm": ["self_attn.norm"],
        "self_attn.q_proj": ["self_attn.qkv", slice(32)],
        "self_attn.k_proj": ["self_attn.qkv", slice(32, 48)],
        "self_attn.v_proj": ["self_attn.qkv", slice(48, 64)],
        "self_attn.o_proj": ["self_attn.out"],
        "post_attention_layernorm": ["ffn.norm"],
        "mlp.gate_proj": ["ffn.gemm0", slice(48)],
        "mlp.up_proj": ["ffn.gemm0", slice(48, 96)],
        "mlp.down_proj": ["ffn.gemm1"],
    }.items():
        put(model.layers[0].get_submodule(module), layer.weights, *source)
    x = torch.randn(3, 7, 32)
    expected, x = model(inputs_embeds=x).last_hidden_state, x.numpy()
    np.testing.assert_allclose(layer(x, causal=True), expected, atol=1e-4)
    cache = layer.new_cache(3, 7)
    pieces = [
        layer(x[:, start:end], causal=True, cache=cache, position=start)
        for start, end in ((0, 3), (3, 6), (6, 7))
    ]
    np.testing.assert_allclose(np.concatenate(pieces, 1), expected, atol=1e-4)


def test_backward(command):
    (forward,), (both,) = (
        cells(command, "--hidden", 64, "--backend", "torch", *extra)
        for extra in ([], ["--backward"])
    )
    assert both["flops"] == 3 * forward["flops"]
    assert (forward["settings"]["grad"], both["settings"]["grad"]) == (False, True)
    assert {"forward/ffn/gemm0", "backward"} < {scope["path"] for scope in both["scopes"]}
    refused = command("bench", "--layer", "decode", "--backward", returncode=1)
    assert "no backward pass" in refused.err


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # PyTorch's, about its own imports
def test_a_compiled_layer_is_one_graph(command, monkeypatch):
    """With the tracer alone: the C++ compiler behind it takes too long."""
    graphs, compile = [], torch.compile

    def keep(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda f, **options: compile(f, backend=keep, **options))
    arguments = "--preset", "llama", "--hidden", 64, "--layer", "cross-decode"
    (cell,) = cells(command, *arguments, "--backend", "torch-compiled")
    assert len(graphs) == 2  # one for the check against NumPy, and one for the cell
    assert cell["framework"] == "torch-compiled"
    assert [scope["path"] for scope in cell["scopes"]] == ["(compiled layer)"]


def test_pytorchs_state_is_listed_and_restored():
    def state():
        flags = torch.get_float32_matmul_precision(), torch.backends.cuda.matmul.allow_tf32
        modes = torch.is_grad_enabled(), torch.get_default_dtype(), torch.backends.cudnn.benchmark
        return flags, modes, torch.__config__.parallel_info(), torch.get_rng_state().tolist()

    def meddle():
        torch.rand(1), torch.set_grad_enabled(False), torch.set_default_dtype(torch.float64)
        torch.set_float32_matmul_precision("medium")
        torch.backends.cudnn.benchmark = True
        raise KeyError(torch.get_num_threads())

    before = state()
    with pytest.raises(KeyError, match="2"):
        measure(meddle, threads=2)
    assert state() == before
    with torch.no_grad():
        result = measure(lambda: None, seconds=0.001)
    assert (result.threads, result.settings["grad"], result.settings["tf32"]) == (1, False, False)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_no_gpu(command):
    assert "finds no CUDA device" in command("bench", "--device", "cuda", returncode=1).err


@pytest.mark.parametrize(
    ("name", "sizes", "layers", "scope"),
    [
        ("distilbert/distilgpt2", PRESETS["gpt2"], ["prefill", "decode"], "mlp/c_fc"),
        ("distilbert/distilbert-base-uncased", PRESETS["bert-base"], ["encoder"], "ffn/lin1"),
        (
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            replace(PRESETS["llama"], hidden=576, heads=9, kv_heads=3, ffn=1536),
            ["prefill", "decode"],
            "self_attn/q_proj",
        ),
    ],
)
def test_a_block_of_a_published_model(command, name, sizes, layers, scope):
    transformers = pytest.importorskip("transformers")
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip("the Hugging Face Hub is out of reach")
    found = cells(command, "--model", name, "--layer", "all")
    assert [cell["parameters"]["layer"] for cell in found] == layers
    for cell, layer in zip(found, layers, strict=True):
        assert cell["model_name"] == name
        assert cell["flops"] == Call(KINDS[layer], 2, 6, 0).flops(sizes)
        assert scope in {scope["path"] for scope in cell["scopes"]}


def test_decoding_does_not_grow_the_cache_and_experts_are_counted(tmp_path):
    transformers = pytest.importorskip("transformers")
    from scopeline.bench._hugging_face import HuggingFace

    config = transformers.MixtralConfig(
        hidden_size=32, intermediate_size=48, num_attention_heads=4, num_key_value_heads=2
    )
    config.save_pretrained(tmp_path)
    call = Call(KINDS["decode"], 2, 6, 0)
    workload = HuggingFace(str(tmp_path), 0).workload(Backend("torch"), call)
    assert torch.equal(workload.function(), workload.function())
    router = 2 * math.prod((2, 32, config.num_local_experts))
    assert workload.flops == call.flops(replace(SMALL["llama"], ffn=2 * 48)) + router


def test_models_that_cannot_be_timed_get_a_remedy(command, tmp_path):
    transformers = pytest.importorskip("transformers")

    def error(*arguments):
        return command("bench", "--model", tmp_path, *arguments, returncode=1).err

    assert "a folder with a config.json" in error()
    transformers.ViTConfig().save_pretrained(tmp_path)
    assert "no text model" in error()
    transformers.RobertaConfig(hidden_size=24, intermediate_size=8).save_pretrained(tmp_path)
    assert "takes up to 510 tokens" in error("--seq-len", 511)
    assert "use encoder" in error("--layer", "decode")
    assert "--backend torch" in error("--backend", "numpy")
