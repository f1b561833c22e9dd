"""FastAPI under uvicorn, on loopback."""

import asyncio
import contextlib
import http.client
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.responses import StreamingResponse

from scopeline import Profiler, scope
from support.checks import calls

app = FastAPI()
work = scope("work")(lambda: 0)
BELOW = {
    "thread": {"work": 1},
    "executor": {"work": 1},
    "sync": {"work": 1},
    "stream": {"generate": 1, "generate/token": 3},
    "dependency": {"session": 1, "work": 1},
}


@app.get("/thread")
async def _():
    await asyncio.to_thread(work)


@app.get("/executor")
async def _():
    await asyncio.get_running_loop().run_in_executor(None, work)


@app.get("/sync")
def _():
    work()


@app.get("/stream")
def _():
    def generate():
        with scope("generate"):
            for _ in range(3):
                with scope("token"):
                    token = b"x"
                yield token

    return StreamingResponse(generate())


@app.post("/upload")
async def _(request: Request):
    return len(await request.body())


def session():
    with scope("session"):
        yield


@app.get("/dependency")
def _(_: Annotated[None, Depends(session)]):
    work()


async def timed_app(request, receive, send):
    with scope(request["path"][1:]):
        await app(request, receive, send)


@contextlib.contextmanager
def serving():
    config = uvicorn.Config(timed_app, lifespan="off", log_level="error")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        running = thread.submit(server.run, [listener])
        try:
            yield listener.getsockname()
        finally:
            server.should_exit = True
            running.result()


def ask(address, routes, at_a_time):
    async def client(share):
        for route in share:
            reader, writer = await asyncio.open_connection(*address)
            writer.write(f"GET /{route} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n".encode())
            assert (await reader.read()).startswith(b"HTTP/1.1 200")
            writer.close()

    async def clients():
        await asyncio.gather(*(client(routes[one::at_a_time]) for one in range(at_a_time)))

    asyncio.run(clients())


def test_every_call_is_counted_once_under_its_own_request():
    each = 2000
    with Profiler(events=0) as profiler, serving() as address:
        ask(address, [*BELOW] * each, at_a_time=64)
    expected = dict.fromkeys(BELOW, each)
    for route, below in BELOW.items():
        expected |= {f"{route}/{path}": count * each for path, count in below.items()}
    assert calls(profiler.profile) == expected
    assert not profiler.profile.dropped
    assert not any(row.open for row in profiler.profile.rows())


def test_a_kept_connection_does_not_nest_its_requests():
    with Profiler() as profiler, serving() as address:
        with contextlib.closing(http.client.HTTPConnection(*address)) as connection:
            for _ in range(6):
                connection.request("POST", "/upload", b"x" * 200_000)
                assert connection.getresponse().read() == b"200000"
    assert calls(profiler.profile) == {"upload": 6}
