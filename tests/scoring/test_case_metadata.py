"""A case's `metadata` is for scorers, and never reaches the agent."""

from evaluation import capture_suite
from tests.builders import case, suite_of
from tests.chat_server import completion, serving

SUITE = suite_of(case(input=["one", "two"], metadata={"ticket": "SUP-12"}))


def test_no_adapter_is_handed_it(folder):
    handed = []

    class Adapter:
        def describe(self):
            return {}

        def run(self, request, seen):
            handed.append(repr([request, seen]))

    capture_suite(SUITE, Adapter(), "runs.jsonl")
    assert ("two" in handed[0], "SUP-12" in handed[0]) == (True, False)


def test_a_function_cannot_ask_for_it(folder):
    handed = []

    def agent(prompt, history, metadata=None, case=None, **more):
        handed.append(repr([prompt, history, metadata, case, more]))
        return "ok"

    capture_suite(SUITE, agent, "runs.jsonl")
    assert (len(handed), "SUP-12" in str(handed)) == (2, False)


def test_no_request_holds_it(folder):
    with serving(completion("Hi")) as server:
        capture_suite(SUITE, server.url, "runs.jsonl")
    assert (len(server.asked), "SUP-12" in repr(server.asked)) == (2, False)
