"""The file that `evallab mcp-check --save` writes."""

import msgspec

from evaluation.errors import EvalError
from evaluation.files.text import StrPath, read_text
from evaluation.mcp_check.records import MCP_CHECK_FORMAT, McpCheck


def encode_mcp_check(check: McpCheck) -> str:
    return msgspec.json.format(msgspec.json.encode(check), indent=2).decode()


def read_mcp_check(path: StrPath) -> McpCheck:
    try:
        found = msgspec.json.decode(read_text(path))
        version = found.get("format") if isinstance(found, dict) else None
        if isinstance(version, int) and version > MCP_CHECK_FORMAT:
            raise EvalError(f"{path}: format {version} is too new. Upgrade agent-eval-lab.")
        return msgspec.convert(found, McpCheck)
    except (msgspec.DecodeError, RecursionError) as error:
        raise EvalError(
            f"{path}: this is not a saved MCP listing ({error}). Make one with: "
            "evallab mcp-check --save FILE"
        ) from error
