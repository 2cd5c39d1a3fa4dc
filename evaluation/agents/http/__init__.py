"""An agent behind an HTTP chat endpoint. See docs/http-agents.md."""

from evaluation.agents.http.agent import HttpAgent

__all__ = ["HttpAgent"]
