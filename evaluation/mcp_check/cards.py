"""An MCP scorecard. It is meant for publishing, so it holds no prompt, answer or tool result."""

from typing import Literal

from msgspec import Struct

from evaluation.gate.records import Interval, Latency


class Accuracy(Struct, kw_only=True):
    """The pass rate, a mean over cases, with its 95% interval."""

    rate: float
    interval: Interval
    cases: int
    runs: int
    passed: int


class ToolCard(Struct, kw_only=True):
    """`cases` is how many ask for this tool."""

    name: str
    verdict: Literal["valid", "invalid", "unchecked"]
    dialect: str | None
    problems: list[str]
    warnings: list[str]
    cases: int


class ServerCard(Struct, kw_only=True):
    name: str
    version: str | None
    protocol_version: str | None
    valid_tools: int
    tools: list[ToolCard]


class ModelCard(Struct, kw_only=True):
    """One trace file. An unusable one has no figures."""

    source: str
    model: str | None
    mode: str | None
    accuracy: Accuracy | None = None
    by_tool: dict[str, Accuracy] = {}
    latency_s: Latency | None = None
    tokens_per_run: float | None = None
    cost_per_run: float | None = None


class McpScorecard(Struct, kw_only=True):
    """With `problems` it is not whole."""

    format: Literal[1] = 1
    suite: str
    cases: int
    problems: list[str]
    notes: list[str]
    servers: list[ServerCard]
    models: list[ModelCard]
