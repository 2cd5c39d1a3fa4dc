"""What a baseline may be cut from."""

import json
import os

from tests.builders import case, read_jsonl, trace, write_jsonl, write_suite


def test_a_pipe_is_refused_rather_than_copied_empty(evallab):
    write_jsonl("baseline.jsonl", [trace(answer="Before.")])
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(json.dumps(trace()) + "\n")
    with os.fdopen(reading):
        options = ["--suite", write_suite(case()), "--out", "baseline.jsonl"]
        result = evallab("baseline", f"/dev/fd/{reading}", *options)
    assert result.exit_code == 2
    assert "Save the run as a file" in result.stderr
    assert read_jsonl("baseline.jsonl") == [trace(answer="Before.")]
