"""Reading each distinct `agent_config` once gives what reading every line in full does."""

import json

import pytest

from evaluation import EvalError
from evaluation.files.trace_file import parse_trace, parse_traces
from tests.builders import trace

CONFIG = {"model": "m", "inner": {"a": 1, "agent_config": {"b": 2}}}


def line(config, last=None, **fields):
    record = {key: value for key, value in trace(**fields).items() if key != "agent_config"}
    record |= {"agent_config": config} | (last or {})
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def read(lines):
    return list(parse_traces(enumerate(lines, 1), "t.jsonl"))


@pytest.mark.parametrize("config", [{"model": "m"}, CONFIG, {}, {"t": float("nan")}])
@pytest.mark.parametrize(
    "odd",
    [
        line({"model": "other"}),
        line({"model": "m"}, answer=None, latency_s=None, end_state=float("inf")),
        line({"model": "other"}, {"metadata": {"x": 1, "agent_config": {"model": "m"}}}),
        line({"model": "m"}, {"trial": 7}),
        line({"model": "m"}).rstrip() + b"\r\n",
    ],
)
def test_any_line_among_like_ones_reads_as_it_would_alone(config, odd):
    usual = [line(config, trial=n) for n in range(3)]
    lines = [*usual, odd, odd, odd, *usual]
    assert read(lines) == [parse_trace(one, "t.jsonl", 1) for one in lines]


def test_like_lines_share_it():
    *_, third, fourth = read([line({"model": "m"}, trial=n) for n in range(4)])
    assert third.agent_config is fourth.agent_config


def test_a_damaged_line_with_the_usual_ending_is_still_named():
    good = line({"model": "m"})
    with pytest.raises(EvalError, match=r"t\.jsonl:4: not valid JSON"):
        read([good, good, good, good.replace(b'"Done."', b'"Done.')])
