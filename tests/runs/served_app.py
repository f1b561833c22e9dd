"""A server whose workers all record into $PROFILES, if that is set."""

import asyncio
import os

from fastapi import FastAPI
from prometheus_client import REGISTRY, make_asgi_app

from scopeline import Profiler, count, scope, tag
from scopeline.prometheus import Collector

app = FastAPI()
if "PROFILES" in os.environ:
    REGISTRY.register(Collector(Profiler(output=os.environ["PROFILES"], interval=0.1).start()))
    app.mount("/metrics", make_asgi_app())


@app.get("/")
async def _(ms: int = 0):
    with scope("request"):
        tag(ms=ms)
        count("tokens", 3)
        await asyncio.sleep(ms / 1000)
    return os.getpid()
