"""Turns what `--agent` names into something that capture can run."""

import inspect
from collections.abc import Callable
from typing import Any

from evaluation.agents.function import FunctionAgent
from evaluation.agents.protocol import Agent, Observation, Request
from evaluation.errors import EvalError, missing_extra
from evaluation.files.imports import import_attribute

__all__ = ["Agent", "AgentSource", "Observation", "Request", "load_agent"]

AgentSource = str | Agent | Callable[..., Any]


def load_agent(source: AgentSource) -> Agent:
    """From `module:attribute`, a function, or an object that already is an `Agent`."""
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
