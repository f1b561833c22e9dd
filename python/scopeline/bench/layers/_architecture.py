"""The sizes and design of a layer, and the weights that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from scopeline._arguments import check_choice, check_count

Shape = tuple[int, ...]

MOST_SIZE = 2**24


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """`kv_heads` below `heads` groups the queries. `ffn` is the feed-forward block's width."""

    __module__ = "scopeline.bench.layers"

    hidden: int
    heads: int
    kv_heads: int
    ffn: int
    activation: str = "gelu"  # in its tanh form; or "relu" or "swiglu"
    norm: str = "layer"  # or "rms"
    pre_norm: bool = True
    rotary: bool = False
    bias: bool = True

    def __post_init__(self) -> None:
        for size in "hidden", "heads", "kv_heads", "ffn":
            check_count(size, getattr(self, size), 1, MOST_SIZE)
        check_choice("activation", self.activation, ("gelu", "relu", "swiglu"))
        check_choice("norm", self.norm, ("layer", "rms"))
        for whole, parts in ("hidden", "heads"), ("heads", "kv_heads"):
            size, count = getattr(self, whole), getattr(self, parts)
            if size % count:
                fits = (n for n in range(1, min(size, 4096) + 1) if size % n == 0)
                nearest = min(fits, key=lambda n, count=count: abs(n - count))  # type: ignore[misc]
                raise ValueError(
                    f"{whole} ({size}) must be a multiple of {parts} ({count}): "
                    f"try {parts} {nearest}"
                )
        if self.rotary and self._head_size % 2:
            raise ValueError(
                "rotary positions turn pairs, so hidden / heads must be even, "
                f"not {self._head_size}"
            )

    @property
    def _head_size(self) -> int:
        return self.hidden // self.heads


PRESETS: Mapping[str, Architecture] = MappingProxyType(
    {
        "bert-base": Architecture(hidden=768, heads=12, kv_heads=12, ffn=3072, pre_norm=False),
        "gpt2": Architecture(hidden=768, heads=12, kv_heads=12, ffn=3072),
        "llama": Architecture(
            hidden=2048,
            heads=32,
            kv_heads=8,
            ffn=8192,
            activation="swiglu",
            norm="rms",
            rotary=True,
            bias=False,
        ),
    }
)


def weight_shapes(sizes: Architecture, cross: bool) -> dict[str, Shape]:
    """A matrix is (inputs, outputs). Those that follow `cross` are last, and change no other."""
    hidden, keys_and_values = sizes.hidden, 2 * sizes.kv_heads * sizes._head_size
    matrices = {
        "self_attn.qkv": (hidden, hidden + keys_and_values),
        "self_attn.out": (hidden, hidden),
        "ffn.gemm0": (hidden, sizes.ffn * (2 if sizes.activation == "swiglu" else 1)),
        "ffn.gemm1": (sizes.ffn, hidden),
    }
    if cross:
        matrices |= {
            "cross_attn.query": (hidden, hidden),
            "cross_attn.kv": (hidden, keys_and_values),
            "cross_attn.out": (hidden, hidden),
        }
    shapes: dict[str, Shape] = {}
    for name, shape in matrices.items():
        block = name.partition(".")[0]
        shapes[f"{block}.norm"] = (hidden,)
        if sizes.norm == "layer":
            shapes[f"{block}.norm.bias"] = (hidden,)
        shapes[name] = shape
        if sizes.bias:
            shapes[f"{name}.bias"] = shape[1:]
    return shapes
