"""Routes, failures, connections, TLS and keys."""

import json
import shutil
import ssl
import subprocess
import threading

import msgspec
import pytest

from evaluation import Case, EvalError, capture_suite, read_traces
from evaluation.agents.http import HttpAgent
from evaluation.runner.trial import Trials
from evaluation.settings.http import HttpOptions, parse_headers
from tests.builders import case, suite_of
from tests.chat_server import (
    Reply,
    calls,
    completion,
    delta,
    made,
    piece,
    result,
    run_against,
    run_script,
    serving,
    stream,
)

HELLO = stream(delta(content="Hello."))
MISSING = Reply({"detail": "Not Found"}, 404)


@pytest.mark.parametrize(
    ("given", "route"),
    [
        ("", "/chat/completions"),
        ("/", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1", "/chat/completions"),
        ("/agents/é", "/agents/%C3%A9/chat/completions"),
        ("/ask", "/ask"),
        ("", "/chat"),
        ("/chat/completions?api-version=1", "/chat/completions?api-version=1"),
    ],
)
def test_the_route_is_found_once(given, route):
    with serving(lambda asked: HELLO if asked.path == route else MISSING) as server:
        trials = Trials(HttpAgent(server.url + given), {})
        assert trials.run(Case("c", "hi")).answer == "Hello."
        server.asked.clear()
        trials.run(Case("c", "hi"))
    assert [asked.path for asked in server.asked] == [route]


def test_a_wrong_url_names_what_was_tried():
    trace = run_script(MISSING)
    assert trace.status == "infra_error"
    assert "/v1/chat/completions: HTTP 404 Not Found" in trace.error


ASKED = [{"role": "user", "content": "hi"}]


@pytest.mark.parametrize(
    ("path", "options", "body"),
    [
        ("", {}, {"messages": ASKED, "stream": True}),
        ("", {"stream": False, "body": {"n": 1}}, {"messages": ASKED, "stream": False, "n": 1}),
        ("/chat", {}, {"messages": ASKED, "message": "hi", "stream": True}),
        ("/chat", {"dialect": "message"}, {"message": "hi", "stream": True}),
        (
            "/v1",
            {"model": "m", "stream": False},
            {"messages": ASKED, "stream": False, "model": "m", "seed": 1},
        ),
    ],
)
def test_what_is_sent(path, options, body):
    with serving(completion("Hi")) as server:
        run_against(server.url + path, **options)
    assert server.asked[0].body == body


def test_langflow_keeps_one_session_a_run():
    with serving(completion("Hi")) as server:
        run_against(f"{server.url}/api/v1/run/flow", ["one", "two"])
        run_against(f"{server.url}/api/v1/run/flow", "three")
    assert [asked.body["input_value"] for asked in server.asked] == ["one", "two", "three"]
    first, second, other = (asked.body["session_id"] for asked in server.asked)
    assert first == second != other


@pytest.mark.parametrize(
    ("reply", "status", "requests"),
    [
        (Reply({"detail": "KeyError: 'x'"}, 500), "agent_error", 1),
        (Reply({"detail": "Connection error."}, 500), "ok", 2),
        (Reply({}, 503), "ok", 2),
        (Reply({}, 401), "infra_error", 1),
        (Reply({}, 422), "infra_error", 1),
        (Reply(b"{", headers={"content-length": 99}, hang_up=True), "ok", 2),
    ],
)
def test_only_outages_get_another_try(reply, status, requests, monkeypatch):
    monkeypatch.setattr("random.uniform", lambda *_: 0.001)
    with serving(reply, HELLO) as server:
        assert run_against(server.url, retries=1).status == status
    assert len(server.asked) == requests


def test_retry_after_sets_the_pause():
    class Pauses(threading.Event):
        def wait(self, timeout=None):
            waited.append(timeout)

    waited = []
    with serving(Reply({}, 429, {"Retry-After": "17"}), HELLO) as server:
        trace = Trials(HttpAgent(server.url), {}, stopping=Pauses()).run(Case("c", "hi"))
    assert (trace.status, waited, trace.metadata["attempts"]) == ("ok", [17], 2)


def test_a_server_that_has_stopped_is_an_outage():
    with serving(HELLO) as server:
        pass
    assert run_against(server.url).status == "infra_error"
    with pytest.raises(EvalError, match="Start the agent"):
        HttpAgent(server.url).check()


def test_a_run_that_hangs_keeps_its_calls():
    trace = run_script((calls(piece(0, "{}", "a", "1")), 5.0), timeout_s=0.5)
    assert (trace.status, made(trace)) == ("agent_error", [("a", {})])


@pytest.mark.parametrize("reply", [completion("x" * 3000), stream(*[delta(content="x")] * 99)])
def test_a_reply_is_bounded(reply):
    trace = run_script(reply, max_reply_mb=0.002)
    assert trace.status == "infra_error"
    assert "max_reply_mb" in trace.error


def test_concurrent_runs_share_few_connections_and_no_answers(tmp_path):
    def echo(asked):
        return stream(delta(content=asked.body["messages"][0]["content"]))

    suite = suite_of(*(case(str(n)) for n in range(80)))
    with serving(echo) as server:
        capture_suite(suite, HttpAgent(server.url), tmp_path / "t.jsonl", concurrency=4)
    assert [t.answer == t.input for t in read_traces(tmp_path / "t.jsonl")] == [True] * 80
    assert len({asked.port for asked in server.asked}) < 20


def test_a_redirect_never_takes_the_key_to_another_server():
    with serving(HELLO) as other:
        trace = run_script(Reply(b"", 307, {"location": f"{other.url}/chat"}))
    assert (trace.status, other.asked) == ("infra_error", [])
    assert run_script(Reply(b"", 307, {"location": "/chat/"}), HELLO).answer == "Hello."


def test_a_proxy_gets_the_whole_address(monkeypatch):
    with serving(HELLO) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//ann:secret@"))
        monkeypatch.setenv("no_proxy", "")
        assert run_against("http://agent.invalid/chat").answer == "Hello."
    assert proxy.asked[0].path == "http://agent.invalid/chat"
    assert proxy.asked[0].headers["proxy-authorization"] == "Basic YW5uOnNlY3JldA=="


def echoes(text):
    return {
        "an error": Reply({"detail": text}, 401),
        "a crash": Reply({"detail": text}, 500),
        "a missing route": Reply(text.encode(), 404),
        "a page": text.encode(),
        "an error event": stream({"error": text}),
        "a pause": completion(json.dumps({"name": "a", "args": {"x": text}}), "pending_approval"),
        "the work": stream(
            calls(piece(0, json.dumps({"x": text}), "a", "1")),
            result("a", text),
            *(delta(content=text[n : n + 5]) for n in range(0, len(text), 5)),
        ),
    }


@pytest.mark.parametrize("where", echoes(""))
@pytest.mark.parametrize("login", ["", "ann:KEY%2Flogin@"])
def test_no_key_reaches_a_trace(where, login, monkeypatch):
    def echo(asked):
        sent = [asked.headers[name] for name in ("authorization", "x-api-key", "x-team")]
        return echoes(" ".join([*sent, asked.path, asked.body["tweaks"]["api_key"]]))[where]

    monkeypatch.setenv("AGENT_API_TOKEN", "KEY-bearer")
    monkeypatch.setenv("TEAM_SECRET", "KEY-team")
    with serving(echo) as server:
        trace = run_against(
            server.url.replace("//", f"//{login}") + "/chat?access_token=KEY%2Bquery",
            headers={"X-Api-Key": "KEY-header", "X-Team": "t/${TEAM_SECRET}"},
            body={"tweaks": {"api_key": "KEY-body"}},
        )
    authorization = server.asked[0].headers["authorization"]
    assert authorization == ("Basic YW5uOktFWS9sb2dpbg==" if login else "Bearer KEY-bearer")
    written = msgspec.json.encode(trace).decode()
    assert "t/***" in written
    assert "KEY" not in written
    assert authorization.split()[1] not in written


@pytest.mark.parametrize(
    ("url", "options", "fault"),
    [
        ("http://ann:KEY/1@host", {}, "not an address"),
        ("http://", {}, "not an address"),
        ("http://a b/", {}, "not an address"),
        ("http://host", {"token_env": "NO_SUCH_VARIABLE"}, "NO_SUCH_VARIABLE is not set"),
        ("http://host", {"token_env": "sk-KEY-pasted"}, "is not set"),
        ("http://host", {"headers": {"A": "${NO_SUCH_VARIABLE}"}}, "NO_SUCH_VARIABLE is not set"),
        ("http://host", {"headers": {"A": "KEY\r\nB: c"}}, "one line"),
        ("http://host", {"headers": {"Bearer KEY": ""}}, "name is not valid"),
        ("https://host", {"ca_bundle": "absent.pem"}, "absent.pem: cannot use it"),
    ],
)
def test_bad_settings_are_refused_without_showing_a_key(url, options, fault):
    with pytest.raises(EvalError, match=fault) as refusal:
        HttpAgent(url, HttpOptions(**options))
    assert "KEY" not in str(refusal.value)


def test_header_flags():
    assert parse_headers(["A: b: c"]) == {"A": "b: c"}
    with pytest.raises(EvalError, match="--header number 2 is not"):
        parse_headers(["A: b", "Bearer KEY"])


def test_health():
    with serving({"status": "healthy"}, {"agent_initialized": False}, MISSING) as server:
        agent = HttpAgent(f"{server.url}/v1/chat/completions")
        assert agent.check().endswith("is healthy")
        with pytest.raises(EvalError, match="is not ready"):
            agent.check()
        assert "no /health route" in agent.check()
    assert server.asked[0].path == "/health"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls(tmp_path):
    cert, key = str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    tls.load_cert_chain(cert, key)
    with serving(HELLO, tls=tls) as server:
        assert "not trusted" in run_against(server.url).error
        assert run_against(server.url, ["a", "b"], ca_bundle=cert).answer == "Hello."
        assert run_against(server.url, verify_tls=False).answer == "Hello."
        tls.verify_mode = ssl.CERT_REQUIRED
        assert run_against(server.url, ca_bundle=cert).status == "infra_error"
        trace = run_against(server.url, ca_bundle=cert, client_cert=cert, client_key=key)
        assert trace.answer == "Hello."
