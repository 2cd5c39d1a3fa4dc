"""What `evallab mcp-check` found. The same record is the saved listing."""

from typing import Any, Literal

from msgspec import Struct

MCP_CHECK_FORMAT: Literal[1] = 1


class SchemaCheck(Struct):
    """`dialect` is the one it was checked against, or `None` if it declares an unknown one."""

    dialect: str | None
    problems: list[str] = []


class ToolVerdict(Struct, kw_only=True):
    """`problems` holds every fault, the schemas' too. `definition` is the tool as it was listed."""

    name: str
    verdict: Literal["valid", "invalid", "unchecked"]
    input: SchemaCheck | None = None
    output: SchemaCheck | None = None
    problems: list[str] = []
    warnings: list[str] = []
    definition: Any = None


class ToolChange(Struct):
    tool: str
    breaking: bool
    what: str


class ServerCheck(Struct, kw_only=True):
    """With an `error`, the listing is not whole. `changes` is `None` if nothing was compared."""

    name: str
    transport: str | None = None
    version: str | None = None
    protocol_version: str | None = None
    error: str | None = None
    tools: list[ToolVerdict] = []
    changes: list[ToolChange] | None = None


class McpCheck(Struct, kw_only=True):
    format: Literal[1]
    verdict: Literal["pass", "fail", "unusable"]
    servers: list[ServerCheck]
