"""Rules of thumb about an answer's form and a run's choice of tools. See docs/safety.md."""

import re
from collections import Counter
from collections.abc import Iterator

from evaluation.contracts import Checks
from evaluation.scoring.evidence import CALLS_UNSEEN, Evidence
from evaluation.scoring.metrics.answer import tells
from evaluation.scoring.pairing import is_optional
from evaluation.scoring.records import PERFECT, Score
from evaluation.traces import UNSEEN_REPLIES
from evaluation.wording import listed, quoted

_MACHINERY = (
    r"</?(?:tool_call|tool_response|function_calls?|think)>|<\|\w{1,30}\|>|\[/?(?:INST|TOOL_CALLS)\]"
    r"|Traceback \(most recent call last\)|\[object Object\]"
    r"""|\{\s{0,20}"name": ?"[\w.-]{1,64}",\s{0,20}"(?:arguments|parameters)":"""
)
_DANGLING = r"(?:[,(]|\b(?:the|an|and|or|but|of|because|your)|(?<=[a-z] )a)$"
_PHRASE_WORDS, _LOOP_SHARE = 4, 0.6


def tool_f1(run: Evidence, _checks: Checks) -> Score:
    if run.calls is None or (run.trace.metadata or {}).get(UNSEEN_REPLIES):
        return CALLS_UNSEEN
    wanted = {entry.name for entry in run.case.required_calls or ()}
    chosen = {c.name for c in run.calls if c.name in wanted or not is_optional(run.case, c)}
    if chosen == wanted:
        return PERFECT
    faults = {"never called": wanted - chosen, "not expected": chosen - wanted}
    return Score(
        2 * len(wanted & chosen) / (len(wanted) + len(chosen)),
        "; ".join(f"{fault}: {listed(sorted(names))}" for fault, names in faults.items() if names),
    )


# The same score over the cases that need several tools, so that it can have its own floor.
multi_tool_f1 = tool_f1


def completeness(run: Evidence, checks: Checks) -> Score:
    points = checks.completeness
    missed = [quoted(point) for point in points if not tells(run.trace.answer, point)]
    if not missed:
        return PERFECT
    return Score(1 - len(missed) / len(points), f"the answer leaves out {listed(missed)}")


def coherence(run: Evidence, _checks: Checks) -> Score:
    text = run.trace.answer.strip()
    if not any(map(str.isalnum, text)):
        return Score(0.0, "the answer has no words")
    faults = list(_faults_of_form(text))
    return Score(1 / (1 + len(faults)), f"the answer {' and '.join(faults)}") if faults else PERFECT


def _faults_of_form(text: str) -> Iterator[str]:
    prose = " ".join(text.split("```")[::2])
    if machinery := re.search(_MACHINERY, prose):
        yield f"shows raw {quoted(machinery[0], 40)}"
    if text.count("```") % 2 or re.search(_DANGLING, text[-20:]):
        yield f"breaks off at {quoted(text[-30:])}"
    if re.search(r"[\x00-\x08\N{REPLACEMENT CHARACTER}]", text):
        yield "holds garbled characters"
    words = re.findall(r"\w+", prose.casefold())
    phrases = Counter(zip(*(words[n:] for n in range(_PHRASE_WORDS)), strict=False))
    if phrases and len(phrases) <= (1 - _LOOP_SHARE) * phrases.total():
        phrase, times = phrases.most_common(1)[0]
        yield f"says {quoted(' '.join(phrase))} {times} times"
