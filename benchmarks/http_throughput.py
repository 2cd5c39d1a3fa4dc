"""Throughput of capture against a loopback agent that takes 100 ms, at concurrency 64.

Usage: python benchmarks/http_throughput.py [RUNS]
"""

import asyncio
import json
import multiprocessing
import re
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from evaluation import Case, Suite, capture_suite
from evaluation.agents.http import HttpAgent

AGENT_S, CONCURRENCY = 0.1, 64
CALL = {"index": 0, "id": "1", "function": {"name": "find", "arguments": '{"q": "x"}'}}


def plain_reply() -> bytes:
    message = {"role": "assistant", "content": "word " * 20, "tool_calls": [CALL]}
    body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % len(body) + body


def streamed_reply() -> bytes:
    """A call, its result and an answer of 20 tokens."""
    deltas = [{"tool_calls": [CALL]}, {"role": "tool", "name": "find", "content": "found"}]
    deltas += [{"content": "word "}] * 20
    events = [json.dumps({"choices": [{"index": 0, "delta": delta}]}) for delta in deltas]
    lines = [f"data: {event}\n\n".encode() for event in [*events, "[DONE]"]]
    head = (
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    return head + b"".join(b"%x\r\n%s\r\n" % (len(line), line) for line in [*lines, b""])


def serve(listener: socket.socket, reply: bytes) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
                await asyncio.sleep(AGENT_S)
                writer.write(reply)

    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=256)).serve_forever()

    asyncio.run(forever())


def measure(kind: str, reply: bytes, runs: int) -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    multiprocessing.Process(target=serve, args=(listener, reply), daemon=True).start()
    agent = HttpAgent(f"http://127.0.0.1:{listener.getsockname()[1]}")
    suite = Suite([Case(str(number), "Find x.") for number in range(runs)])
    with tempfile.TemporaryDirectory() as folder:
        started, cpu = time.monotonic(), time.process_time()
        capture = capture_suite(suite, agent, Path(folder, "t.jsonl"), concurrency=CONCURRENCY)
        rate, cpu = runs / (time.monotonic() - started), time.process_time() - cpu
    print(
        f"{kind}: {capture.statuses['ok']} of {runs} runs ok; {rate:.0f} a second, "
        f"{rate * AGENT_S / CONCURRENCY:.1%} of ideal; {1000 * cpu / runs:.2f} ms of CPU a run"
    )


if __name__ == "__main__":
    for kind, reply in (("plain", plain_reply()), ("streamed", streamed_reply())):
        measure(kind, reply, int(sys.argv[1]) if sys.argv[1:] else 6400)
