"""Tells the samples that are no work of the model's."""

from collections.abc import Iterator

from scopeline._findings.code import Sample, calls_into
from scopeline._findings.job import Job
from scopeline._model.samples import Frame
from scopeline._model.scope_tree import GENERATING

# A loss is the model's own work, and a collective waits for another rank.
_NOT_THE_LOOPS = "torch/nn/", "torch/amp/", "torch/distributed/"
_PASSES = "forward", "backward", "optimizer"
# No layer or optimizer needs these at every step.
_FOREIGN = (
    *("numpy/", "scipy/", "sklearn/", "pandas/", "PIL/", "matplotlib/", "wandb/", "mlflow/"),
    *("tensorboard/", "requests/", "urllib/", "json/", "logging/", "pickle.py", "pathlib"),
)


def avoidable_samples(job: Job) -> Iterator[Sample]:
    """One from inside a pass has only the frames that are to blame."""
    in_model = {frame[:2] for one in job.samples_of("forward") for frame in one.stack.own}
    for sample in job.samples:
        phase, stack = sample.scope.phase, sample.stack
        if stack.is_import or stack.is_event_loop or stack.state in ("device", "gil"):
            continue
        # As the supervisor of a server's workers does, under `scopeline run -m`.
        is_installed = bool(stack.own) and "-packages/" in stack.own[-1].file
        if is_installed and stack.state == "waiting" and not job.steps:
            continue
        if phase in _PASSES:
            if frames := _to_blame_in_a_pass(sample, job):
                yield sample._replace(stack=stack._replace(own=frames, called=()))
            continue
        # It is the model's though no scope says so, if the program calls forward() itself.
        is_model = any(
            one.function.endswith(".forward") and one[:2] in in_model for one in stack.own
        )
        library = stack.entry.function if stack.entry else ""
        if is_model or library.endswith((".forward", "Tensor.backward")):
            continue
        is_outside = phase is None or (phase in GENERATING and job.loop.beyond(stack))
        if is_outside and not calls_into(stack, *_NOT_THE_LOOPS):
            yield sample


def _to_blame_in_a_pass(sample: Sample, job: Job) -> tuple[Frame, ...]:
    stack, ancestry = sample.stack, sample.scope.ancestry()
    if not stack.called or any(scope.role == "recompute" for scope in ancestry):
        return ()
    for at in stack.called:
        name = stack.own[at].function.rpartition(".")[2]
        if "forward" not in name and "backward" not in name and name != "step":
            return stack.own[at:]  # a hook
    if is_in_a_loss(sample, job) and not calls_into(stack, *_NOT_THE_LOOPS):
        return stack.own[stack.called[0] :]
    if stack.entry and calls_into(stack._replace(leaf=None), *_FOREIGN):
        return stack.own[stack.called[-1] + 1 :] or stack.own[-1:]
    return ()


def is_in_a_loss(sample: Sample, job: Job) -> bool:
    """Or in another module that the loop calls beside the model, and that has no parameters."""
    outermost = next((one for one in sample.scope.ancestry() if one.role == "module"), None)
    is_bare = outermost is not None and job.parameters.get(outermost.name) == 0
    return is_bare and any(job.parameters.values())
