"""Writes a suite for people to read and edit, as YAML, or as JSON if its name says so."""

import json
import re
from pathlib import Path
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    # PyYAML leaves `1e3` bare, and loses line breaks other than "\n" outside double quotes.
    quoted = re.match(r"-?\d", text) or not text.isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if quoted else None)


_Dumper.add_representer(str, _text)


def suite_text(suite: dict[str, Any], path: Path, heading: str) -> str:
    if path.suffix.lower() in (".json", ".jsonl"):
        indent = 2 if path.suffix.lower() == ".json" else None
        return json.dumps(suite, ensure_ascii=False, indent=indent) + "\n"
    comment = "".join(f"# {line}\n" for line in heading.splitlines())
    return comment + yaml.dump(
        suite, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100
    )
