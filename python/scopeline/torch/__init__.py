"""Time per layer of a PyTorch model, forward and backward, with no edit to the model.

with scopeline.torch.observe(model), perf_guard("info"):
    model(batch).sum().backward()
"""

from scopeline._optional import needing

with needing("torch", "scopeline.torch"):
    from scopeline.torch._gather import gather
    from scopeline.torch._observation import Observation, observe

__all__ = ["Observation", "gather", "observe"]
