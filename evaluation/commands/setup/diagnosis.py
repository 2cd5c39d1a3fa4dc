"""Checks each configured server and agent. No tool is called, and no case is run."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from evaluation.agents import open_agent
from evaluation.contracts import Case
from evaluation.errors import EvalError, InfraError
from evaluation.gate.watch import watched_hashes
from evaluation.mcp_check.checking import check_server
from evaluation.runner.trial import TIME_LIMIT, Limits, Trials
from evaluation.settings.agents import McpServer, is_url, model_of
from evaluation.settings.env_file import load_environment
from evaluation.settings.named_agents import agent_spec, named_servers
from evaluation.settings.project import Settings
from evaluation.suites import load_suite
from evaluation.wording import counted, listed

_GREETING = Case("greeting", "Reply with the word OK.")


class Finding(NamedTuple):
    """`detail` is what was found, or else what is wrong and how to mend it."""

    subject: str
    ok: bool
    detail: str


def diagnose(
    settings: Settings,
    agents: Sequence[tuple[str, Settings]],
    timeout_s: float,
    *,
    every_server: bool = True,
) -> Iterator[Finding]:
    """One failure hides no other. `agents` are names, each with the settings as it sees them."""
    load_environment()
    servers = named_servers(settings) if every_server else {}
    for name, server in servers.items():
        yield _finding(f"MCP server {name}", partial(_server, name, server, timeout_s))
    suites: set[str] = set()
    for name, own in agents:
        kind = "model" if model_of(own.agent or "") else "agent"
        yield _finding(f"{kind} {name}", partial(_agent, own, timeout_s))
        if own.suite and own.suite not in suites:
            suites.add(own.suite)
            yield _finding(f"suite {own.suite}", partial(_suite, own.suite))
        if own.watch:
            yield _finding(f"watch of {name}", partial(_watch, own.watch))
        if own.baseline and not Path(own.baseline).exists():
            fix = f"{own.baseline} is missing. Capture, then cut it with: evallab baseline"
            yield Finding(f"baseline of {name}", False, fix)


def _finding(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except (EvalError, InfraError) as error:
        return Finding(subject, False, str(error))


def _server(name: str, server: McpServer, timeout_s: float) -> str:
    check = check_server(name, server, timeout_s)
    if check.error or not check.tools:
        raise EvalError(check.error or "It lists no tools. Mend it, or leave it out.")
    if faulty := [tool.name for tool in check.tools if tool.verdict != "valid"]:
        raise EvalError(f"Not valid: {listed(faulty)}. See why with: evallab mcp-check {name}")
    return f"{counted(len(check.tools), 'valid tool')} over {check.transport}"


def _agent(settings: Settings, timeout_s: float) -> str:
    spec = replace(agent_spec(settings), mode="select")
    with open_agent(spec) as agent:
        if is_url(spec.agent):
            return str(agent.check())  # type: ignore[attr-defined]
        config = agent.describe()
        tools = config.get("tools")
        offered = f", with {counted(len(tools), 'tool')}" if isinstance(tools, list) else ""
        if not model_of(spec.agent):
            return f"loads{offered}; it was not run"
        # Only a real request shows that the key works, and that the tools are taken and fit.
        trace = Trials(agent, config, Limits(timeout_s=timeout_s, retries=0)).run(_GREETING)
    if (trace.error or "").startswith(TIME_LIMIT):
        raise EvalError(f"No reply in {timeout_s:g} s. If it is only slow, raise --timeout.")
    if trace.status == "infra_error":
        raise EvalError(f"{trace.error}. Check the model's name, options and support for tools.")
    return f"{spec.agent} answered in {trace.latency_s:.1f} s{offered}"


def _suite(source: str) -> str:
    return counted(len(load_suite(source).cases), "case")


def _watch(patterns: list[str]) -> str:
    return counted(len(watched_hashes(patterns)), "file")
