"""scopeline bench"""

from __future__ import annotations

import re
import sys
from argparse import ArgumentTypeError
from ast import literal_eval
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from scopeline._arguments import check_choice
from scopeline._cli.options import UsageError, argument, count, flag, option
from scopeline._cli.output import Output, OutputOption, outputs_of
from scopeline._cli.results import FormatOption, write_sweep

if TYPE_CHECKING:
    from scopeline.bench import Sweep
    from scopeline.bench.layers import Architecture

_LARGEST = 999_999_999
_DEFAULT_AXES = {"batch": [1, 4], "seq_len": [10, 40, 128]}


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


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, values = (part.strip() for part in text.partition("="))
    if not name.isidentifier() or not values.strip(", "):
        raise ArgumentTypeError(f"{text!r} is not a name and its values, such as width=64,128")
    if name in ("layer", "threads", "device", "dtype", "backward"):
        raise ArgumentTypeError(f"{name} has an option of its own: --{name}")
    return name, [_literal(word) for word in _words(values)]


def _literal(word: str) -> Any:
    try:
        return literal_eval(word)
    except (ValueError, SyntaxError):
        return word


def bench(
    file: Annotated[str | None, argument("FILE", "?")] = None,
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
            "default the model's own, or all of FILE's.",
        ),
    ] = None,
    backend: Annotated[
        str | None,
        option(
            "LIST", "numpy, torch, torch-sdpa or torch-compiled. By default numpy where it can."
        ),
    ] = None,
    batch: Annotated[Any, option("LIST", "Batch sizes. By default 1,4.", _sizes)] = None,
    seq_len: Annotated[
        Any,
        option("LIST", "Lengths; by default 10,40,128. A range such as 5-500 draws some.", _spans),
    ] = None,
    threads: Annotated[
        Any, option("LIST", "Thread counts. By default the library's own.", _sizes)
    ] = None,
    grid: Annotated[
        list[tuple[str, list[Any]]] | None,
        option("NAME=LIST", "Values for another parameter of FILE's.", _axis, action="append"),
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
    flush: Annotated[bool, flag("--flush", "Empty the caches before each call.")] = False,
    graph: Annotated[bool, flag("--graph", "On CUDA, replay the calls from a graph.")] = False,
    seconds: Annotated[float, option("N", "How long each cell is timed.", float)] = 1.0,
    format: FormatOption = None,
    output_names: OutputOption = None,
) -> int:
    """Time transformer layers or your own, and their parts, over sizes.

    In a Python FILE, each function such as `def bench_mlp(batch, seq_len)` returns a module or
    function, and then its inputs. Without a FILE, the built-in layers are timed.

    A LIST is separated by commas. Ctrl-C keeps the cells that have finished.

    Examples:
      scopeline bench
      scopeline bench my_layers.py --grid width=256,512 -o run.html -o run.jsonl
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
    lengths = seq_len and drawn_lengths(seq_len, min(draws, MOST_CELLS + 1), seed)
    sizes = {"hidden": hidden, "heads": heads, "kv_heads": kv_heads, "ffn": ffn}
    given = {key: size for key, size in sizes.items() if size}
    if file is not None:
        from scopeline.bench._users_file import Setting, UsersFile

        if preset or model or backend:
            raise UsageError(
                "--preset, --model and --backend are for the built-in layers, not FILE"
            )
        axes = {"batch": batch, "seq_len": lengths, "memory_len": memory_len and [memory_len]}
        axes |= {key: [size] for key, size in given.items()} | dict(grid or ())
        for output in outputs:
            output.check_apart_from([file])
        with redirect_stdout(sys.stderr):  # what the file prints must not end up in the results
            own = UsersFile(file)
            cells = own.cells(
                _layers(layer or "all", "", list(own.makers)),
                {key: values for key, values in axes.items() if values},
                _DEFAULT_AXES,
                threads or [None],
                Setting(device, dtype, backward),
            )
            result = run_cells(Path(file).stem, cells, method)
        return _finish(result, outputs)
    if grid:
        raise UsageError("only the functions of a FILE take it", "--grid")
    if model is not None and (preset or given):
        raise UsageError("it has its own sizes, and no preset", "--model")

    needs_torch = model is not None or backward or device == "cuda" or dtype.endswith("16")
    names = _words(backend or ("torch-sdpa" if needs_torch else "numpy"))
    backends = [Backend(name, device, dtype, backward) for name in names]

    subject: Subject
    if model is None:
        from scopeline.bench._built_in import BuiltIn

        name = preset or "bert-base"
        architecture = _resized(name, given)
        offered = [kind for kind in KINDS if not (backward and KINDS[kind].cached)]
        layers = _layers(layer, "encoder" if name == "bert-base" else "prefill", offered)
        name += " (resized)" * bool(given)
        subject = BuiltIn(architecture, any(kind_of(kind).cross for kind in layers), seed)
    else:
        from scopeline.bench._hugging_face import HuggingFace

        name, subject = model, (pretrained := HuggingFace(model, seed))
        layers = _layers(layer, pretrained.layers[0], list(pretrained.layers[: 2 - backward]))
    if memory_len and not any(kind_of(kind).cross for kind in layers):
        raise UsageError("only cross layers take it", "--memory-len")

    batch, lengths = batch or _DEFAULT_AXES["batch"], lengths or _DEFAULT_AXES["seq_len"]
    points = Grid(layers, backends, batch, lengths, threads or [None], memory_len)
    return _finish(run_cells(name, cells_of(subject, points), method), outputs)


def _finish(result: Sweep, outputs: list[Output]) -> int:
    from scopeline.bench._sweep import FAILED

    failures = [warning for warning in result.warnings if warning.startswith(FAILED)]
    if result:
        write_sweep(result, outputs)
    elif not result.interrupted:
        advice = "no cell could run: choose smaller sizes."
        raise ValueError(failures[0] if failures else f"{advice} {result.warnings[0]}")
    if result.interrupted:
        raise KeyboardInterrupt
    return 1 if failures else 0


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
