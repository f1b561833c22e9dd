"""Why a GPU had no work, in words."""

from scopeline._model.records import IdleTime

# By the causes of csrc/profile/analysis/gpu_idle.hpp.
CAUSES = {
    "host": "the host was late",
    "sync": "after a synchronisation",
    "copy": "the host was copying",
    "launches": "short gaps between launches",
    "queued": "short gaps between queued kernels",
    "waiting": "queued work waited",
    "unknown": "no launch is known",
}
_LAST_NAMES = 3


def place_of(idle: IdleTime) -> str:
    """Empty if none is known."""
    return " > ".join(idle.place[-_LAST_NAMES:])


def cause_and_place(idle: IdleTime) -> str:
    place = place_of(idle)
    return CAUSES.get(idle.cause, idle.cause) + f", in {place}" * bool(place)
