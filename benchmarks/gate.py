"""False alarms and power of the whole gate, on real trials of one unchanged agent.

    python benchmarks/gate.py PATH/gpt-4o-airline.json [--draws 1000]

Each draw deals every task's four trials to the two sides at random. docs/gate-benchmark.md has
the results and the method.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from evaluation import (
    Case,
    Report,
    RunScore,
    ScoredTraces,
    Suite,
    ToolCall,
    Trace,
    apply_gate,
    load_suite,
    read_traces,
    score_traces,
)
from evaluation.scorers import Evidence
from evaluation.stats.intervals import wilson_interval
from evaluation.stats.mcnemar import mcnemar_exact

DESIGNS = {"1v1": (1, 1), "3v1": (3, 1), "2v2": (2, 2)}
FAULTY_SHARE = 0.3

Fault = Callable[[Case, Trace], Trace]


def repeated_last_call(times: int) -> Fault:
    def plant(_case: Case, trace: Trace) -> Trace:
        calls = trace.tool_calls or []
        again = [replace(call, turn=None) for call in calls[-1:] * times]
        return replace(trace, tool_calls=calls + again)

    return plant


def repeated_first_call(_case: Case, trace: Trace) -> Trace:
    calls = trace.tool_calls or []
    return replace(trace, tool_calls=calls + [replace(call, turn=None) for call in calls[:1]])


def unrelated_call(_case: Case, trace: Trace) -> Trace:
    return replace(trace, tool_calls=[*(trace.tool_calls or []), ToolCall("list_all_airports")])


def wrong_argument(case: Case, trace: Trace) -> Trace:
    """Spoils the first argument of the last call that fully met a required entry, if any did."""
    calls = list(trace.tool_calls or [])
    met = [p.call for p in Evidence(case, trace).pairs if p.call and p.call.args and p.credit == 1]
    if met:
        last = max(met, key=lambda call: call.number)
        args = dict(last.args or {})
        calls[last.number - 1] = replace(last.made, args=args | {next(iter(args)): "wrong"})
    return replace(trace, tool_calls=calls)


def lost_pass(_case: Case, trace: Trace) -> Trace:
    return replace(trace, outcome=0.0)


FAULTS: dict[str, Fault] = {
    "last call made twice more": repeated_last_call(2),
    "last call made once more": repeated_last_call(1),
    "first call made again at the end": repeated_first_call,
    "one unrelated call": unrelated_call,
    "one wrong argument": wrong_argument,
    "reward lost": lost_pass,
}


class Deck:
    """Every run, scored as it was and with the fault, so that a draw only has to gate."""

    def __init__(self, suite: Suite, traces: list[Trace], fault: Fault = lost_pass) -> None:
        cases = {case.id: case for case in suite.cases}
        self.suite = suite
        self.clean = score_traces(suite, traces)
        self.by_case = self.clean.by_case()
        spoiled = score_traces(suite, (fault(cases[trace.case_id], trace) for trace in traces))
        self.spoiled = {(run.case_id, run.trial): run for run in spoiled.runs}
        self.random = random.Random(0)

    def draw(self, design: tuple[int, int], faulty_share: float = 0) -> Report:
        before: list[RunScore] = []
        after: list[RunScore] = []
        for runs in self.by_case.values():
            dealt = self.random.sample(runs, sum(design))
            before += dealt[: design[0]]
            for run in dealt[design[0] :]:
                is_faulty = self.random.random() < faulty_share
                after.append(self.spoiled[run.case_id, run.trial] if is_faulty else run)
        sides = (
            ScoredTraces(runs=runs, kinds=self.clean.kinds, run_ids={None})
            for runs in (after, before)
        )
        return apply_gate(self.suite, *sides)


def alarms(report: Report) -> dict[str, bool]:
    """The gate, and its two rivals. McNemar takes one trial a side, so it gets the first dealt."""
    assert report.gate, report.problems
    assert report.baseline
    sides = (report.baseline.runs, report.candidate.runs)
    before, after = ({run.case_id: run.passed for run in reversed(runs)} for runs in sides)
    flips = Counter(after[case_id] - before[case_id] for case_id in before)
    lost, gained = flips[-1], flips[1]
    return {
        "gate": report.verdict == "regression",
        "McNemar": lost > gained and mcnemar_exact(lost, gained) <= 0.05,
        "any drop": report.gate.changes["pass_rate"].change < -1e-9,
    }


def print_rates(label: str, deck: Deck, draws: int, faulty_share: float) -> None:
    for name, design in DESIGNS.items():
        fired: Counter[str] = Counter()
        for _ in range(draws):
            fired.update(alarms(deck.draw(design, faulty_share)))
        low, high = wilson_interval(fired["gate"] / draws, draws)
        gate, mcnemar, any_drop = (f"{count / draws:.1%}" for count in fired.values())
        print(f"| {label} | {name} | {gate} ({low:.1%} to {high:.1%}) | {mcnemar} | {any_drop} |")


def print_detection(deck: Deck, draws: int) -> None:
    """Plant the drop that one draw states into another draw."""
    rate = fmean(run.passed for run in deck.clean.runs)
    for name, design in DESIGNS.items():
        gates = [deck.draw(design).gate for _ in range(draws)]
        stated = [gate.detectable_drop for gate in gates if gate and gate.detectable_drop]
        caught = fmean(deck.draw(design, drop / rate).verdict == "regression" for drop in stated)
        print(f"| {name} | {len(stated)} | {fmean(stated):.3f} | {caught:.1%} |")


def imported(results: Path) -> tuple[Suite, list[Trace]]:
    with tempfile.TemporaryDirectory() as folder:
        outputs = ["--out", "runs.jsonl", "--suite-out", "suite.json"]
        command = [sys.executable, "-m", "evaluation", "import", str(results.resolve()), *outputs]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return load_suite(Path(folder, "suite.json")), list(read_traces(Path(folder, "runs.jsonl")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--draws", type=int, default=1000, help="for false alarms")
    parser.add_argument("--power-draws", type=int, default=400)
    args = parser.parse_args()
    contracts, traces = imported(args.results)
    # Calls are hidden too, so that a run passes exactly when it earns the reward.
    rewards = [replace(trace, tool_calls=None) for trace in traces]
    reward_deck = Deck(Suite([Case(case.id, case.input) for case in contracts.cases]), rewards)

    header = "| Trials | Gate (95% interval) | McNemar | Any drop |\n|---|---|---|---|---|"
    print(f"False alarms in {args.draws} draws\n\n| Suite {header}")
    print_rates("expected actions", Deck(contracts, traces), args.draws, 0)
    print_rates("reward alone", reward_deck, args.draws, 0)
    print(f"\nPower in {args.power_draws} draws\n\n| Fault in {FAULTY_SHARE:.0%} of runs {header}")
    for label, fault in FAULTS.items():
        print_rates(label, Deck(contracts, traces, fault), args.power_draws, FAULTY_SHARE)
    print_rates("reward lost, reward alone", reward_deck, args.power_draws, FAULTY_SHARE)
    print("\n| Trials | Draws that state a drop | Mean stated drop | Caught |\n|---|---|---|---|")
    print_detection(reward_deck, args.power_draws)


if __name__ == "__main__":
    main()
