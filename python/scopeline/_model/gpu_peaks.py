"""NVIDIA's published figures: dense TFLOP/s by dtype, with no sparsity, and GB/s."""

import re

from scopeline._model.work import BANDWIDTH

_COLUMNS = "float64", "float32", "tf32", "float16", "bfloat16", "float8", BANDWIDTH
# By the whole of the name that the driver gives, so that a MIG slice or a variant matches none.
_PUBLISHED = {
    r"Tesla V100-SXM\d-\d+GB": (7.8, 15.7, 0, 125, 0, 0, 900),
    r"Tesla V100-PCIE-\d+GB": (7, 14, 0, 112, 0, 0, 900),
    r"Tesla T4": (0, 8.1, 0, 65, 0, 0, 320),
    r"A100-(SXM4|PCIE)-40GB": (19.5, 19.5, 156, 312, 312, 0, 1555),
    r"A100 80GB PCIe": (19.5, 19.5, 156, 312, 312, 0, 1935),
    r"A[18]00-SXM4-80GB": (19.5, 19.5, 156, 312, 312, 0, 2039),
    r"A10": (0, 31.2, 62.5, 125, 125, 0, 600),
    r"L4": (0, 30.3, 60, 121, 121, 242, 300),
    r"L40S": (0, 91.6, 183, 362, 362, 733, 864),
    r"GeForce RTX 4090": (0, 82.6, 82.6, 165.2, 165.2, 330.3, 1008),
    r"H100 PCIe": (51, 51, 378, 756, 756, 1513, 2000),
    r"H100 NVL": (60, 60, 417.5, 835.5, 835.5, 1670.5, 3900),
    r"H100 80GB HBM3": (67, 67, 494.5, 989.5, 989.5, 1979, 3350),
    r"H200": (67, 67, 494.5, 989.5, 989.5, 1979, 4800),
    r"H200 NVL": (60, 60, 417.5, 835.5, 835.5, 1670.5, 4800),
    r"B200": (37, 75, 1100, 2250, 2250, 4500, 7700),
}


def published_peak(device: str, dtype: str) -> float | None:
    """Per second."""
    column = "float8" if dtype.startswith("float8") else dtype
    for pattern, figures in _PUBLISHED.items():
        if re.fullmatch(f"(NVIDIA )?{pattern}", device):
            peak = dict(zip(_COLUMNS, figures, strict=True)).get(column, 0)
            return peak * (1e9 if column == BANDWIDTH else 1e12) or None
    return None
