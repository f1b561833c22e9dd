"""Tells the stack sampler which code is the user's, and keeps it out of helper processes."""

import os
import sys

from scopeline._native import offer_stacks

# What they were started with. They only serve a job, and so do the processes that they fork.
_HELPERS = (
    "from multiprocessing.resource_tracker ",
    "joblib.externals.loky.backend.resource_tracker",
    "torch/_inductor/compile_worker",
    "torch.distributed.run",
    "torch.distributed.launch",
    "accelerate.commands.",
    "deepspeed.launcher.",
)
_LAUNCHERS = "torchrun", "accelerate", "accelerate-launch", "deepspeed"
_FORK_SERVER = "from multiprocessing.forkserver "


def allow_sampling() -> None:
    option, program = _program(sys.orig_argv[1:])
    if os.path.basename(program) in _LAUNCHERS or any(one in program for one in _HELPERS):
        return
    module = program.rpartition(".")[0] or program if option == "m" else ""
    is_typed = option == "c" and "from multiprocessing." not in program[:24]
    # Frozen modules may have no file.
    standard_library = os.path.dirname(getattr(os, "__file__", None) or "/-/")
    folders = standard_library, os.path.dirname(os.path.dirname(__file__))

    def offer() -> None:
        offer_stacks(*folders, module.replace(".", "/"), is_typed, sys.getswitchinterval())

    os.register_at_fork(after_in_child=offer)
    if not program.startswith(_FORK_SERVER) or _is_forked_by_server():
        offer()


def _is_forked_by_server() -> bool:
    """It has the server's arguments, and may be the first to import scopeline."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "_serve_one":
        frame = frame.f_back
    return frame.f_back is not None


def _program(arguments: list[str]) -> tuple[str, str]:
    """The option, m or c, with its module or command; or no option, and a script."""
    rest = iter(arguments)
    for argument in rest:
        if not argument.startswith("-") or argument == "-":
            return "", argument
        if argument == "--check-hash-based-pycs":
            next(rest, "")
        for at, letter in enumerate("" if argument.startswith("--") else argument):
            if letter in "cmWX":
                value = argument[at + 1 :] or next(rest, "")
                if letter in "cm":
                    return letter, value
                break
    return "", ""
