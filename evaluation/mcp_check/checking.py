"""Lists the tools of MCP servers, judges each, and compares them with a saved listing."""

from contextlib import closing
from typing import Any, Literal

from evaluation.clients.mcp_tools import connection_to
from evaluation.errors import EvalError, InfraError
from evaluation.mcp_check.changes import tool_changes
from evaluation.mcp_check.records import MCP_CHECK_FORMAT, McpCheck, ServerCheck
from evaluation.mcp_check.verdicts import judge_tools
from evaluation.settings.agents import McpServer
from evaluation.values import plain
from evaluation.wording import listed


def check_servers(
    servers: dict[str, McpServer], saved: McpCheck | None = None, timeout_s: float = 120
) -> McpCheck:
    """No tool is called."""
    earlier = _counterparts(servers, saved) if saved else {}
    checks = [check_server(name, server, timeout_s) for name, server in servers.items()]
    for check in checks:
        if check.name in earlier and not check.error:
            check.changes = tool_changes(earlier[check.name].tools, check.tools)
    return McpCheck(format=MCP_CHECK_FORMAT, verdict=_verdict(checks), servers=checks)


def check_server(name: str, server: McpServer, timeout_s: float) -> ServerCheck:
    check = ServerCheck(name=name)
    tools: list[Any] = []
    with closing(connection_to(name, server, timeout_s=timeout_s)) as connection:
        try:
            check = ServerCheck(**plain(connection.identity()))
            connection.list_tools(tools, raw=True)
        except InfraError as error:
            check.error = plain(str(error))
    check.tools = judge_tools(plain(tools), check.protocol_version or "")
    return check


def _counterparts(servers: dict[str, McpServer], saved: McpCheck) -> dict[str, ServerCheck]:
    earlier = {server.name: server for server in saved.servers}
    if len(servers) == len(earlier) == 1:
        earlier = dict(zip(servers, earlier.values(), strict=True))
    if earlier.keys() != servers.keys():
        raise EvalError(
            f"The saved listing is of {listed(earlier) or 'no server'}, but this check is of "
            f"{listed(servers)}. Name the same servers, or save the listing again."
        )
    for server in earlier.values():
        if server.error:
            raise EvalError(f"The saved listing of {server.name} is not whole. Save it again.")
        # Judged afresh, as baselines are, so that an edited file cannot vouch for itself.
        definitions = [tool.definition for tool in server.tools]
        server.tools = judge_tools(definitions, server.protocol_version or "")
    return earlier


def _verdict(checks: list[ServerCheck]) -> Literal["pass", "fail", "unusable"]:
    if any(check.error for check in checks):
        return "unusable"
    verdicts = {tool.verdict for check in checks for tool in check.tools}
    if "invalid" in verdicts or any(c.breaking for check in checks for c in check.changes or ()):
        return "fail"
    unchecked = "unchecked" in verdicts or not all(check.tools for check in checks)
    return "unusable" if unchecked else "pass"
