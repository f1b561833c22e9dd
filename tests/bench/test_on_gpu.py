"""For real hardware: pytest -m gpu -rA tests/bench. Each test prints what it measured."""

import json
import statistics

import pytest

from scopeline import scope
from scopeline.bench import compare, measure, sweep

torch = pytest.importorskip("torch")

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no NVIDIA GPU"),
    pytest.mark.filterwarnings("default"),  # PyTorch warns about itself in some releases
]

ON_GPU = {"device": "cuda", "seconds": 0.2}
BENCH = "bench", "--device", "cuda", "--seconds", 0.03, "--format", "jsonl"


def product(size):
    a = torch.randn(size, size, device="cuda", dtype=torch.bfloat16)
    return lambda: a @ a


def copy(megabytes):
    source, target = torch.ones(2, megabytes << 20, device="cuda", dtype=torch.int8)
    return lambda: target.copy_(source)


def scoped(**parts):
    def call():
        for name, part in parts.items():
            with scope(name):
                part()

    return call


def spin(cycles):
    return lambda: torch.cuda._sleep(cycles)


def median_ratio(ours, theirs):
    pairs = [(ours(), theirs()) for _ in range(5)]
    print("ours and theirs, in ns:", [(round(a), round(b)) for a, b in pairs])
    return statistics.median(a / b for a, b in pairs)


@pytest.fixture
def cells(command):
    def run(*arguments):
        found = [json.loads(line) for line in command(*BENCH, *arguments).out.splitlines()]
        for cell in found:
            figures = (round(cell[key]) for key in ("median_ns", "host_ns", "percent_of_peak"))
            print(*cell["parameters"].values(), "ns, host ns, % peak:", *figures, *cell["flags"])
        return found

    return run


# The peer's products slow down as it goes on, which looks like the power limit.
@pytest.mark.parametrize(("work", "tolerance"), [("copy", 0.03), ("product", 0.1)])
def test_against_torch_utils_benchmark(work, tolerance):
    from torch.utils.benchmark import Timer

    call = product(4096) if work == "product" else copy(512)
    timer = Timer("call()", globals={"call": call})
    ratio = median_ratio(
        lambda: measure(call, **ON_GPU).median_ns,
        lambda: timer.blocked_autorange(min_run_time=0.2).median * 1e9,
    )
    assert ratio == pytest.approx(1, abs=tolerance)


@pytest.mark.parametrize("work", ["product", "copy"])
def test_a_flushed_cache_against_do_bench(work):
    testing = pytest.importorskip("triton.testing")
    call = product(4096) if work == "product" else copy(16)
    ratio = median_ratio(
        lambda: measure(call, flush=True, device="cuda", seconds=0.1).median_ns,
        lambda: testing.do_bench(call, return_mode="median") * 1e6,
    )
    assert ratio == pytest.approx(1, abs=0.05 if work == "product" else 0.15)


def test_a_graph_against_do_bench_cudagraph():
    testing = pytest.importorskip("triton.testing")
    call = product(256)
    ratio = median_ratio(
        lambda: measure(call, graph=True, device="cuda", seconds=0.05).median_ns,
        lambda: testing.do_bench_cudagraph(call, rep=2, return_mode="median") * 1e6,
    )
    assert ratio == pytest.approx(1, abs=0.1)


def test_flushing_slows_what_would_fit_in_the_cache():
    call = copy(8)
    warm = measure(call, graph=True, **ON_GPU)
    cold, cold_graph = (measure(call, flush=True, graph=graph, **ON_GPU) for graph in (False, True))
    print(warm, cold, cold_graph, sep="\n")
    assert min(cold.median_ns, cold_graph.median_ns) > 1.1 * warm.median_ns
    assert (cold.settings["cache"], cold_graph.calls_per_sample) == ("flushed", 1)


