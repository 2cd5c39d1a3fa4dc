"""Kills a command at random moments until it has been killed often enough, checking its file.

    python killer.py KILLS OUT RECORDS COMMAND...

It forks from a warm interpreter, so that the kills land in the work and not in the imports.
"""

import json
import os
import random
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from evaluation.commands.cli import main


def finished_records(out):
    whole_lines = out.read_bytes().split(b"\n")[:-1] if out.exists() else []
    records = {(row["case_id"], row["trial"]): row for row in map(json.loads, whole_lines)}
    assert len(records) == len(whole_lines), "a record is there twice"
    return records


def run_until_killed(command, out, moment):
    """Whether it was killed, rather than getting to its end."""
    size = out.stat().st_size if out.exists() else 0
    child = os.fork()
    if not child:
        try:
            main(command)
        except SystemExit as ending:
            os._exit(ending.code or 0)
    # Most kills wait for the writing to begin; the rest strike during the start.
    awaits_writing = moment.random() < 0.8
    while awaits_writing and (out.stat().st_size if out.exists() else 0) == size:
        if os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            break
        time.sleep(0.001)
    time.sleep(moment.random() * 0.015)
    os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), code
    return code != 0


if __name__ == "__main__":
    kills, name, expected, *command = sys.argv[1:]
    with suppress(SystemExit):
        main([*command, "--out=warm-up.jsonl"])
    out, moment, killed, before = Path(name), random.Random(0), 0, {}
    while killed < int(kills):
        killed += run_until_killed([*command, f"--out={out}"], out, moment)
        after = finished_records(out)
        assert {key: after.get(key) for key in before} == before, "a finished record was lost"
        before = after
        if len(after) == int(expected):
            out.unlink()
            before = {}
    with suppress(SystemExit):
        main([*command, f"--out={out}"])
    assert len(finished_records(out)) == int(expected)
