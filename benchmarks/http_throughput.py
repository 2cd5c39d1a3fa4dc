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


def streamed_reply() -> bytes:
    """A call, its result and an answer of 20 tokens."""
    call = {"index": 0, "id": "1", "function": {"name": "find", "arguments": '{"q": "x"}'}}
    deltas = [{"tool_calls": [call]}, {"role": "tool", "name": "find", "content": "found"}]
    deltas += [{"content": "word "}] * 20
    events = [json.dumps({"choices": [{"index": 0, "delta": delta}]}) for delta in deltas]
    lines = [f"data: {event}\n\n".encode() for event in [*events, "[DONE]"]]
    head = (
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    return head + b"".join(b"%x\r\n%s\r\n" % (len(line), line) for line in [*lines, b""])


def serve(listener: socket.socket) -> None:
    reply = streamed_reply()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
                await asyncio.sleep(AGENT_S)
                writer.write(reply)

    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=256)).serve_forever()

    asyncio.run(forever())


def main(runs: int) -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
    agent = HttpAgent(f"http://127.0.0.1:{listener.getsockname()[1]}")
    suite = Suite([Case(str(number), "Find x.") for number in range(runs)])
    with tempfile.TemporaryDirectory() as folder:
        started, cpu = time.monotonic(), time.process_time()
        capture = capture_suite(suite, agent, Path(folder, "t.jsonl"), concurrency=CONCURRENCY)
        rate, cpu = runs / (time.monotonic() - started), time.process_time() - cpu
    print(
        f"{capture.statuses['ok']} of {runs} runs ok; {rate:.0f} a second, "
        f"{rate * AGENT_S / CONCURRENCY:.1%} of ideal; {1000 * cpu / runs:.2f} ms of CPU a run"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3200)
