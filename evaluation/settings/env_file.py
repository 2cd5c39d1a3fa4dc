"""Models and MCP servers that are numbered in the environment, or in `.env`."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from evaluation.errors import EvalError, suggest
from evaluation.files.text import read_text
from evaluation.settings.agents import MODEL_KINDS, McpServer, NamedAgent, is_url, model_of
from evaluation.settings.http import HttpOptions

ENV_FILE = Path(".env")

_KEYS = {
    "MODEL": ("MODEL", "URL", "API_TOKEN", "PROVIDER", "NAME", "MAX_TOKENS", "TLS_VERIFY"),
    "MCP_SERVER": ("URI", "COMMAND", "API_TOKEN", "ID", "TRANSPORT", "TLS_VERIFY"),
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_OURS = re.compile(r"\b(MODEL_\d+_\w+|MCP_SERVER_\d+_\w+|AGENT_URL)\b")


def read_environment() -> dict[str, str]:
    """`.env` in the working folder, under the real environment, which wins."""
    if not ENV_FILE.is_file():  # It may be a virtual environment.
        return dict(os.environ)
    # `dotenv_values` lets the file win in `${NAME}`, and only logs a line that it cannot read.
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    assigned = []
    for line in parse_stream(io.StringIO(read_text(ENV_FILE))):
        if line.key and line.value is not None:
            assigned.append((line.key, line.value))
        # Other programs' lines are theirs to judge. The line is not shown: it may hold a key.
        elif (line.error or line.key) and (name := _OURS.search(line.original.string)):
            number = line.original.line + line.original.string.count("\n", 0, name.start())
            raise EvalError(f"{ENV_FILE}:{number}: cannot read this line. Write {name[1]}=value")
    found = resolve_variables(assigned, override=False)
    return {name: value or "" for name, value in found.items()} | dict(os.environ)


def load_environment() -> None:
    """Put `.env` where agents and SDKs look for their keys."""
    for name, value in read_environment().items():
        if name not in os.environ and "\0" not in name + value and "=" not in name:
            os.environ[name] = value


def slug(text: str) -> str:
    """Safe as a file's name."""
    return re.sub(r"[^\w.]+", "-", normalize("NFC", text)).strip("-.").lower() or "agent"


def numbered_models(environment: dict[str, str]) -> dict[str, NamedAgent]:
    agents: dict[str, NamedAgent] = {}
    for group in _groups(environment, "MODEL"):
        model, url = group.need("MODEL"), group.url("URL")
        kind = group.choice("PROVIDER", MODEL_KINDS)
        # With a URL, `openai/gpt-oss-20b` is the name that the server knows.
        source = model if not (kind or url) and model_of(model) else f"{kind or 'openai'}/{model}"
        name = group.values.get("NAME") or slug(source.partition("/")[2])
        if name in agents:
            raise EvalError(f"Two models are named '{name}'. Set {group.prefix}NAME to another.")
        limit = group.values.get("MAX_TOKENS")
        if limit and not (limit.isdecimal() and int(limit)):
            raise EvalError(f"{group.prefix}MAX_TOKENS is '{limit}'. Make it a whole number.")
        agents[name] = NamedAgent(
            agent=source,
            base_url=url,
            model_options={"max_tokens": int(limit)} if limit else {},
            http=HttpOptions(token_env=group.token_env(), verify_tls=group.verify_tls()),
        )
    return agents


def numbered_servers(environment: dict[str, str]) -> dict[str, McpServer]:
    servers: dict[str, McpServer] = {}
    for group in _groups(environment, "MCP_SERVER"):
        name = group.values.get("ID", "").removeprefix("mcp::") or f"server-{group.number}"
        if name in servers:
            raise EvalError(f"Two MCP servers are named '{name}'. Change {group.prefix}ID.")
        if "COMMAND" not in group.values:
            group.need("URI")
        servers[name] = McpServer(
            url=group.url("URI"),
            command=group.values.get("COMMAND"),
            transport=group.choice("TRANSPORT", ("sse", "streamable-http")),  # type: ignore[arg-type]
            token_env=group.token_env(),
            verify_tls=group.verify_tls(),
        )
    return servers


@dataclass(frozen=True)
class _Group:
    """The variables that share one number, by the rest of their names."""

    prefix: str
    number: str
    values: dict[str, str]

    def need(self, key: str) -> str:
        if key not in self.values:
            other = self.prefix + next(iter(self.values))
            raise EvalError(f"{other} is set, but {self.prefix}{key} is not. Add it to {ENV_FILE}.")
        return self.values[key]

    def url(self, key: str) -> str | None:
        if key in self.values and not is_url(self.values[key]):
            raise EvalError(f"{self.prefix}{key} is not a URL. Start it with http:// or https://")
        return self.values.get(key)

    def choice(self, key: str, choices: tuple[str, ...]) -> str | None:
        value = self.values.get(key, "").lower()
        if value and value not in choices:
            raise EvalError(f"{self.prefix}{key} is '{value}'. {suggest(value, choices)}")
        return value or None

    def token_env(self) -> str | None:
        return f"{self.prefix}API_TOKEN" if "API_TOKEN" in self.values else None

    def verify_tls(self) -> bool:
        return _TRUTH[self.choice("TLS_VERIFY", tuple(_TRUTH)) or "true"]


def _groups(environment: dict[str, str], stem: str) -> Iterator[_Group]:
    numbered: dict[str, dict[str, str]] = {}
    for name, value in environment.items():
        if (found := re.fullmatch(rf"{stem}_(\d{{1,9}})_(\w+)", name)) and value.strip():
            numbered.setdefault(found[1], {})[found[2]] = value.strip()
    for number in sorted(numbered, key=int):
        prefix, values = f"{stem}_{number}_", numbered[number]
        if values.keys().isdisjoint(_KEYS[stem]):  # Another program's variables.
            continue
        for key in sorted(values.keys() - set(_KEYS[stem])):
            known = ", ".join(prefix + key for key in _KEYS[stem])
            raise EvalError(f"{prefix}{key} is not a known variable. Use one of: {known}.")
        yield _Group(prefix, number, values)
