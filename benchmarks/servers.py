"""What a server under uvicorn pays for 20 scopes a request and a scrape each second."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from harness import Result, medians, resident_megabytes
from scopeline import Profiler, scope, tag

KINDS = "none", "scopeline", "opentelemetry"
NAMES = [f"part {number}" for number in range(19)]
CLIENTS, SECONDS, ROUNDS = 64, 1.0, 61


def work_for_a_millisecond() -> int:
    def seconds() -> float:
        start = time.perf_counter()
        sum(range(100_000))
        return time.perf_counter() - start

    return round(100_000 * 1e-3 / min(seconds() for _ in range(200)))


def instruments(kind: str) -> tuple[Callable[[str], AbstractContextManager[Any]], Any]:
    """What opens a span, and the registry to scrape."""
    from prometheus_client import CollectorRegistry

    registry = CollectorRegistry()
    if kind == "scopeline":
        from scopeline.prometheus import Collector

        registry.register(Collector(Profiler().start()))
        return scope, registry
    if kind == "none":
        return nullcontext, registry
    from opentelemetry.sdk.trace import TracerProvider, export

    class Discard(export.SpanExporter):
        def export(self, spans: object) -> Any:
            return export.SpanExportResult.SUCCESS

    provider = TracerProvider()
    provider.add_span_processor(export.BatchSpanProcessor(Discard(), max_queue_size=65536))
    return provider.get_tracer("server").start_as_current_span, registry


def make_app() -> Any:
    from fastapi import FastAPI
    from prometheus_client import make_asgi_app

    kind, part = os.environ["KIND"], range(int(os.environ["WORK"]) // len(NAMES))
    span, registry = instruments(kind)

    async def plain() -> None:
        for _ in NAMES:
            sum(part)

    async def timed() -> None:
        with span("request"):
            tag(id=7)
            for name in NAMES:
                with span(name):
                    sum(part)

    app = FastAPI()
    app.mount("/metrics", make_asgi_app(registry))
    app.get("/")(plain if kind == "none" else timed)
    return app


@contextmanager
def serving(kind: str, work: int) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "servers:make_app",
        "--factory",
        "--port",
        f"{port}",
    ]
    command += ["--app-dir", str(Path(__file__).parent), "--log-level", "error"]
    with subprocess.Popen(command, env=os.environ | {"KIND": kind, "WORK": f"{work}"}) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()


async def requests_a_second(port: int, is_scraped: bool) -> float:
    async def client(path: str, until: float) -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        done = 0
        while not done or time.perf_counter() < until:
            writer.write(f"GET {path} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            await reader.readuntil(b"null" if path == "/" else b"\r\n\r\n")
            done += 1
        writer.close()
        return done

    start = time.perf_counter()
    clients = [client("/", start + SECONDS) for _ in range(CLIENTS)]
    done = await asyncio.gather(*clients, *[client("/metrics/", 0) for _ in range(is_scraped)])
    return sum(done[:CLIENTS]) / (time.perf_counter() - start)


def throughputs() -> dict[str, float]:
    def sample(port: int, kind: str) -> float:
        return asyncio.run(requests_a_second(port, kind == "scopeline"))

    work = work_for_a_millisecond()
    with ExitStack() as servers:
        ports = {kind: servers.enter_context(serving(kind, work)) for kind in KINDS}
        return medians({kind: partial(sample, ports[kind], kind) for kind in KINDS}, ROUNDS)


def growth_over_tagged_requests() -> float:
    async def request(number: int) -> None:
        with scope("request"):
            tag(id=number, user=f"user {number}")
            with scope("model"):
                await asyncio.sleep(0)

    async def serve(requests: int) -> float:
        for first in range(0, requests, CLIENTS):
            await asyncio.gather(*map(request, range(first, first + CLIENTS)))
        return resident_megabytes()

    with Profiler():
        before = asyncio.run(serve(100_000))
        return asyncio.run(serve(1_000_000)) - before


def run() -> Iterator[Result]:
    rates = throughputs()
    for kind, title, target in ("scopeline", "scopeline", 0.99), (KINDS[2], "OpenTelemetry", None):
        yield Result(
            f"Throughput under {title}, against no profiler",
            rates[kind] / rates["none"],
            "x",
            target,
            detail=f"{rates[kind]:.0f}/s, {rates['none']:.0f}/s",
            higher_is_better=True,
        )
    yield Result("Growth over a million tagged requests", growth_over_tagged_requests(), " MB", 1)
