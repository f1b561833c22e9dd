"""Jobs made by hand, in milliseconds a step, for the rules of findings."""

from types import SimpleNamespace

from scopeline._findings import findings_of
from scopeline._findings.job import Job
from scopeline._model.scope_tree import Scope, with_phases

MS, STEPS = 1_000_000, 100


def stack(*own, state="running", library=None):
    """`own` frames are "function:line", outermost first, with a + before one that torch calls.

    `library` is "file:function".
    """
    marked = (frame if frame[0] == "+" else f"={frame}" for frame in own)
    lines = ["{}\ttrain.py\t{}".format(*frame.split(":")) for frame in marked]
    if library:
        file, function = library.split(":")
        lines += [f"{role}{function}\t/site-packages/{file}\t" for role in "><"]
    return "\n".join([state, *lines])


def scope(name, category, ms, *children, calls=STEPS, gpu=None, samples=None):
    """`ms` is its self time."""
    time = ms * MS * STEPS + sum(child.time for child in children)
    made = Scope(name, None, category, calls, time, time, gpu and gpu * MS * STEPS, list(children))
    for child in children:
        child.parent = made
    for name, share in (samples or {}).items():
        made.figures["_steps"][name] = share * MS * STEPS
    return made


def phase(kind, ms, name=None, **options):
    return scope(name or f"({kind})", f"phase,{kind}", ms, **options)


def block(name, ms=10, own=0.1):
    return scope(name, "module,Block", own, scope("mlp", "module,Linear", ms))


def training(*blocks):
    blocks = blocks or [block(f"h.{at}") for at in range(4)]
    backward = stack("<module>:40", "main:22", library="torch/_tensor.py:backward")
    forward = stack("<module>:40", "main:20", "Net.forward:8")
    return [
        scope("Net", "module,Net", 1, *blocks, samples={forward: 1}),
        scope("(backward)", "backward", 50, samples={backward: 50}),
        phase("optimizer", 5),
    ]


def job(
    *scopes,
    other=None,
    others=(),
    rank=None,
    gpu_idle=None,
    slowest=(),
    sizes=(),
    workers=0,
    parameters=None,
):
    """`other` has the samples outside any scope, and `slowest` pairs of a step and its time."""
    main = with_phases(scope("", "", sum((other or {}).values()), *scopes, samples=other))
    modules = (one for one in list(main.walk()) if one.role == "module")
    for name in ("/".join(link.name for link in one.ancestry()) for one in modules):
        main.figures["_parameters"][name] = 1000 * (parameters or {}).get(
            name.split("/")[:2][-1], 1
        )
    series = SimpleNamespace(
        steps=STEPS,
        total_ns=main.time,
        p50_ns=100 * MS,
        workers=workers,
        slowest=[SimpleNamespace(first_step=step, total_ns=ms * MS) for step, ms in slowest],
        periods=[
            SimpleNamespace(last_step=5 * at, resident_bytes=size * 10**6)
            for at, size in enumerate(sizes)
        ],
    )
    idle = None if gpu_idle is None else gpu_idle * MS * STEPS
    return Job(rank, [series], main, with_phases(scope("", "", 0, *others)), idle)


def found(*jobs):
    """Kind, place and milliseconds a step."""
    return [
        (one.kind, one.where, one.cost_ns and round(one.cost_ns / MS / STEPS))
        for one in findings_of(jobs)
    ]
