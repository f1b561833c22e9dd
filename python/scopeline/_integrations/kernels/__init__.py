"""The integrations that are attached while a session has kernels=True."""

from scopeline._integrations.while_open import WhileOpen

_PROFILER = "torch", "torch_profiler", "its own profiler may show no GPU"

follow_sessions = WhileOpen("kernels", __name__, _PROFILER).follow_sessions
