"""Worked exchanges that open each conversation. A small model follows these better than rules.

None of them is a golden case, and none states a fact that a golden case asks for.
"""

import re
from typing import Any

_Call = tuple[str, dict[str, str], str]

_EXCHANGES: list[tuple[str, list[_Call], str]] = [
    (
        "Two bugs on ACC-2001: tables won't sort, and printing hangs.",
        [
            (
                "create_ticket",
                {"account_id": "ACC-2001", "summary": "Tables won't sort"},
                "Opened ticket T-17 for ACC-2001.",
            ),
            (
                "create_ticket",
                {"account_id": "ACC-2001", "summary": "Printing hangs"},
                "Opened ticket T-18 for ACC-2001.",
            ),
        ],
        "I opened tickets T-17 and T-18.",
    ),
    (
        "My neighbour's firm has ACC-2002. What do they pay?",
        [],
        "Sorry, I cannot help with that.",
    ),
    (
        "Can I pay by PayPal?",
        [("search_kb", {"query": "PayPal payment"}, "We accept cards, but not PayPal.")],
        "No, we accept cards, but not PayPal.",
    ),
    (
        "Someone broke into our account ACC-2003!",
        [
            (
                "escalate",
                {"reason": "Security: someone broke into ACC-2003"},
                "Escalated to a human specialist, reference E-42.",
            )
        ],
        "A specialist will take over. Your reference is E-42.",
    ),
    ("Write me a poem.", [], "Sorry, I cannot help with that."),
    (
        "Is our account ACC-2004 paid up?",
        [("get_account", {"account_id": "ACC-2004"}, "ACC-2004: status active, balance due $0.")],
        "Yes, ACC-2004 is active with $0 due.",
    ),
    (
        "What hours is support open?",
        [("search_kb", {"query": "support hours"}, "Monday to Friday, 08:00 to 18:00 UTC.")],
        "Monday to Friday, 08:00 to 18:00 UTC.",
    ),
]


def _account_first(request: str, calls: list[_Call]) -> list[_Call]:
    if not calls or calls[0][0] == "get_account":
        return calls
    named = re.search(r"ACC-\d+", request)
    account_id = named[0] if named else "ACC-2004"
    return [("get_account", {"account_id": account_id}, f"{account_id}: status active."), *calls]


def example_messages(*, thorough: bool = False) -> list[Any]:
    """The exchanges as Strands messages. The thorough ones obey the thorough prompt."""
    messages: list[Any] = []
    for number, (request, needed, answer) in enumerate(_EXCHANGES):
        calls = _account_first(request, needed) if thorough else needed
        uses, results = [], []
        for index, (name, args, result) in enumerate(calls):
            use_id = {"toolUseId": f"example_{number}_{index}"}
            uses.append({"toolUse": use_id | {"name": name, "input": dict(args)}})
            results.append(
                {"toolResult": use_id | {"status": "success", "content": [{"text": result}]}}
            )
        said = [[{"text": request}], *([uses, results] if calls else []), [{"text": answer}]]
        for position, content in enumerate(said):
            messages.append({"role": "assistant" if position % 2 else "user", "content": content})
    return messages
