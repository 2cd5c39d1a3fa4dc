"""Every reader gives a result or a clear error, however its file is damaged."""

import copy
import json
import random
from pathlib import Path

import openpyxl
import pytest

from evaluation.errors import EvalError
from evaluation.mcp_check.listing_file import read_mcp_check
from evaluation.suites import load_suite, native_form
from tests.builders import REPOSITORY, case, read_jsonl, trace, write_jsonl, write_suite
from tests.importers import test_import_benchmarks as benchmarks
from tests.importers import test_import_logs as logs
from tests.importers import test_import_spans as spans
from tests.suites import test_foreign_suites as suites

ROUNDS = 30
FIXTURES = REPOSITORY / "tests" / "fixtures"
ODD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1e308,
    float("nan"),
    "",
    "\ud800",
    "\x00",
    [],
    {},
    [[]],
    [None],
    {"$x": {}},
]
ODD_BYTES = [b"\x00", b"\xff", b'"', b"\n", b"{", b"]", b",", b":", b"\t", b"*", b"\xef\xbb\xbf"]

REPORT = ["report", "runs.jsonl", "--suite=suite.json"]
IMPORT = ["import", "damaged", "--out=out.jsonl", "--suite-out=out.yaml"]
VALIDATE = ["validate", "damaged"]
SHEET = (
    "question,expected_answer,tool_name,tool_parameters,evaluation_criteria\n"
    'Hi,5 days,a|b,"{""n"": ""1|2""}",mentions x\n'
)


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["question", "tool_name"])
    book.active.append(["Hi", "look"])
    book.save("book.xlsx")
    return Path("book.xlsx").read_bytes()


def fixture(name):
    return lambda: (FIXTURES / name).read_bytes()


# A sample is bytes, a JSON value, or a tuple of JSON Lines records.
READERS = {
    "traces": (
        lambda: tuple(read_jsonl(FIXTURES / "traces-v1.jsonl")),
        [
            "report",
            "damaged",
            "--suite",
            FIXTURES / "suite-v1.yaml",
            "--baseline",
            FIXTURES / "traces-v1.jsonl",
        ],
    ),
    "yaml suite": (fixture("suite-v1.yaml"), VALIDATE),
    "json suite": (
        lambda: native_form(load_suite(FIXTURES / "suite-v1.yaml")),
        [*REPORT[:2], "--suite=damaged"],
    ),
    "csv suite": (SHEET.encode, VALIDATE),
    "xlsx suite": (workbook, VALIDATE),
    "golden queries": (suites.GOLDEN.encode, VALIDATE),
    "task list": (
        lambda: {
            "tasks": [
                {
                    "id": "a",
                    "task": "Go",
                    "expected_tool": "t",
                    "expected_args_contain": {"p": ["x"]},
                }
            ]
        },
        VALIDATE,
    ),
    "adk": (
        lambda: {
            "eval_set_id": "s",
            "eval_cases": [{"eval_id": "a", "conversation": suites.CONVERSATION}],
        },
        VALIDATE,
    ),
    "judgements": (
        lambda: tuple(read_jsonl(FIXTURES / "judgements-v1.jsonl")),
        ["agreement", "damaged", FIXTURES / "judgements-v1.jsonl"],
    ),
    "label sheet": (
        lambda: b"case_id,trial,faithful\nrefund,0,yes\n",
        ["agreement", "damaged.csv", FIXTURES / "judgements-v1.jsonl"],
    ),
    "settings": (fixture("settings-v1.toml"), REPORT),
    "tau-bench": (lambda: [benchmarks.tau_result(benchmarks.CANCEL)], IMPORT),
    "tau2-bench": (lambda: benchmarks.tau2_results("llm_agent"), IMPORT),
    "inspect": (lambda: logs.HEADER | {"samples": [logs.sample()]}, IMPORT),
    "inspect archive": (lambda: Path(logs.archived([logs.sample()])).read_bytes(), IMPORT),
    **{name: (logs.FORMS[name].copy, IMPORT) for name in ("openai", "responses", "anthropic")},
    **{name: (spans.ENVELOPES[name].copy, IMPORT) for name in ("flat", "otlp", "jaeger")},
}


def slots(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from slots(value[key])


def damaged(sample, chance):
    if not isinstance(sample, bytes):
        is_lines = isinstance(sample, tuple)
        value = copy.deepcopy(list(sample) if is_lines else sample)
        holder, key = chance.choice(list(slots(value)))
        if chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = chance.choice(ODD_VALUES)
        sample = "".join(
            json.dumps(item) + "\n" for item in (value if is_lines else [value])
        ).encode()
        if chance.random() < 0.85:
            return sample
    at = chance.randrange(len(sample) + 1)
    rest = chance.choice([b"", sample[at:], sample[at + 1 :], sample[at + 9 :]])
    return sample[:at] + chance.choice(ODD_BYTES) + rest


@pytest.mark.parametrize("reader", READERS)
def test_a_result_or_a_clear_error(evallab, reader):
    write_suite(case())
    write_jsonl("runs.jsonl", [trace("refund", "get_account", "refund")])
    make, command = READERS[reader]
    name = {"settings": "evallab.toml", "label sheet": "damaged.csv"}.get(reader, "damaged")
    sample, chance, refusals = make(), random.Random(reader), 0
    for _ in range(ROUNDS):
        Path(name).write_bytes(damaged(sample, chance))
        Path("out.yaml").unlink(missing_ok=True)
        result = evallab(*command)  # The fixture fails on a traceback or an unexpected error.
        assert result.exit_code in (0, 1, 2)
        assert result.stderr if result.exit_code == 2 else result.stdout
        refusals += result.exit_code == 2
    assert refusals


def test_a_damaged_mcp_listing(folder):
    sample, chance, refusals = json.loads(fixture("mcp-check-v1.json")()), random.Random(0), []
    for _ in range(ROUNDS):
        Path("listing.json").write_bytes(damaged(sample, chance))
        try:
            read_mcp_check("listing.json")
        except EvalError as error:
            refusals.append(str(error))
    assert refusals
    assert all(message.startswith("listing.json") for message in refusals)


@pytest.mark.parametrize(
    "text",
    [
        "cases: [{id: a, input: !!python/object/apply:trap.spring []}]",
        "scorers: ['trap:spring']\nagent: 'trap:spring'\ncases: [{id: a, input: x}]",
        "thresholds: {'trap:spring': 1}\ncases: [{id: a, input: x}]",
        'question,tool_name,tool_parameters\nHi,t,"{""a"": __import__(""trap"")}"',
    ],
)
def test_a_data_file_never_runs_code(evallab, text):
    Path("trap.py").write_text("open('sprung', 'w').close()\ndef spring(*_): ...\n")
    Path("suite").write_text(text)
    write_jsonl("runs.jsonl", [trace("a", agent_config={"agent": "trap:spring"})])
    assert evallab("report", "runs.jsonl", "--suite=suite").exit_code == 2
    assert not Path("sprung").exists()