def test_launch_bound_work_is_flagged_and_a_graph_cures_it():
    tiny = product(16)

    def call():
        for _ in range(20):
            tiny()

    direct, replayed = measure(call, **ON_GPU), measure(call, graph=True, **ON_GPU)
    large = measure(product(8192), **ON_GPU)
    print(direct, replayed, large, sep="\n")
    assert ["launch-bound" in result.flags for result in (direct, replayed, large)] == [1, 0, 0]
    assert replayed.median_ns < direct.median_ns
    assert 0 <= direct.floor_ns < 50_000


def test_the_breakdown_is_of_gpu_time_on_the_current_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        result = measure(scoped(short=spin(500_000), long=spin(1_500_000)), **ON_GPU)
    print(result)
    shares = {scope.path: scope.percent for scope in result.scopes}
    assert shares == pytest.approx({"short": 25, "long": 75}, abs=3)


def test_a_large_product_is_near_the_peak():
    result = measure(product(8192), flops=2 * 8192**3, dtype="bfloat16", **ON_GPU)
    print(result)
    assert 70 < result.percent_of_peak < 103


def test_compare_finds_the_slower_scope_alone():
    before, after = (scoped(same=spin(500_000), slow=spin(n)) for n in (500_000, 550_000))
    result, control = (compare(before, b, device="cuda", seconds=1) for b in (after, before))
    print(result, control, sep="\n")
    assert [change.path for change in result.flagged] == ["(whole)", "slow"]
    assert control.flagged == ()


def test_the_generators_state_is_restored():
    before = torch.cuda.get_rng_state()
    for graph in False, True:
        measure(lambda: torch.rand(8, device="cuda"), graph=graph, device="cuda", seconds=0.02)
        assert torch.equal(torch.cuda.get_rng_state(), before)


def test_a_cell_that_runs_out_of_memory_is_skipped():
    def fill(size):
        return torch.empty(size, device="cuda").zero_

    result = sweep(fill, {"size": [2**40, 8]}, device="cuda", seconds=0.02)
    print(result, result.warnings)
    assert (len(result), result.machine["gpu"]) == (1, torch.cuda.get_device_name())


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_every_layer(cells, dtype):
    sizes = "--preset", "llama", "--hidden", 1024, "--batch", 8, "--seq-len", 512
    found = cells(*sizes, "--layer", "all", "--backend", "torch,torch-sdpa", "--dtype", dtype)
    assert len(found) == 16
    assert all(cell["scopes"] and cell["percent_of_peak"] < 103 for cell in found)


@pytest.mark.parametrize(
    "options", ["--backward", "--backward --graph", "--layer decode --graph --flush"]
)
def test_modes(cells, options):
    (cell,) = cells("--dtype", "bfloat16", "--batch", 8, "--seq-len", 512, *options.split())
    assert bool(cell["scopes"]) == ("--graph" not in options)


def test_a_hugging_face_block(cells, tmp_path):
    transformers = pytest.importorskip("transformers")
    transformers.LlamaConfig(hidden_size=1024, intermediate_size=2048).save_pretrained(tmp_path)
    sizes = "--dtype", "bfloat16", "--batch", 8, "--seq-len", 512
    found = cells("--model", tmp_path, "--layer", "all", *sizes)
    assert [cell["tokens"] for cell in found] == [8 * 512, 8]
    assert all("mlp/up_proj" in [scope["path"] for scope in cell["scopes"]] for cell in found)


def test_compiled(cells):
    sizes = "--dtype", "bfloat16", "--batch", 8, "--seq-len", 512
    (cell,) = cells("--backend", "torch-compiled", "--layer", "ffn", *sizes)
    assert 5 < cell["percent_of_peak"] < 103


# Last, since a failed capture may leave PyTorch's generator unusable.
def test_a_call_that_cannot_be_captured_gets_a_remedy():
    one = torch.ones(1, device="cuda")
    with pytest.raises(ValueError, match="without graph") as refusal:
        measure(lambda: (one + 1).item(), graph=True, **ON_GPU)
    print(refusal.value)
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
    assert torch.rand(1, device="cuda") < 1
    assert measure(lambda: one + 1, device="cuda", seconds=0.02).median_ns > 0
