"""scopeline bench"""

from __future__ import annotations

import re
from argparse import ArgumentTypeError
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from scopeline._arguments import check_choice
from scopeline._cli.options import UsageError, count, flag, option
from scopeline._cli.output import OutputOption, outputs_of
from scopeline._cli.results import FormatOption, write_sweep

if TYPE_CHECKING:
    from scopeline.bench.layers import Architecture

_LARGEST = 999_999_999


def _size(text: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,9}\s*", text) or int(text) == 0:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to {_LARGEST:,}")
    return int(text)


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(word.strip() for word in text.strip(", ").split(",")))


def _sizes(text: str) -> list[int]:
    return list(dict.fromkeys(map(_size, _words(text))))


def _spans(text: str) -> list[range]:
    spans = []
    for word in _words(text):
        ends = re.fullmatch(r"(.+)-(.+)", word)
        first, last = map(_size, ends.groups() if ends else (word, word))
        if first > last:
            raise ArgumentTypeError(f"{word!r} runs backwards: write {last}-{first}")
        spans.append(range(first, last + 1))
    return spans


def bench(
    preset: Annotated[
        str | None, option("NAME", "bert-base, which is the default, gpt2 or llama.")
    ] = None,
    model: Annotated[
        str | None,
        option("NAME", "A Hugging Face model's name or folder, instead."),
    ] = None,
    layer: Annotated[
        str | None,
        option(
            "LIST",
            "encoder, prefill, decode, cross, cross-decode, attention, ffn, norm, or all. By "
            "default the model's own.",
        ),
    ] = None,
    backend: Annotated[
        str | None,
        option(
            "LIST", "numpy, torch, torch-sdpa or torch-compiled. By default numpy where it can."
        ),
    ] = None,
    batch: Annotated[Any, option("LIST", "Batch sizes.", _sizes)] = "1,4",
    seq_len: Annotated[
        Any, option("LIST", "Lengths. A range such as 5-500 draws some at random.", _spans)
    ] = "10,40,128",
    threads: Annotated[
        Any, option("LIST", "Thread counts. By default the library's own.", _sizes)
    ] = None,
    draws: Annotated[int, option("N", "How many lengths a range draws.", _size)] = 8,
    seed: Annotated[int, option("N", "For those lengths, and the weights.", count)] = 0,
    hidden: Annotated[int | None, option("N", "The layer's width.", _size)] = None,
    heads: Annotated[int | None, option("N", "Query heads.", _size)] = None,
    kv_heads: Annotated[int | None, option("N", "Key and value heads.", _size)] = None,
    ffn: Annotated[int | None, option("N", "The feed-forward width.", _size)] = None,
    memory_len: Annotated[
        int | None, option("N", "What cross-attention reads. By default the length.", _size)
    ] = None,
    device: Annotated[Literal["cpu", "cuda"], option("cpu|cuda", "Where it runs.")] = "cpu",
    dtype: Annotated[str, option("TYPE", "float32, float64, float16 or bfloat16.")] = "float32",
    backward: Annotated[bool, flag("--backward", "Add the backward pass.")] = False,
    flush: Annotated[
        bool, flag("--flush", "On CUDA, empty the L2 cache before each call.")
    ] = False,
    graph: Annotated[bool, flag("--graph", "On CUDA, replay the calls from a graph.")] = False,
    seconds: Annotated[float, option("N", "How long each cell is timed.", float)] = 1.0,
    format: FormatOption = None,
    output_names: OutputOption = None,
) -> None:
    """Time a transformer layer, and its parts, over sizes and back ends.

    A LIST is separated by commas. Ctrl-C keeps the cells that have finished.

    Examples:
      scopeline bench
      scopeline bench --batch 1,2,20 --seq-len 10,40,128,512 --threads 1,2
      scopeline bench --preset llama --layer decode --backend numpy,torch-sdpa
      scopeline bench --model distilbert/distilgpt2 --seq-len 5-500 -o run.jsonl
      scopeline bench --device cuda --dtype bfloat16 --backward --graph
    """
    from scopeline.bench._backends import Backend
    from scopeline.bench._method import Method
    from scopeline.bench._suite import Grid, Subject, cells_of, drawn_lengths, kind_of
    from scopeline.bench._sweep import MOST_CELLS, run_cells
    from scopeline.bench.layers._kinds import KINDS

    outputs = outputs_of(output_names, format)
    method = Method(seconds, device, flush, graph)
    needs_torch = model is not None or backward or device == "cuda" or dtype.endswith("16")
    names = _words(backend or ("torch-sdpa" if needs_torch else "numpy"))
    backends = [Backend(name, device, dtype, backward) for name in names]
    sizes = {"hidden": hidden, "heads": heads, "kv_heads": kv_heads, "ffn": ffn}
    given = {key: size for key, size in sizes.items() if size}

    subject: Subject
    if model is None:
        from scopeline.bench._built_in import BuiltIn

        name = preset or "bert-base"
        architecture = _resized(name, given)
        offered = [kind for kind in KINDS if not (backward and KINDS[kind].cached)]
        layers = _layers(layer, "encoder" if name == "bert-base" else "prefill", offered)
        name += " (resized)" * bool(given)
        subject = BuiltIn(architecture, any(kind_of(kind).cross for kind in layers), seed)
    elif preset or given:
        raise UsageError("it has its own sizes, and no preset", "--model")
    else:
        from scopeline.bench._hugging_face import HuggingFace

        name, subject = model, (pretrained := HuggingFace(model, seed))
        layers = _layers(layer, pretrained.layers[0], list(pretrained.layers[: 2 - backward]))
    if memory_len and not any(kind_of(kind).cross for kind in layers):
        raise UsageError("only cross layers take it", "--memory-len")

    lengths = drawn_lengths(seq_len, min(draws, MOST_CELLS + 1), seed)
    grid = Grid(layers, backends, batch, lengths, threads or [None], memory_len)
    result = run_cells(name, cells_of(subject, grid), method)
    if result:
        write_sweep(result, outputs)
    elif not result.interrupted:
        raise ValueError(f"no cell could run: choose smaller sizes. {result.warnings[0]}")
    if result.interrupted:
        raise KeyboardInterrupt


def _layers(asked: str | None, default: str, offered: list[str]) -> list[str]:
    return offered if asked == "all" else _words(asked or default)


def _resized(preset: str, given: dict[str, int]) -> Architecture:
    """Sizes that are not given keep the preset's proportions, where they can."""
    from scopeline.bench.layers import PRESETS

    check_choice("preset", preset, PRESETS)
    base = PRESETS[preset]
    hidden = given.get("hidden", base.hidden)
    fits = hidden % base._head_size == 0
    heads = given.get("heads", hidden // base._head_size if fits else base.heads)
    group = base.heads // base.kv_heads
    sizes: dict[str, Any] = {
        "heads": heads,
        "kv_heads": heads if heads % group else heads // group,
        "ffn": hidden * base.ffn // base.hidden,
    }
    sizes.update(given)
    return replace(base, **sizes)
