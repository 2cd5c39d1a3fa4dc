"""Lists what programs may rely on, one fact a line, so that a later release can only add lines.

To record a release, run this file from the root of its checkout, with PYTHONPATH=. set.
"""

import inspect
import json
import subprocess
import sys
import typing
from importlib import import_module

import click
import msgspec

import evaluation
import pytest_evallab
from evaluation.commands.cli import COMMANDS, main
from evaluation.settings.project import Settings

IMPORTABLE = {
    "evaluation": evaluation.__all__,
    "evaluation.golden_dataset": ["SUITE"],
    "evaluation.safety_suite": ["SUITE", "AGENT_LEVEL", "MODEL_LEVEL"],
    "evaluation.pytest_plugin": ["AgentUnderTest", "Run", "Runs"],
}
JUDGED = ["--judgements", "results/judgements.jsonl", "--labels", "labels/model-labelled.jsonl"]


def facts():
    return sorted({*_python(), *_commands(), *_settings(), *_pytest(), *_report_keys()})


def _python():
    waiting, seen = [], set()
    for module, names in IMPORTABLE.items():
        yield from (f"import {module}.{name}" for name in names)
        waiting += [getattr(import_module(module), name) for name in names]
    while waiting:  # Also the records that the exported names take, hold and give back.
        found = waiting.pop()
        waiting += typing.get_args(found) if typing.get_origin(found) else []
        waiting += found if isinstance(found, list) else []
        if _is_ours(found) and found not in seen:
            seen.add(found)
            yield from _class(found) if inspect.isclass(found) else _call(found.__name__, found)
            waiting += _hints(found)


def _is_ours(found):
    is_code = inspect.isclass(found) or inspect.isfunction(found)
    # The manual never lets a program build or hold one of these.
    is_inner = getattr(found, "__name__", "") in ("Agent", "AgentSpec", "Document", "Scorer")
    return is_code and found.__module__.startswith("evaluation.") and not is_inner


def _hints(found):
    return list(typing.get_type_hints(found, localns={"JudgeScores": object}).values())


def _class(kind):
    name = kind.__name__
    if issubclass(kind, BaseException):
        yield from (f"class {name} is {base.__name__}" for base in kind.__mro__[1:-2])
    if kind.__module__.startswith("evaluation.pytest_plugin"):
        pass  # Tests are given these, and never build them.
    elif not issubclass(kind, str | BaseException) or "__init__" in vars(kind):
        yield from _call(name, kind)
    for attribute, value in vars(kind).items():
        if not attribute.startswith("_"):
            yield f"attribute {name}.{attribute}"
            if inspect.isfunction(value):
                yield from _call(f"{name}.{attribute}", value)


def _call(name, function):
    parameters = inspect.signature(function).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty]
    yield f"call {name} requires ({', '.join(required)})"
    for place, parameter in enumerate(parameters):
        where = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {place}"
        is_plain = isinstance(parameter.default, str | int | float | None)
        default = f", default {parameter.default!r}" if is_plain else ""
        yield f"call {name} takes {parameter.name} {where}{default}"


def _commands():
    for name, command in [("", main), *((n, main.get_command(None, n)) for n in COMMANDS)]:
        typed = f"evallab {name}".strip()
        required = [p.opts[0] for p in command.params if p.required]
        yield f"command {typed} requires ({', '.join(required)})"
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        yield from (f"command {typed} takes argument {n}" for n in range(len(arguments)))
        for option in (p for p in command.params if isinstance(p, click.Option)):
            form = "" if option.is_flag else " VALUE ..." if option.multiple else " VALUE"
            for flag in (*option.opts, *option.secondary_opts):
                yield f"command {typed} {flag}{form}"
                choices = getattr(option.type, "choices", ())
                yield from (f"command {typed} {flag} {choice}" for choice in choices)
            yield from [f"command {typed} reads ${option.envvar}"] if option.envvar else []


def _settings():
    return (f"setting {key}" for key in _setting_keys(msgspec.inspect.type_info(Settings), ""))


def _setting_keys(kind, path):
    for inner in getattr(kind, "types", ()):
        yield from _setting_keys(inner, path)
    if isinstance(kind, msgspec.inspect.DictType):
        yield from _setting_keys(kind.value_type, f"{path}NAME.")
    for field in getattr(kind, "fields", ()):
        is_plain = isinstance(field.default, str | int | float)
        yield path + field.encode_name + (f" = {field.default!r}" if is_plain else "")
        yield from _setting_keys(field.type, f"{path}{field.encode_name}.")


def _pytest():
    yield from (f"pytest mark {name}" for name in pytest_evallab.MARKS)
    yield from (f"pytest collects *{suffix}" for suffix in pytest_evallab.SUITE_FILES)
    for asked in ("--help", "--fixtures"):
        shown = _output("pytest", asked, "--noconftest", "pytest_evallab.py")
        words = (line.split()[0].partition("=")[0] for line in shown.splitlines() if line.strip())
        yield from (
            f"pytest {word}" for word in words if word.startswith(("--evallab", "evallab_"))
        )


def _report_keys():
    for arguments in (["results/regression.jsonl"], JUDGED):
        report = json.loads(_output("evaluation.report", *arguments, "--format", "json"))
        yield from (f"report {key}" for key in _keys(report, ""))


def _keys(value, path):
    by_name = path.endswith(("categories.", "category_changes.", "before.", "after.", "reasons."))
    for item in value if isinstance(value, list) else ():
        yield from _keys(item, path)
    for key, item in value.items() if isinstance(value, dict) else ():
        key = "NAME" if by_name or path.endswith(("metrics.", ".changes.", "judged.")) else key
        yield path + key
        yield from () if path.endswith(("before.", "after.")) else _keys(item, f"{path}{key}.")


def _output(module, *arguments):
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


if __name__ == "__main__":
    print(*facts(), sep="\n")
