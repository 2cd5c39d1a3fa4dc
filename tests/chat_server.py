"""A scripted chat endpoint on loopback, and short ways to write its replies."""

import json
import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from evaluation import Case, EvalError, Limits
from evaluation.agents.http import HttpAgent
from evaluation.runner.trial import Trials
from evaluation.settings.http import HttpOptions

DONE = b"data: [DONE]\n\n"


@dataclass
class Reply:
    """`body` is JSON, bytes, or a tuple of events, raw bytes and pauses in seconds."""

    body: Any
    status: int = 200
    headers: dict = field(default_factory=dict)
    hang_up: bool = False


@dataclass
class Asked:
    path: str
    headers: dict
    body: Any
    port: int


def delta(finish=None, top=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}], **(top or {})}


def piece(index, arguments, name=None, call_id=None):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return {"index": index, "function": function} | ({"id": call_id} if call_id else {})


def calls(*pieces):
    return delta(tool_calls=list(pieces))


def result(name, content, **fields):
    return delta(role="tool", name=name, content=content, **fields)


def stream(*events):
    return (*events, delta("stop"), DONE)


def completion(content, finish="stop", message=None, **top):
    said = {"role": "assistant", "content": content, **(message or {})}
    return {"choices": [{"index": 0, "message": said, "finish_reason": finish}], **top}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        with suppress(ValueError):
            body = json.loads(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        asked = Asked(self.path, headers, body, self.client_address[1])
        self.server.asked.append(asked)
        script = self.server.script
        reply = script[min(len(self.server.asked), len(script)) - 1]
        reply = reply(asked) if callable(reply) else reply
        with suppress(OSError):
            self._send(reply if isinstance(reply, Reply) else Reply(reply))

    def do_GET(self):
        self.do_POST()

    def _send(self, reply):
        self.close_connection = reply.hang_up
        if isinstance(reply.body, tuple):
            self._head(reply, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
            for event in reply.body:
                if isinstance(event, float):
                    time.sleep(event)
                    continue
                data = (
                    event if isinstance(event, bytes) else f"data: {json.dumps(event)}\n\n".encode()
                )
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"" if reply.hang_up else b"0\r\n\r\n")
        else:
            data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self._head(reply, {"content-type": "application/json", "content-length": len(data)})
            self.wfile.write(data)

    def _head(self, reply, usual):
        self.send_response(reply.status)
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_args):
        pass


@contextmanager
def serving(*script, tls=None):
    """Answers each request with the next of `script`, and then goes on with its last."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.script, server.asked = script, []
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def run_against(url, turns="hi", *, retries=0, timeout_s=20, **options):
    """The trace of one run."""
    agent = HttpAgent(url, HttpOptions(**options))
    try:
        limits = Limits(timeout_s=timeout_s, retries=retries)
        return Trials(agent, agent.describe(), limits).run(Case("c", turns))
    finally:
        agent.close()


def run_script(*script, **options):
    with serving(*script) as server:
        return run_against(server.url, **options)


def made(trace):
    return [(call.name, call.args) for call in trace.tool_calls]


@contextmanager
def started(command, *, seconds=180, **options):
    """Starts a server on the free port that `{port}` stands for, and gives its URL once up."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(word).replace("{port}", str(port)) for word in command]
    with subprocess.Popen(words, start_new_session=True, **options) as process:
        try:
            service, deadline = HttpAgent(f"http://127.0.0.1:{port}"), time.monotonic() + seconds
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(EvalError):
                    service.check()
                    break
                time.sleep(0.3)
            yield service.endpoint.shown
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
