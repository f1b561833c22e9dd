"""The first block of a Hugging Face model, as the subject of a sweep.

Only the configuration is fetched. Weights are random, and the model is cut to one block.
"""

import copy
from collections.abc import Callable
from contextlib import ExitStack
from inspect import signature
from typing import Any

from scopeline import scope
from scopeline._optional import needing
from scopeline.bench._backends import Backend
from scopeline.bench._machine import shortage
from scopeline.bench._measure import Workload
from scopeline.bench.layers._kinds import KINDS, Call, Kind

with needing("torch", "--model"):
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode
with needing("transformers", "--model"):
    import transformers

_VOCABULARY = 256  # no block depends on it, and a real one can take gigabytes
_TOKEN = 7


class _Reached(Exception):
    """Stops the model at its first block, with the arguments meant for that."""


class HuggingFace:
    def __init__(self, name: str, seed: int) -> None:
        self._name, self._seed = name, seed
        self._config = _one_block_config(name)
        self._models: dict[Backend, Any] = {}
        config = self._config
        mapping = transformers.MODEL_FOR_CAUSAL_LM_MAPPING, transformers.MODEL_FOR_MASKED_LM_MAPPING
        generates, fills_masks = (type(config) in models for models in mapping)
        is_decoder = generates and (not fills_masks or getattr(config, "is_decoder", False))
        is_decoder = is_decoder and not config.is_encoder_decoder
        self.layers = ("prefill", "decode") if is_decoder else ("encoder",)

    def check(self, backend: Backend, kind: Kind, seq_len: int) -> None:
        if backend.library != "torch":
            raise ValueError("a Hugging Face model needs PyTorch: use --backend torch")
        if kind not in (KINDS[layer] for layer in self.layers):
            raise ValueError(f"{self._name} has no such layer: use {' or '.join(self.layers)}")
        longest = _most_tokens(self._model(backend))
        if 0 < longest < seq_len:
            raise ValueError(f"{self._name} takes up to {longest:,} tokens: lower --seq-len")
        try:
            self.workload(backend, Call(kind, 1, 2, 0)).function()
        except (AttributeError, IndexError, KeyError, TypeError) as error:
            raise ValueError(
                f"a block of {self._name} cannot be called like that by itself: try another "
                f"--layer, or time it with scopeline.bench.sweep() ({_gist(error)})"
            ) from error

    def needed_bytes(self, backend: Backend, call: Call) -> int:
        config, block = self._config, _first_block(self._model(backend))
        weights = list(block.parameters())
        widest = max(max(weight.shape) for weight in weights)
        # Counting FLOPs holds the scores, whatever the back end.
        scores = 3 * getattr(config, "num_attention_heads", 1) * call.seq_len
        values = call.batch * call.seq_len * (4 * config.hidden_size + max(4 * widest, scores))
        gradients = sum(weight.numel() for weight in weights)
        return backend.bytes_of(2 * values + gradients if backend.backward else values)

    def workload(self, backend: Backend, call: Call) -> Workload:
        forward, x = self._bind(self._model(backend), backend, call)
        flops = _counted_flops(self._model(backend), lambda: forward(x))
        weights = list(_first_block(self._model(backend)).parameters())
        return Workload(
            backend.step(forward, [x], weights),
            call.tokens,
            backend.passes * flops,
            "torch",
            backend.dtype,
            {**backend.settings(), "hidden": self._config.hidden_size},
            self._moved_bytes(backend, call),
        )

    def _moved_bytes(self, backend: Backend, call: Call) -> int | None:
        """None where a call may read only a part of the weights or the cache."""
        config, named = self._config, list(_first_block(self._model(backend)).named_parameters())
        heads = getattr(config, "num_attention_heads", None)
        is_partial = any("expert" in name for name, _ in named) or hasattr(config, "kv_lora_rank")
        if is_partial or not heads:
            return None
        width = getattr(config, "head_dim", None) or config.hidden_size // heads
        keys = 1 if getattr(config, "multi_query", False) else heads
        keys = getattr(config, "num_key_value_heads", None) or keys
        length = min(call.seq_len, getattr(config, "sliding_window", None) or call.seq_len)
        cache = 2 * call.batch * length * keys * width * call.kind.cached
        values = sum(one.numel() for _, one in named) + cache + 2 * call.tokens * config.hidden_size
        return backend.passes * backend.bytes_of(values)

    def _bind(self, model: Any, backend: Backend, call: Call) -> tuple[Callable[..., Any], Any]:
        block, cached = _first_block(model), call.kind.cached
        tokens = torch.full((call.batch, call.seq_len), _TOKEN, device=backend.device)
        options: dict[str, Any] = {"use_cache": cached} if call.kind.causal else {}
        with torch.no_grad():
            if cached:
                cache = options[_cache_argument(model)] = transformers.DynamicCache()
                if call.seq_len > 1:
                    model(input_ids=tokens[:, 1:], **options)
                tokens = tokens[:, :1]
            arguments, named = _arguments_of(block, lambda: model(input_ids=tokens, **options))
        key = None if arguments else next(iter(named))
        x = backend.kernels().random(tuple((arguments[0] if key is None else named[key]).shape))

        def forward(x: Any) -> Any:
            output = block(x, *arguments[1:], **named) if key is None else block(**named | {key: x})
            if cached:
                cache.crop(-1)
            return output[0] if isinstance(output, tuple) else output

        return forward, x

    def _model(self, backend: Backend) -> Any:
        if backend not in self._models:
            with torch.device("meta"):
                size = sum(weight.numel() for weight in self._built(backend).parameters())
            for device in "cpu", backend.device:
                if lack := shortage(backend.bytes_of(size), device):
                    raise ValueError(f"a block of {self._name} needs {lack}: try --dtype bfloat16")
            torch.manual_seed(self._seed)
            model = self._built(backend).to(backend.device).eval()
            if not backend.is_compiled:
                _add_scopes(_first_block(model))
            self._models[backend] = model
        return self._models[backend]

    def _built(self, backend: Backend) -> Any:
        auto: Any = transformers.AutoModel
        try:
            model = auto.from_config(
                copy.deepcopy(self._config),
                dtype=getattr(torch, backend.dtype),
                attn_implementation="sdpa" if backend.is_fused else "eager",
            )
        except ValueError as error:
            remedy = ": try --backend torch" * backend.is_fused
            raise ValueError(f"{self._name} cannot be built{remedy} ({_gist(error)})") from None
        if model.main_input_name != "input_ids":
            raise ValueError(f"{self._name} is no text model: time it with scopeline.bench.sweep()")
        return model.get_encoder() if self._config.is_encoder_decoder else model


