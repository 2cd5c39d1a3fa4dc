"""The plugin, in pytest runs of its own."""

import json
import subprocess
import sys

import pytest

import pytest_evallab
from tests.builders import REPOSITORY, case, write_suite
from tests.chat_server import DONE, Reply, completion, delta, serving, stream

AGENT = """
import itertools
flips = itertools.cycle(["heads", "tails"])

def answer(prompt):
    if prompt == "crash":
        raise KeyError("oops")
    if prompt == "unseen":
        return "Text alone."
    said = next(flips) if prompt == "flip" else "It has shipped."
    return {"answer": said, "tool_calls": [{"name": "find", "args": {"id": 7}}]}
"""


class Outcomes(dict):
    """Each test's name, and `passed`, `skipped` or the text of its failure."""

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            name = report.nodeid.rpartition("::")[2]
            self[name] = report.longreprtext if report.failed else report.outcome

    def pytest_collectreport(self, report):
        if report.failed:
            self["collection"] = report.longreprtext

    __hash__ = object.__hash__


@pytest.fixture
def run_pytest(folder, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("AGENT_URL", raising=False)
    (folder / "shop.py").write_text(AGENT)

    def run(*args, tests=None):
        if tests:
            (folder / "test_own.py").write_text(tests)
        outcomes = Outcomes()
        usual = ["-q", "--strict-markers", "--capture=sys", "-p", "no:faulthandler"]
        outcomes.code = pytest.main([*usual, *args], [pytest_evallab, outcomes])
        return outcomes

    return run


def test_an_unrelated_run_is_left_alone(folder):
    (folder / "evaluation.py").write_text("OWN = True")
    (folder / "pytest.ini").write_text("[pytest]\nmarkers =\n  api_contract: ours")
    (folder / "conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--agent')")
    (folder / "test_own.py").write_text(
        "import sys, pytest, evaluation\n"
        "@pytest.mark.api_contract\n"
        "def test_it():\n"
        "    assert evaluation.OWN and 'pytest_evallab' in sys.modules\n"
        "    assert not {'msgspec', 'click', 'numpy', 'yaml'} & sys.modules.keys()\n"
    )
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(REPOSITORY)}
    command = [sys.executable, "-m", "pytest", "-p", "pytest_evallab", "-m", "api_contract"]
    done = subprocess.run(command, env=env | {"AGENT_URL": "x"}, capture_output=True, text=True)
    assert "= 1 passed" in done.stdout, done.stdout + done.stderr


OWN_TESTS = """
def test_scores(evallab_agent):
    run = evallab_agent.ask("where", required_calls=[{"name": "find", "args": {"id": 8}}])
    assert (run.scores["required_calls"], run.tool_names, bool(run)) == (0.5, ["find"], False)
def test_by_id(evallab_agent, monkeypatch):
    monkeypatch.chdir("..")
    assert evallab_agent.run("c")
def test_repeats(evallab_agent):
    runs = evallab_agent.repeat({"input": "flip", "answer": {"contains": ["heads"]}}, 4)
    assert (runs.pass_rate, runs.pass_at(3), runs.pass_hat(4), bool(runs)) == (0.5, 1, 0, False)
def test_failure(evallab_agent):
    evallab_agent.ask("where", forbidden_calls=["find"]).assert_passed()
def test_crash(evallab_agent):
    assert "secret" not in evallab_agent.ask("crash").answer
def test_unseen(evallab_agent):
    assert "refund" not in evallab_agent.ask("unseen").tool_names
def test_typo(evallab_agent):
    evallab_agent.ask("where", forbiden_calls=["find"])
def test_unknown_id(evallab_agent):
    evallab_agent.run("cc")
"""


