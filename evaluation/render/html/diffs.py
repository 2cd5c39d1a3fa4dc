"""A change in an agent's configuration, as lines with their changed words marked."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from evaluation.scoring.config_changes import ConfigChange

# Matching words takes time by the square of their number.
_MOST_WORDS = 2000


class Line(NamedTuple):
    """`kind` is same, removed, added or gap; `parts` hold (text, whether it changed)."""

    kind: str
    parts: list[tuple[str, bool]]


def diff_lines(change: ConfigChange) -> list[Line]:
    both_text = all(isinstance(side, str | None) for side in (change.before, change.after))
    old, new = (_lines(side, both_text) for side in (change.before, change.after))
    lines: list[Line] = []
    for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(1):
        if lines or hunk[0][1]:
            lines.append(Line("gap", []))
        for tag, old_from, old_to, new_from, new_to in hunk:
            if tag == "equal":
                lines += [Line("same", [(text, False)]) for text in old[old_from:old_to]]
            else:
                lines += _replaced(old[old_from:old_to], new[new_from:new_to])
    return lines


def _lines(value: Any, as_text: bool) -> list[str]:
    if value is None:
        return []
    text = value if as_text else json.dumps(value, ensure_ascii=False, indent=2)
    # A carriage return stays in its line, as it may be all that changed.
    return str(text).split("\n")


def _replaced(old: list[str], new: list[str]) -> Iterator[Line]:
    words = [re.findall(r"\w+|\W", "\n".join(side)) for side in (old, new)]
    kept: list[set[int]] = [set(range(len(side))) for side in words]
    if old and new and max(map(len, words)) <= _MOST_WORDS:
        matcher = SequenceMatcher(None, words[0], words[1], autojunk=False)
        # Where little is left, marking every word would say less than marking none.
        if matcher.ratio() > 0.5:
            blocks = matcher.get_matching_blocks()
            kept = [{block[n] + i for block in blocks for i in range(block.size)} for n in (0, 1)]
    for kind, side, tokens, same in zip(("removed", "added"), (old, new), words, kept, strict=True):
        if side:
            yield from _marked(kind, tokens, same)


def _marked(kind: str, words: list[str], same: set[int]) -> Iterator[Line]:
    parts: list[tuple[str, bool]] = []
    for index, word in enumerate(words):
        changed = index not in same
        if word == "\n":
            yield Line(kind, parts)
            parts = []
        elif parts and parts[-1][1] == changed:
            parts[-1] = parts[-1][0] + word, changed
        else:
            parts.append((word, changed))
    yield Line(kind, parts)
