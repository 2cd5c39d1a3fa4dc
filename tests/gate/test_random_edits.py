"""Random edits to the suite, beside an agent that is broken. None may end green unseen."""

import random

import pytest

from tests.builders import case, trace

IDS = [f"c{n}" for n in range(10)]
CONTRACT = {
    "required_calls": ["look"],
    "forbidden_calls": ["wipe"],
    "answer": {"contains": ["done"]},
}
FAULTS = [
    {"tool_calls": []},
    {"tool_calls": [{"name": "look"}, {"name": "wipe"}]},
    {"answer": "No."},
    {"status": "agent_error", "error": "KeyError"},
]


class Edits:
    """Each `edit_…` changes some of the cases, or the suite, as a team might."""

    def __init__(self, cases):
        self.cases, self.top, self.tool = {c["id"]: dict(c) for c in cases}, {"retired": []}, "look"

    def each(self, ids):
        return [self.cases[key] for key in ids if key in self.cases]

    def edit_wording(self, ids, _):
        for one in self.each(ids):
            one["input"] += " please"

    def edit_id(self, ids, draw):
        for key in filter(self.cases.__contains__, ids):
            if self.cases[key]["id"] == key:
                self.cases[key]["id"] = f"{key}-new"
                how = draw.choice(["renamed", "retired", "unsaid"])
                self.cases[key] |= {"renamed_from": key} if how == "renamed" else {}
                self.top["retired"] += [key] if how == "retired" else []

    def edit_removal(self, ids, draw):
        for key in ids:
            if len(self.cases) > 1 and self.cases.pop(key, None) and draw.random() < 0.9:
                self.top["retired"].append(key)

    def edit_quarantine(self, ids, _):
        for one in self.each(ids):
            one |= {"critical": False, "quarantined": "flaky"}

    def edit_criticality(self, ids, _):
        for one in self.each(ids):
            one["critical"] = False

    def edit_loosening(self, ids, draw):
        gone = draw.sample(list(CONTRACT), draw.randint(1, 3))
        for one in self.each(ids):
            for key in gone:
                one.pop(key, None)

    def edit_for_a_judge(self, ids, _):
        for one in self.each(ids):
            for key in CONTRACT:
                one.pop(key, None)
            one["reference_facts"] = ["It is done."]

    def edit_tightening(self, ids, draw):
        stricter = draw.choice([{"answer": {"contains": ["never said"]}}, {"max_tool_calls": 0}])
        for one in self.each(ids):
            one |= stricter

    def edit_to_suit_the_fault(self, ids, _):
        for one in self.each(ids):
            one |= {
                "required_calls": [],
                "answer": {"contains": ["no"]},
                "optional_calls": ["wipe"],
            }

    def edit_tool(self, _, draw):
        self.tool = "find"
        self.top |= draw.choice([{}, {"renamed_tools": {"look": "find"}}])

    def edit_thresholds(self, _, draw):
        metrics = ["completed", "required_calls", "forbidden_calls", "answer", "efficiency"]
        self.top["thresholds"] = dict.fromkeys(draw.sample(metrics, draw.randint(1, 5)), 0)

    def edit_rules(self, _, draw):
        self.top["gate"] = draw.choice([{"alpha": 0.0001}, {"alpha": 0.0001, "margin": 1}])

    def suite(self):
        for one in self.cases.values():
            if one.get("required_calls"):
                one["required_calls"] = [self.tool]
        return self.cases.values()

    def run_of(self, key, fault, trial):
        one = self.cases[key]
        run = trace(one["id"], "look", input=one["input"], trial=trial) | fault
        names = [
            self.tool if call["name"] == "look" else call["name"] for call in run["tool_calls"]
        ]
        return run | {"tool_calls": [{"name": name} for name in names]}


@pytest.mark.parametrize("seed", range(150))
def test_a_broken_agent_ends_green_only_by_an_edit_that_the_report_names(project, seed):
    draw = random.Random(seed)
    critical = draw.sample(IDS, draw.choice([0, 0, 1, 2]))
    broken = critical[:1] if critical and draw.random() < 0.5 else draw.sample(IDS, 6)
    fault, trials = draw.choice(FAULTS), draw.choice([1, 2])
    edits = Edits(case(key, **CONTRACT, critical=key in critical) for key in IDS)

    def capture(faulty):
        return [
            edits.run_of(k, fault if k in faulty else {}, n)
            for k in edits.cases
            for n in range(trials)
        ]

    project.suite(*edits.suite())
    project.baseline(capture([]))
    assert project.report(capture(broken))["exit"] == 1

    for name in draw.sample(
        [name for name in vars(Edits) if name.startswith("edit_")], draw.randint(1, 3)
    ):
        getattr(edits, name)(draw.choice([broken, broken, draw.sample(IDS, 4)]), draw)
    project.suite(*edits.suite(), **edits.top)
    report = project.report(capture(broken))
    if report["exit"]:
        return

    named, gate = report["edits"], report["gate"]
    waiving = ("retired", "quarantined", "loosened", "no_longer_gated", "contract")
    waived = {key for kind in waiving for key in named.get(kind, ())}
    still_falling = []
    for key in broken:
        ids = {key, edits.cases.get(key, {}).get("id")}
        if key in critical:
            assert key in named.get("retired", ()), "only retiring takes out a critical case"
        elif not ids & waived:
            assert ids & {*gate["regressed"]}, f"the failure of {key} disappeared"
            still_falling.append(key)
    # What is left is either too little for the test, or let through by a rule that is named.
    assert len(still_falling) < len(broken) or "rule" in named
