"""Markdown, JUnit, and several formats at once."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from evaluation.render.junit import render_junit
from evaluation.render.markdown import escaped, render_markdown
from tests.builders import case, gated, suite_of, trace, write_jsonl, write_suite
from tests.hostile import HOSTILE, hostile_files

GITHUB = MarkdownIt("gfm-like")


def outcomes(report, **options):
    root = ElementTree.fromstring(render_junit(report, **options))
    found = {test.get("name"): [c.tag for c in test] for test in root.iter("testcase")}
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        assert int(root.get(total)) == list(found.values()).count([tag])
    return {name: "".join(tags) or "passed" for name, tags in found.items()}


def needs_lookup(*ids, **contract):
    return suite_of(*(case(key, required_calls=["look"], **contract) for key in ids))


def test_junit_tells_known_failures_from_new_ones():
    suite = needs_lookup("fine", "known", "broke", "mended", "added")
    before = [trace("fine", "look"), trace("known"), trace("broke", "look"), trace("mended")]
    after = [trace("fine", "look"), trace("mended", "look")]
    after += [trace("known"), trace("broke"), trace("added")]
    assert outcomes(gated(suite, after, before)) == {
        "[gate]": "passed",
        "fine": "passed",
        "known": "skipped",
        "broke": "failure",
        "mended": "passed",
        "added": "failure",
    }


def test_junit_does_not_excuse_a_new_forbidden_call_or_more_failing_trials():
    suite = needs_lookup("a", "b", forbidden_calls=["wipe"])
    before = [trace("a"), trace("b", "look"), trace("b", trial=1)]
    after = [trace("a", "wipe"), trace("b"), trace("b", trial=1)]
    found = outcomes(gated(suite, after, before))
    assert (found["a"], found["b"]) == ("failure", "failure")


def test_junit_is_red_when_the_run_is_unusable():
    suite = needs_lookup("a", "b")
    lacking = gated(suite, [trace("a", "look")])
    assert outcomes(lacking) == {"[gate]": "error", "a": "passed", "b": "error"}
    down = [trace(key, status="infra_error", error="HTTP 429") for key in "ab"]
    assert set(outcomes(gated(suite, down, [trace("a"), trace("b")])).values()) == {"error"}
    assert outcomes(gated(suite, [trace("a"), trace("b")], down))["a"] == "failure"


def test_junit_does_not_pass_a_run_of_another_input():
    report = gated(needs_lookup("a"), [trace("a", "look", input="an older wording")])
    assert outcomes(report) == {"[gate]": "error", "a": "error"}


def test_junit_gate_follows_strict():
    report = gated(needs_lookup("a"), [trace("a")], [trace("a", "look")])
    assert report.verdict == "inconclusive"
    assert outcomes(report)["[gate]"] == "skipped"
    assert outcomes(report, strict=True)["[gate]"] == "failure"


def test_markdown_has_the_verdict_changes_diff_and_causes():
    ids = [f"c{n}" for n in range(14)]
    before = [trace(key, "look", agent_config={"prompt": "Be brief. " * 9}) for key in ids]
    config = {"prompt": "Be brief. " * 9 + "\nCheck ``` first."}
    after = [trace(key, "account", "look", agent_config=config) for key in ids]
    page = GITHUB.render(render_markdown(gated(needs_lookup(*ids), after, before)))
    assert "REGRESSION" in page
    assert "14 cases (14 new):</strong> an extra <code>account</code> before <code>look" in page
    assert "+ Check ``` first.\n</code></pre>" in page
    assert '<td style="text-align:right">-0.333</td>' in page
    assert "… and 4 more" in page


def test_markdown_fits_a_comment_whatever_it_is_given():
    long = "<&>" * 400
    suite = suite_of(*(case(f"{n}{long}", category=f"{n}{long}") for n in range(60)))
    sides = [
        [
            trace(c.id, status=status, error=long, agent_config={"prompt": f"{word} {long}\n" * 40})
            for c in suite.cases
        ]
        for status, word in (("agent_error", "new"), ("ok", "old"))
    ]
    assert 10_000 < len(render_markdown(gated(suite, *sides)).encode()) < 65_536


@pytest.mark.parametrize("text", [*HOSTILE, "1. one", "- item", "# title", "_a_", "www.x.test"])
def test_escaped_text_renders_as_text(text):
    tokens = GITHUB.parse(escaped(text))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert {child.type for child in tokens[1].children} == {"text"}
    if text.isprintable():
        assert "".join(c.content for c in tokens[1].children).replace("\u200b", "") == text


def test_hostile_text_stays_text_in_every_format(evallab):
    also = ["--also=markdown=r.md", "--also=junit=r.xml", "--also=json=r.json"]
    shown = evallab("report", *hostile_files(), "--verbose", *also, color=False).stdout
    markdown = Path("r.md").read_text()
    for text in (shown, markdown):
        assert text.replace("\n", "").isprintable()
    page = GITHUB.render(markdown)
    assert "&lt;script&gt;" in page
    for markup in ("<script", "<img", "<a "):
        assert markup not in page
    names = [test.get("name") for test in ElementTree.parse("r.xml").iter("testcase")]
    assert HOSTILE[0] in names
    assert len(names) == 1 + json.loads(Path("r.json").read_text())["summary"]["cases"]


def test_several_formats_come_from_one_scoring_pass(evallab):
    Path("mine.py").write_text("def tally(case, trace):\n    open('seen', 'a').write('x')\n")
    args = [write_jsonl("r.jsonl", [trace()]), "--suite", write_suite(case())]
    result = evallab(
        "report", *args, "--scorer=mine:tally", "--also=junit=a/r.xml", "--also=json=j"
    )
    assert result.stdout.startswith("UNGATED")
    assert Path("seen").read_text() == "x"
    assert json.loads(Path("j").read_text())["verdict"] == "ungated"
    assert ElementTree.parse("a/r.xml").getroot().get("tests") == "2"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--also=junit"], "names no file"),
        (["--also=markdown="], "names no file"),
        (["--also=markdwn=x"], "Did you mean 'markdown'?"),
        (["--also=junit=r.jsonl"], "is an input"),
        (["--also=junit=x", "--out=./x"], "two outputs"),
    ],
)
def test_a_bad_also_is_refused_before_anything_is_written(evallab, options, message):
    traces = write_jsonl("r.jsonl", [trace()])
    result = evallab("report", traces, "--suite", write_suite(case()), *options)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not Path("x").exists()
    assert json.loads(Path(traces).read_text()) == trace()
