"""The reports. Each takes a profile's data and a request, and returns text."""

from scopeline._views.paddle import paddle
from scopeline._views.timeline import flat, timeline
from scopeline._views.turbo import turbo

VIEWS = {"timeline": timeline, "flat": flat, "turbo": turbo, "paddle": paddle}
