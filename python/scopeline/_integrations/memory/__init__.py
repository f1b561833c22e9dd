"""The integrations that are attached while a session has memory=True."""

from scopeline._integrations.while_open import WhileOpen

_TORCH = "torch", "torch_tensors", "its tensors are not followed"

follow_sessions = WhileOpen("memory", __name__, _TORCH).follow_sessions
