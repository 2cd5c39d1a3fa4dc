"""The pytest plugin, behind the hooks in pytest_evallab.py. See docs/pytest.md."""

from evaluation.pytest_plugin.running import AgentUnderTest, Run, Runs

__all__ = ["AgentUnderTest", "Run", "Runs"]
