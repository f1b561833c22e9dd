"""Serves distilgpt2, with a tree for each request and metrics. docs/guides/servers.md explains it.

uvicorn app:app --app-dir examples/server
"""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import torch
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse
from prometheus_client import REGISTRY, make_asgi_app
from transformers import AutoModelForCausalLM, AutoTokenizer

from scopeline import Profiler, count, scope, tag
from scopeline.prometheus import Collector

torch.set_num_threads(1)  # requests run side by side
tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
profiler = Profiler(output="profiles")  # workers share the folder, so each can answer for all
REGISTRY.register(Collector(profiler))


@asynccontextmanager
async def recording(_: FastAPI) -> AsyncIterator[None]:
    with profiler:
        yield


app = FastAPI(lifespan=recording)
app.mount("/metrics", make_asgi_app())


def continue_text(prompt: str, tokens: int) -> str:
    with scope("tokenize"):
        given = tokenizer(prompt, return_tensors="pt")
    with scope("generate"):
        end = tokenizer.eos_token_id
        text = model.generate(**given, max_new_tokens=tokens, pad_token_id=end)[0]
        count("tokens", len(text) - given.input_ids.shape[1])
    with scope("detokenize"):
        return str(tokenizer.decode(text))


@app.get("/complete")
async def complete(prompt: str, tokens: int = 8) -> str:
    with scope("request"):
        tag(id=uuid.uuid4(), tokens=tokens)
        return await asyncio.to_thread(continue_text, prompt, tokens)


@app.get("/slowest", response_class=PlainTextResponse)
def slowest() -> str:
    return profiler.profile.report("slowest")
