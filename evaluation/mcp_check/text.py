"""`evallab mcp-check` in the terminal."""

import click

from evaluation.mcp_check.records import McpCheck, SchemaCheck, ServerCheck
from evaluation.render.terminal import printable, table
from evaluation.wording import clipped, counted

_COLOURS = {"pass": "green", "valid": "green", "fail": "red", "invalid": "red"}


def render_mcp_check(check: McpCheck) -> str:
    tools = [tool for server in check.servers for tool in server.tools]
    valid = sum(tool.verdict == "valid" for tool in tools)
    facts = [f"{valid} of {counted(len(tools), 'tool')} valid"]
    if silent := sum(bool(server.error) for server in check.servers):
        facts.append(f"{counted(silent, 'server')} not listed in full")
    if any(server.changes is not None for server in check.servers):
        breaking = sum(c.breaking for server in check.servers for c in server.changes or ())
        facts.append(counted(breaking, "breaking change"))
    lines = [f"{_styled(check.verdict, check.verdict.upper())}  {'; '.join(facts)}"]
    for server in check.servers:
        lines += ["", *_server_lines(server)]
    return "\n".join(lines)


def _server_lines(server: ServerCheck) -> list[str]:
    protocol = server.protocol_version and f"protocol {server.protocol_version}"
    about = ", ".join(filter(None, [server.version, server.transport, protocol]))
    lines = [printable(f"{server.name}: {about}" if about else server.name)]
    if server.error or not server.tools:
        lines.append(printable(f"  {server.error or 'It lists no tools, so none was checked.'}"))
    rows = [
        [printable(clipped(t.name, 64)), _styled(t.verdict), _dialect(t.input), _dialect(t.output)]
        for t in server.tools
    ]
    header, *body = table([["tool", "verdict", "input", "output"], *rows], left=range(4))
    lines += [f"  {header}"] if body else []
    for tool, row in zip(server.tools, body, strict=True):
        remarks = [*tool.problems, *(f"warning: {warning}" for warning in tool.warnings)]
        lines += [f"  {row}", *(printable(f"      {remark}") for remark in remarks)]
    if server.changes is not None:
        lines += ["", f"  Since the saved listing{':' if server.changes else ', nothing changed.'}"]
        for change in sorted(server.changes, key=lambda change: not change.breaking):
            mark = _styled("fail", "breaking") if change.breaking else "safe    "
            lines.append(f"  {mark}  {printable(f'{change.tool} {change.what}')}")
    return lines


def _dialect(check: SchemaCheck | None) -> str:
    return "-" if check is None else check.dialect or "unknown"


def _styled(verdict: str, text: str = "") -> str:
    return click.style(text or verdict, fg=_COLOURS.get(verdict, "yellow"))
