"""Where `capture --failed` may write: never into a file that the gate reads."""

from pathlib import Path

from evaluation.commands.agent_options import Chosen
from evaluation.errors import EvalError
from evaluation.files.text import same_file
from evaluation.settings.named_agents import DEFAULT_BASELINE, named_agents, settings_for
from evaluation.settings.project import Settings
from evaluation.suites.shards import unsharded


def file_for_reruns(traces: Path) -> Path:
    return traces.with_name(f"{traces.stem}.failed.jsonl")


def refuse_gated_files(paths: list[Path], settings: Settings, chosen: list[Chosen]) -> None:
    named = [settings_for(settings, name, cutting=True) for name in named_agents(settings)]
    for own in (settings, *named, *(agent.settings for agent in chosen)):
        gated = {"current run": own.traces, "baseline": own.baseline or DEFAULT_BASELINE}
        for path in paths:
            whole = path.parent / unsharded(path.name)
            for role in (role for role, file in gated.items() if same_file(whole, file)):
                raise EvalError(
                    f"{path} is a {role}, and runs that were chosen for having failed would "
                    "hide those failures there. Choose another --out, or leave it out."
                )
