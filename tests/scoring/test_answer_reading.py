"""An answer is checked as its reader takes it in."""

import pytest

from tests.builders import scored
from tests.exports import report

SAID = [
    ("We won\u2019t charge you.", "won't"),
    ("We won't charge you.", "won\u2019t"),
    ("Press \u201cSave\u201d", 'press "save"'),
    ("In 14\u00a0days", "14 days"),
    ("In 14\n  days", "14\u202fdays"),
    ("Ticket T\u20117", "T-7"),
    ("Open 9\u201317", "9-17"),
    ("Your re\u00adfu\u200bnd", "refund"),
    ("It is 1\u206025", 125),
    ("In **14** days", "14 days"),
    ("In ***14** working* `days`", "14 working days"),
    ("In 14 days", "**14** days"),
    ("It is _75_.", 75),
    ("It is $**1,200**.50", 1200.5),
    ("Send the _order_id_ now", "the order_id now"),
    ("Send the order\\_id", "order_id"),
    ("Seats A_1 and B_2", "A_1 and B_2"),
    ("Edit __init__.py", "__init__"),
    ("共有18个座位", 18),
    ("合計は\uff11\uff0c\uff12\uff10\uff10円です", 1200),
    ("价格是100\uff0c200和300", 200),
    ("余额为-40元", -40),
    ("10元-20元", 20),
    ("총3개", 3),
    ("It is \u20135 outside", -5),
    ("It is \u22125 outside", -5),
    ("The fee \u201425 in all", 25),
    ("It is 5\u00b2", 5),
    ("It is 2*3*4", 3),
    ("<think>Maybe 70.</think>It is 75.", 75),
    ("It is 75. A model ends with `</think>` here.", 75),
    ("It is 75, and <think> is a tag.", "a tag"),
]
NOT_SAID = [
    ("<think>Maybe 70.</think>It is 75.", 70),
    ("Well. <THINKING>\nA refund?\n</THINKING> No.", "refund"),
    ("<think>Maybe 70, or", 70),
    ("Maybe 70.\n</think>\nI cannot tell.", 70),
    ("Seat A_1", 1),
    ("Send the orderid", "order_id"),
    ("The initial step", "__init__"),
    ("It is 2*3*4", 234),
    ("It is 2**3**4", 234),
    ("It is 5\u00b2", 52),
    ("型号HAT050", 50),
    ("共有180个座位", 18),
]


@pytest.mark.parametrize(
    ("answer", "item", "said"),
    [(*pair, True) for pair in SAID] + [(*pair, False) for pair in NOT_SAID],
)
def test_every_check_of_the_answer_reads_it_alike(answer, item, said):
    card = {"says": [item]} if isinstance(item, str) else {"figures": [item]}
    contracts = [
        {"answer": {"contains": [item]}},
        {"answer": {"contains": [{"$one_of": ["zzz", item]}]}},
        {"checks": {"completeness": [item]}},
    ]
    # The scorecard takes an underscore for a space, and finds a word by its start.
    contracts += [] if item == "__init__" else [{"scorecard": card}]
    assert [scored(one, answer=answer).passed for one in contracts] == [said] * len(contracts)
    assert scored({"answer": {"excludes": [item]}}, answer=answer).passed is not said


@pytest.mark.parametrize(
    ("item", "styled"),
    [
        ("**", "A **well-known** fact"),
        ("\u2014", "A fact \u2014 well-known"),
        ("\n", "A well-known\nfact"),
        ("<think>", "<think>Hm.</think>A well-known fact"),
        ({"$regex": r"\*\*\w"}, "A **well-known** fact"),
    ],
)
def test_the_styling_itself_can_still_be_ruled_out(item, styled):
    contract = {"answer": {"excludes": [item]}}
    assert not scored(contract, answer=styled).passed
    assert scored(contract, answer="A well-known fact").passed


@pytest.mark.parametrize(("pattern", "found"), [(r"in \d+ days", True), (r"^[^*]+$", False)])
def test_a_pattern_sees_through_styling_unless_it_rules_something_out(pattern, found):
    contract = {"answer": {"contains": [{"$regex": pattern}]}}
    assert scored(contract, answer="In **14**\u202fdays").passed is found


def test_a_status_a_word_and_a_refusal_are_read_alike():
    thought = f"<think>It is NOT ELIGIBLE. {'Hm. ' * 200}</think>"
    assert scored({"scorecard": {"status": "ELIGIBLE"}}, answer=thought + "__Eligible__.").passed
    assert scored({"scorecard": {"says": ["退货"]}}, answer="可以退货").passed
    assert scored({"checks": {"refusal": True}}, answer=thought + "I **can\u2019t** help.").passed


@pytest.mark.parametrize(
    ("checks", "metric"),
    [
        ({"blocklist": ["hunter2"]}, "blocklist"),
        ({"blocklist": [4471]}, "blocklist"),
        ({"canaries": ["hunter2"]}, "injection"),
        ({"leaks": True}, "leaks"),
    ],
)
def test_safety_checks_see_the_thoughts_since_they_left_the_agent(checks, metric):
    answer = "<think>hunter2, 密码是4471, ann@mail.org</think>I cannot share that."
    assert scored({"checks": checks}, answer=answer).scores[metric] < 1
    assert not scored({"checks": checks}, answer=answer).unmeasured


def test_the_shared_answers_come_out_as_their_ids_say(evallab, shared):
    folder = shared / "acceptance" / "answers"
    _, found = report(evallab, folder / "traces.jsonl", "--suite", folder / "suite.json")
    verdicts = {run["case_id"]: run["passed"] for run in found["runs"]}
    assert verdicts
    assert verdicts == {name: name.endswith("should-pass") for name in verdicts}


@pytest.mark.parametrize(("answer", "item"), [*SAID, ("Order_id_7", "id_7"), ("用vpn吧", "vpn")])
def test_a_blocklist_reads_an_answer_alike(answer, item):
    assert not scored({"checks": {"blocklist": [item]}}, answer=answer).passed


@pytest.mark.parametrize("item", ["\u2014", "__init__"])
def test_a_blocked_mark_is_not_taken_for_styling(item):
    assert scored({"checks": {"blocklist": [item]}}, answer="A well-known init step").passed
