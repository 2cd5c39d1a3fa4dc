"""What httpx would do otherwise, if it were left to itself."""

import gzip
import json
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from evaluation import EvalError
from evaluation.agents.http import HttpAgent
from evaluation.clients.access import access_to
from evaluation.clients.addresses import proxy_for
from evaluation.clients.connection import Client
from evaluation.errors import InfraError
from evaluation.settings.http import HttpOptions
from tests.chat_server import (
    DONE,
    Reply,
    calls,
    completion,
    delta,
    made,
    piece,
    run_against,
    run_script,
    serving,
    stream,
)

HELLO = stream(delta(content="Hello."))


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.mark.parametrize("body", [(b" ", 0.1) * 100, (1.5, b" ", 10.0)], ids=["drip", "stall"])
def test_the_deadline_covers_the_whole_reply(body):
    with serving(body) as server, closing(Client(access_to(server.url, HttpOptions()))) as client:
        started = time.monotonic()
        with pytest.raises(InfraError, match="timed out"):
            client.fetch("/", None, 2)
        assert time.monotonic() - started < 3.4


def test_a_stream_left_open_after_its_end_does_not_hold_the_run():
    assert run_script((*HELLO, 30.0), timeout_s=10).answer == "Hello."


def test_a_kept_connection_has_the_deadline_of_its_new_request():
    with serving(HELLO, lambda _asked: time.sleep(0.3) or HELLO) as server:
        assert run_against(server.url, ["one", "two"]).status == "ok"


def test_a_post_that_got_no_reply_is_not_sent_again():
    def hang_up(_asked):
        raise ConnectionAbortedError

    with serving(HELLO, hang_up, HELLO) as server:
        assert run_against(server.url, ["one", "two"]).status == "infra_error"
    assert len(server.asked) == 2


@pytest.mark.parametrize(("status", "requests"), [(302, 1), (307, 4)])
def test_a_redirect_neither_turns_a_post_into_a_get_nor_goes_on_for_ever(status, requests):
    with serving(Reply(b"", status, {"location": "/chat"})) as server:
        assert run_against(server.url).status == "infra_error"
    assert len(server.asked) == requests


def test_only_the_configured_cookie_is_ever_sent():
    moved = Reply(b"", 307, {"location": "/chat", "set-cookie": "session=1"})
    with serving(moved, HELLO) as server:
        run_against(server.url, ["one", "two"], headers={"Cookie": "team=a"})
    assert [asked.headers["cookie"] for asked in server.asked] == ["team=a"] * 3


def test_a_compressed_reply_is_read_and_bounded_by_its_full_size():
    packed = gzip.compress(json.dumps(completion("x" * 3000)).encode())
    reply = Reply(packed, headers={"content-encoding": "gzip"})
    assert run_script(reply).answer == "x" * 3000
    assert "max_reply_mb" in run_script(reply, max_reply_mb=0.002).error


def test_events_without_blank_lines_are_read_as_they_come():
    call = f"data: {json.dumps(calls(piece(0, '{}', 'a', '1')))}\n".encode()
    trace = run_script((call, 10.0, DONE), timeout_s=2)
    assert (trace.status, made(trace)) == ("agent_error", [("a", {})])


def test_loopback_is_not_sent_to_a_proxy(monkeypatch):
    with serving(HELLO) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert (run_script(HELLO).answer, proxy.asked) == ("Hello.", [])


@pytest.mark.parametrize(
    ("variables", "proxy"),
    [
        ({"https_proxy": "one:1", "all_proxy": "http://two:2"}, "http://one:1"),
        ({"http_proxy": "one:1", "all_proxy": "http://two:2"}, "http://two:2"),
        ({"all_proxy": "socks://two:2"}, None),
        ({"https_proxy": "one:1", "no_proxy": ".invalid"}, None),
    ],
)
def test_which_proxy_applies(variables, proxy, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(urlsplit("https://agent.invalid")) == proxy


@pytest.mark.parametrize("proxy", ["ftp://ann:KEY-1@host", "http://ann:KEY/1@host"])
def test_a_bad_proxy_is_refused_without_showing_its_password(proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy)
    with pytest.raises(EvalError, match="HTTP_PROXY must be") as refusal:
        HttpAgent("http://agent.invalid")
    assert "KEY" not in str(refusal.value)


def test_help_loads_no_http_library():
    command = [sys.executable, "-X", "importtime", "-m", "evaluation", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "httpx" not in imports
