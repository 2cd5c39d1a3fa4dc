"""From the settings and a command's flags to the gate."""

from collections.abc import Sequence

from evaluation.commands import options
from evaluation.gate.gating import Gate
from evaluation.settings.named_agents import kept_baseline, settings_for
from evaluation.settings.project import load_settings


def chosen_gate(
    agent_name: str | None, suite_source: str | None, scorer_sources: Sequence[str] = ()
) -> Gate:
    project = load_settings()
    settings = settings_for(project, agent_name)
    scorers = options.chosen_scorers(settings, scorer_sources)
    suite = options.chosen_suite(settings, suite_source, scorers)
    return Gate(settings, suite, scorers, kept_baseline(project, agent_name))
