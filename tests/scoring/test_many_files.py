"""Shards, compressed files, and scoring on other processes: all give the one result."""

import gzip
import json
import os
import random
import signal
from pathlib import Path

import pytest

from evaluation import EvalError, load_suite
from evaluation.files.packed import zstandard
from evaluation.scoring.file_scoring import Spread, score_files
from tests.builders import call, case, read_jsonl, trace, write_jsonl, write_suite

IDS = [f"c{n}" for n in range(7)]
IN_PIECES = Spread(workers=2, piece_bytes=900)


@pytest.fixture
def runs(folder):
    write_suite(
        *(case(case_id, required_calls=[call("look", n=1)]) for case_id in IDS),
        retired=["stranger"],
    )
    Path("evallab.toml").write_text('suite = "suite.json"\nwatch = ["mine.py"]\n')
    Path("mine.py").write_text("def agent(prompt): return {'answer': '', 'tool_calls': []}\n")
    draw = random.Random(0)
    made = [
        trace(i, *[call("look", n=draw.randint(0, 1))] * draw.randint(0, 3), trial=t)
        for t in range(20)
        for i in [*IDS, "stranger"]
    ]
    write_jsonl("whole.jsonl", made)
    return made


def figures(result):
    report = json.loads(result.stdout)
    return report["verdict"], report["summary"], report["runs"]


def test_plain_gzip_and_zstandard_parts_read_as_one_run(runs, evallab):
    parts = [write_jsonl(Path(f"parts/{n}.jsonl"), runs[n::3]) for n in range(3)]
    for part, suffix, codec in ((parts[1], ".gz", gzip), (parts[2], ".zst", zstandard())):
        Path(f"{part}{suffix}").write_bytes(codec.compress(part.read_bytes()))
        part.unlink()
    whole = figures(evallab("report", "whole.jsonl", "--format=json"))
    for source in (["parts"], ["parts/*.jsonl*"], sorted(Path("parts").iterdir())):
        assert figures(evallab("report", *source, "--format=json")) == whole
    assert evallab("report", "whole.jsonl", "--baseline=parts").stdout.startswith("PASS")
    assert "run, trial 19" in evallab("report", "parts", "--case=c0").stdout
    assert evallab("report", "parts", "--format=html", "--out=r.html").exit_code == 0
    assert evallab("report", "parts", "--out", parts[0]).exit_code == 2
    assert evallab("baseline", "parts", "--out=base.jsonl").exit_code == 0
    assert len(read_jsonl("base.jsonl")) == len(runs)


@pytest.mark.parametrize("codec", [gzip, zstandard()], ids=["gzip", "zstandard"])
def test_a_compressed_file_that_is_cut_short_is_refused(runs, evallab, codec):
    Path("cut.gz").write_bytes(codec.compress(Path("whole.jsonl").read_bytes())[:-9])
    result = evallab("report", "cut.gz")
    assert (result.exit_code, "cut.gz: the compressed data is damaged" in result.stderr) == (
        2,
        True,
    )


def test_shards_cover_each_case_once_and_must_all_be_there_and_fresh(runs, evallab):
    def capture(number):
        assert evallab("capture", "--agent=mine:agent", f"--shard={number}/3").exit_code == 0

    shards = "results/latest.shard-*.jsonl"
    capture(1)
    capture(2)
    assert "no run of 2 of 7 cases" in evallab("report", shards).stderr
    capture(3)
    assert evallab("report", shards).stdout.startswith("UNGATED  0 passed, 7 failed, of 7")
    Path("mine.py").write_text(Path("mine.py").read_text() + "# edited\n")
    capture(1)
    assert "stale" in evallab("report", shards).stderr


@pytest.mark.parametrize("shard", ["0/2", "3/2", "half", "1/8"])
def test_a_shard_that_cannot_be_is_refused(runs, evallab, shard):
    result = evallab("capture", "--agent=mine:agent", "--shard", shard)
    assert (result.exit_code, "shard" in result.stderr) == (2, True)


def in_a_worker(case, trace):
    return os.getpid() != int(os.environ["DRIVER_PID"])


@pytest.mark.parametrize(
    "encode", [bytes, gzip.compress, lambda data: data.decode().encode("utf-16")]
)
def test_other_processes_give_the_identical_result(runs, monkeypatch, encode):
    Path("whole.jsonl").write_bytes(encode(Path("whole.jsonl").read_bytes().rstrip()))
    suite = load_suite("suite.json")
    assert score_files(suite, "whole.jsonl", spread=IN_PIECES) == score_files(suite, "whole.jsonl")
    monkeypatch.setenv("DRIVER_PID", str(os.getpid()))
    placed = score_files(suite, "whole.jsonl", scorers=[in_a_worker], spread=IN_PIECES)
    assert {run.scores["in_a_worker"] for run in placed.runs} == {1}


def test_a_fault_in_a_piece_is_named_by_its_line_in_the_file(runs):
    suite, whole = load_suite("suite.json"), Path("whole.jsonl").read_text()
    Path("whole.jsonl").write_text(whole + '{"format":')
    assert "whole.jsonl:161: " in score_files(suite, "whole.jsonl", spread=IN_PIECES).problems[0]
    Path("whole.jsonl").write_text(whole + "oops\n" + whole)
    with pytest.raises(EvalError, match=r"^whole\.jsonl:161: "):
        score_files(suite, "whole.jsonl", spread=IN_PIECES)


def kills_its_worker_once(case, trace):
    victim = Path(os.environ["VICTIM_FILE"])
    if (case.id, trace.trial) == ("c3", 10) and not victim.exists():
        victim.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return 1


def test_a_dask_cluster_gives_the_identical_result_though_a_worker_dies(
    runs, evallab, folder, monkeypatch
):
    from distributed import LocalCluster

    monkeypatch.setenv("VICTIM_FILE", str(folder / "victim"))
    suite, scorers = load_suite("suite.json"), [kills_its_worker_once]
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        spread = Spread(scheduler=cluster.scheduler_address, piece_bytes=900)
        remote = score_files(suite, "whole.jsonl", scorers=scorers, spread=spread)
        by_flag = evallab("report", "whole.jsonl", "--format=json", "--scheduler", spread.scheduler)
    assert int((folder / "victim").read_text()) != os.getpid()
    assert remote == score_files(suite, "whole.jsonl", scorers=scorers)
    assert by_flag.stdout == evallab("report", "whole.jsonl", "--format=json").stdout
