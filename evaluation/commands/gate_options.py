"""From the settings and a command's flags to the gate."""

from collections.abc import Sequence

from evaluation.commands import options
from evaluation.files.named_agents import kept_baseline, settings_for
from evaluation.files.settings import load_settings
from evaluation.workflows.gating import Gate


def chosen_gate(
    agent_name: str | None, suite_source: str | None, scorer_sources: Sequence[str] = ()
) -> Gate:
    project = load_settings()
    settings = settings_for(project, agent_name)
    scorers = options.chosen_scorers(settings, scorer_sources)
    suite = options.chosen_suite(settings, suite_source, scorers)
    return Gate(settings, suite, scorers, kept_baseline(project, agent_name))