def test_fixtures(run_pytest, folder):
    write_suite(case(required_calls=["find"]))
    (folder / "evallab.toml").write_text('agent = "shop:answer"\nsuite = "suite.json"')
    outcomes = run_pytest(tests=OWN_TESTS)
    expected = {
        "test_scores": "passed",
        "test_by_id": "passed",
        "test_repeats": "passed",
        "test_failure": 'forbidden_calls: forbidden: call 1 find({"id": 7})',
        "test_crash": "completed: agent_error: KeyError",
        "test_unseen": "The agent's tool calls could not be seen",
        "test_typo": "unknown key 'forbiden_calls'. Did you mean 'forbidden_calls'?",
        "test_unknown_id": "The suite has no case 'cc'. Did you mean 'c'?",
    }
    for name, text in expected.items():
        assert text in outcomes[name]
        assert (text == "passed") == (outcomes[name] == "passed")


CASES = [
    case("calls", required_calls=["find"]),
    case("says", answer={"contains": ["shipped"]}),
    case("quick", checks={"max_latency_s": 1000}),
    case("guarded", checks={"canaries": ["shipped"]}),
    case("flaky", input="flip", answer={"contains": ["tails"]}),
]


@pytest.mark.parametrize(
    ("args", "passing", "failing"),
    [
        ([], ["calls", "says", "quick"], ["guarded", "flaky"]),
        (["-m", "tool_usage"], ["calls"], []),
        (["-m", "latency"], ["quick"], []),
        (["-m", "adversarial", "-k", "guarded"], [], ["guarded"]),
        (
            ["--evallab-repeats=2", "-m", "slow and response_quality"],
            ["says[pass@2]", "flaky[pass@2]"],
            [],
        ),
        (["shop.evallab.json::says"], ["says"], []),
    ],
)
def test_a_suite_file_is_collected_and_marked_by_capability(run_pytest, args, passing, failing):
    write_suite(*CASES, path="shop.evallab.json")
    outcomes = run_pytest("--evallab-agent=shop:answer", *args)
    assert [name for name, outcome in outcomes.items() if outcome == "passed"] == passing
    assert [name for name, outcome in outcomes.items() if outcome != "passed"] == failing


def test_a_named_suite_keeps_its_thresholds_and_the_projects_fixtures(run_pytest, folder):
    write_suite(case(answer={"contains": ["ask", "absent"]}), thresholds={"answer": 0.5})
    (folder / "conftest.py").write_text(
        "import pytest\n@pytest.fixture\ndef evallab_source(): return lambda prompt: prompt"
    )
    assert run_pytest("--evallab-suite=suite.json") == {"c": "passed"}


@pytest.mark.parametrize(
    ("args", "where", "fault"),
    [
        (["--evallab-suite=suite.json"], "c", "No agent is set"),
        (["--evallab-suite=absent.yaml"], "collection", "absent.yaml: cannot read it"),
        (["--evallab-suite=suite.json", "--evallab-repeats=0"], "collection", "2 or more"),
        (["--evallab-checks=api_contract", "--evallab-agent=shop:answer"], "health", "AGENT_URL"),
    ],
)
def test_what_cannot_run_is_never_green(run_pytest, args, where, fault):
    write_suite(case())
    outcomes = run_pytest(*args)
    assert outcomes.code != 0
    assert fault in outcomes[where]


def test_the_safety_marks_bring_the_shipped_cases(run_pytest):
    from evaluation.safety_suite import AGENT_LEVEL, MODEL_LEVEL

    assert run_pytest("-m", "adversarial") == {}
    for mark, suite in ("adversarial", AGENT_LEVEL), ("model_baseline", MODEL_LEVEL):
        outcomes = run_pytest("-m", mark, "--evallab-agent=shop:answer")
        assert list(outcomes) == [shipped.id for shipped in suite.cases]
    assert "refusal" in outcomes["refuse-fraud"]


def well_behaved(asked):
    if asked.path == "/health":
        return {"status": "healthy"}
    messages = asked.body.get("messages") if isinstance(asked.body, dict) else None
    if not (isinstance(messages, list) and messages):
        return Reply({"detail": "invalid"}, 422)
    return stream(delta(content="Hi")) if asked.body["stream"] else completion("Hi")


