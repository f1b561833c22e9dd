"""The transformer layers that `scopeline bench` times, with scopes inside."""

from scopeline.bench.layers._architecture import PRESETS, Architecture
from scopeline.bench.layers._layer import Layer

__all__ = ["PRESETS", "Architecture", "Layer"]
