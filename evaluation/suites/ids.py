"""Ids for cases that have none. Baselines depend on them, so the recipe must never change."""

import hashlib
import json
import re
from collections import Counter
from typing import Any
from unicodedata import normalize

_MAX_WORDS = 5
_MAX_LETTERS = 16
# Editing these must not cost a case its baseline.
_REMARKS = ("tags", "quarantined", "renamed_from", "metadata")


def stable_id(asked: str | list[str]) -> str:
    """The first words of the input and a hash of it all, as in `what-is-python-40152fd1`."""
    turns = [asked] if isinstance(asked, str) else asked
    even = [" ".join(normalize("NFC", turn).split()) for turn in turns]
    letters = normalize("NFKD", " ".join(even)).encode("ascii", "ignore").decode().lower()
    words = [word[:_MAX_LETTERS] for word in re.findall(r"[a-z0-9]+", letters)[:_MAX_WORDS]]
    return "-".join([*(words or ["case"]), _digest(even)])


def with_ids(cases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Cases that share an input are told apart by what they expect, never by their position."""
    ids = [None if "id" in case else stable_id(_turns(case)) for case in cases]
    uses = Counter(ids)
    return [
        case
        if made is None
        else {"id": made + f"-{_contract_digest(case)}" * (uses[made] > 1), **case}
        for case, made in zip(cases, ids, strict=True)
    ]


def _turns(case: dict[str, Any]) -> list[str]:
    asked = case.get("input")
    return list(map(str, asked)) if isinstance(asked, list) else [str(asked)]


def _contract_digest(case: dict[str, Any]) -> str:
    return _digest({key: item for key, item in case.items() if key not in _REMARKS})


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