def _one_block_config(name: str) -> Any:
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # the hub's client has many kinds
        raise ValueError(
            f"no model {name!r} could be loaded: give a name on the Hugging Face Hub, or a folder "
            f"with a config.json ({_gist(error)})"
        ) from None
    if not config.is_encoder_decoder:
        config = config.get_text_config()
    if not hasattr(config, "num_hidden_layers") or not hasattr(config, "vocab_size"):
        raise ValueError(f"{name} is no text model: time it with scopeline.bench.sweep()")
    config.num_hidden_layers = 1
    config.vocab_size = _VOCABULARY
    for key in "decoder_layers", "num_decoder_layers":
        if hasattr(config, key):
            setattr(config, key, 1)
    if vars(config).get("layer_types"):
        config.layer_types = config.layer_types[:1]
    for key in "pad_token_id", "bos_token_id", "eos_token_id":
        if getattr(config, key, None) not in (None, *range(_VOCABULARY)):
            setattr(config, key, 0)
    return config


def _first_block(model: Any) -> Any:
    for module in model.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == 1:
            return module[0]
    raise ValueError("this model has no list of blocks: time it with scopeline.bench.sweep()")


def _arguments_of(block: Any, run: Callable[[], object]) -> tuple[Any, ...]:
    def stop(module: Any, arguments: Any, named: Any) -> None:
        raise _Reached(arguments, named)

    with block.register_forward_pre_hook(stop, with_kwargs=True):
        try:
            run()
        except _Reached as reached:
            return reached.args
    raise ValueError("this model never calls its first block: time it with scopeline.bench.sweep()")


def _counted_flops(model: Any, run: Callable[[], object]) -> int:
    """With the plain kernels, since PyTorch counts neither fused attention nor grouped experts."""
    experts = getattr(model.config, "_experts_implementation", None)
    model.requires_grad_(False)  # the counter's hooks trip over weights that want a gradient
    with ExitStack() as plain:
        if experts not in (None, "eager"):
            model.set_experts_implementation("eager")
            plain.callback(model.set_experts_implementation, experts)
        with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as count:
            run()
    return int(count.get_total_flops())


def _cache_argument(model: Any) -> str:
    """transformers renamed it."""
    return "cache" if "cache" in signature(model.forward).parameters else "past_key_values"


def _most_tokens(model: Any) -> int:
    """0 if there is no limit. RoBERTa's positions start after its padding's."""
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    most = getattr(model.config, "max_position_embeddings", None) or 0
    return most if padding is None else int(most - padding - 1)


def _add_scopes(block: Any) -> None:
    """The model is never copied or saved, so its methods can be replaced."""
    for path, module in block.named_modules():
        if path and not isinstance(module, torch.nn.Dropout):  # which does nothing in eval mode
            module.forward = scope(path.rpartition(".")[2])(module.forward)


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0]