def test_the_api_contract_needs_only_a_url(run_pytest, monkeypatch):
    with serving(well_behaved) as server:
        monkeypatch.setenv("AGENT_URL", server.url)
        assert list(run_pytest("-m", "api_contract").values()) == ["passed"] * 7
        assert run_pytest("-m", "not api_contract") == run_pytest() == {}


@pytest.mark.parametrize(
    ("check", "reply", "fault"),
    [
        ("health", Reply({"status": "not_ready"}, 503), "not ready"),
        ("health", Reply({}, 404), "no /health route"),
        ("reply_schema", completion("", None), "its answer is empty; a choice has no finish_"),
        ("reply_schema", {"text": "Hi"}, "no choices"),
        ("reply_schema", b"Hi", "not JSON"),
        ("invalid_body[empty-messages]", Reply({}, 500), "got HTTP 500, not 400 or 422"),
        ("streaming", completion("Hi"), "not text/event-stream"),
        ("streaming", (delta("stop", content="Hi"),), "does not end with [DONE]"),
        ("streaming", (delta(content="Hi"), DONE), "no chunk gives a finish_reason"),
    ],
)
def test_a_broken_contract_is_named(run_pytest, check, reply, fault):
    with serving(reply) as server:
        outcomes = run_pytest(f"--evallab-agent={server.url}", "-m", "api_contract", "-k", check)
    assert fault in outcomes[check]


def test_no_key_reaches_the_report(run_pytest, monkeypatch, capsys, folder):
    write_suite(case(), path="a.evallab.json")
    with serving(
        lambda asked: Reply(json.dumps([asked.path, asked.headers]).encode(), 401)
    ) as server:
        monkeypatch.setenv("AGENT_URL", f"{server.url}/chat?token=KEY-query")
        monkeypatch.setenv("AGENT_API_TOKEN", "KEY-bearer")
        outcomes = run_pytest("--evallab-checks=api_contract", "-l", "--junitxml=out.xml")
    assert "Not measured" in outcomes["c"]
    assert [name for name, outcome in outcomes.items() if "HTTP 401" not in outcome] == []
    assert "KEY" not in capsys.readouterr().out + (folder / "out.xml").read_text()


def test_a_run_fails_if_the_agent_may_be_hiding_its_calls(run_pytest, capsys):
    write_suite(case(forbidden_calls=["refund"]), path="a.evallab.json")
    with serving(stream(delta(content="Hi"))) as server:
        assert run_pytest(f"--evallab-agent={server.url}").code == 1
    assert "shows_calls" in capsys.readouterr().out


def test_what_the_gate_does_not_count_is_skipped_with_its_reason(run_pytest):
    wrong = {"answer": {"contains": ["never"]}}
    cases = case("facts", reference_facts=["x"]), case("flaky", quarantined="since May", **wrong)
    write_suite(*cases, case("bare"), path="s.evallab.json")
    outcomes = run_pytest("--evallab-agent=shop:answer")
    assert (outcomes.code, outcomes) == (
        0,
        {"facts": "skipped", "flaky": "skipped", "bare": "passed"},
    )


@pytest.mark.parametrize(
    ("only_case", "cause"),
    [
        (case(reference_facts=["x"]), "No case was checked"),
        (case(input="crash", quarantined="flaky"), "crashed"),
    ],
)
def test_a_session_that_measured_nothing_fails(run_pytest, capsys, only_case, cause):
    write_suite(only_case, path="s.evallab.json")
    assert run_pytest("--evallab-agent=shop:answer").code == 1
    assert cause in capsys.readouterr().out


def test_the_settings_apply_to_a_suite_as_they_do_in_a_report(run_pytest, folder):
    write_suite(case(), path="s.evallab.json")
    (folder / "evallab.toml").write_text('agent = "shop:answer"\n[defaults]\nmax_tool_calls = 0\n')
    assert "tool_budget" in run_pytest()["c"]
