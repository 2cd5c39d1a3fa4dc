"""Turns what `--agent` names into something that capture can run."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from evaluation.agents.function import FunctionAgent
from evaluation.agents.protocol import Agent, Closable, Observation, Request
from evaluation.errors import EvalError, missing_extra
from evaluation.files.imports import import_attribute
from evaluation.settings.agents import MODEL_KINDS, AgentSpec, is_url, model_of

__all__ = ["Agent", "AgentSource", "Observation", "Request", "load_agent", "open_agent"]

AgentSource = str | AgentSpec | Agent | Callable[..., Any]


@contextmanager
def open_agent(source: AgentSource) -> Iterator[Agent]:
    """Load an agent, and close it afterwards. One that was handed in is its owner's to close."""
    agent = load_agent(source)
    try:
        yield agent
    finally:
        if agent is not source and isinstance(agent, Closable):
            agent.close()


def load_agent(source: AgentSource) -> Agent:
    """From a URL, `KIND/MODEL`, `module:attribute`, a function, or what already is an `Agent`."""
    if not isinstance(source, str | AgentSpec):
        return _python_agent(source)
    spec = AgentSpec(agent=source) if isinstance(source, str) else source
    if is_url(spec.agent):
        from evaluation.agents.http import HttpAgent

        return HttpAgent(spec.agent, spec.http)
    if model := model_of(spec.agent):
        return _model_agent(*model, spec)
    if "/" in spec.agent and ":" not in spec.agent:
        kinds = ", ".join(f"{kind}/MODEL" for kind in MODEL_KINDS)
        raise EvalError(
            f"Cannot tell what agent '{spec.agent}' is. Write module:attribute, a URL with "
            f"http:// or https://, or one of: {kinds}."
        )
    return _python_agent(spec.agent)


def _model_agent(kind: str, model: str, spec: AgentSpec) -> Agent:
    if not model:
        raise EvalError(f"The agent {kind}/ names no model. Write {kind}/MODEL.")
    try:
        if kind == "llama-stack":
            from evaluation.agents.llama_stack import LlamaStackAgent

            return LlamaStackAgent(model, spec)
        from evaluation.agents.model_with_tools import ModelWithTools

        return ModelWithTools(kind, model, spec)
    except ImportError as error:
        extra = kind if kind in ("openai", "anthropic") else "mcp"
        raise missing_extra(f"The agent {spec.agent}", extra) from error


def _python_agent(source: str | Agent | Callable[..., Any]) -> Agent:
    found = import_attribute(source, "agent") if isinstance(source, str) else source
    if isinstance(found, Agent) and not isinstance(found, type):
        return found
    name = source if isinstance(source, str) else _name_of(found)
    if not callable(found) or type(found).__module__.startswith("strands."):
        raise EvalError(
            f"The agent {name} is {type(found).__name__}, not a function. Name a function that "
            "takes the prompt, or one that takes nothing and returns a fresh Strands Agent."
        )
    if _needs_arguments(found):
        return FunctionAgent(found, name)
    try:
        from evaluation.agents.strands import StrandsAgent
    except ImportError as error:
        feature = f"{name} takes no prompt, so it must return a Strands Agent. That"
        raise missing_extra(feature, "agent") from error
    return StrandsAgent(found, name)


def _name_of(function: Any) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def _needs_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError as error:
        raise EvalError(f"Cannot call {function!r} as an agent. Wrap it in a function.") from error
    return False
