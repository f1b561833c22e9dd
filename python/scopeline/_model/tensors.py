"""The words that a profile has for tensors, and how places are told to people."""

from scopeline._model.records import TensorGroup, TensorLevel

# Groups of figures.
TENSORS, ROOM, CAPACITY = "_tensors", "_room", "_capacity"

ACTIVATIONS = "activations"
STATE = "parameters", "gradients", "optimizer state"


def place_of(one: TensorGroup | TensorLevel) -> str:
    """Empty if nothing is known of it."""
    return f"{one.path} ({one.line})" if one.path and one.line else one.path or one.line
