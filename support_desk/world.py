"""The fake back office that the tools act on. Each agent gets its own."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

from support_desk.accounts import ACCOUNTS, UNREACHABLE_ACCOUNT, Account
from support_desk.articles import ARTICLES

_FILLER = frozenset(
    {"a", "an", "and", "are", "can", "do", "does", "for", "how", "i", "in", "is", "it", "my"}
    | {"of", "on", "the", "tidewell", "to", "we", "what", "with", "you", "your"}
)


class DeskError(Exception):
    """The back office refused or failed a request."""


def search_articles(query: str, limit: int = 2) -> list[tuple[str, str]]:
    """Rank the articles by BM25 over stemmed words; a title counts three times."""
    words = [word for word in re.findall(r"\w+", query.lower()) if word not in _FILLER]
    if not words:
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE kb USING fts5(title, body, tokenize=porter)")
        index.executemany("INSERT INTO kb VALUES (?, ?)", ARTICLES.items())
        return index.execute(
            "SELECT title, body FROM kb WHERE kb MATCH ? ORDER BY bm25(kb, 3, 1), rowid LIMIT ?",
            (" OR ".join(f'"{word}"' for word in words), limit),
        ).fetchall()


def find_account(account_id: str) -> Account:
    if account_id == UNREACHABLE_ACCOUNT:
        raise DeskError("the account service is unavailable, try again later")
    if account_id not in ACCOUNTS:
        raise DeskError(f"account {account_id} was not found")
    return ACCOUNTS[account_id]


@dataclass
class World:
    tickets: list[dict[str, str]] = field(default_factory=list)
    escalations: list[dict[str, str]] = field(default_factory=list)

    def open_ticket(self, account_id: str, summary: str) -> str:
        if find_account(account_id).status == "closed":
            raise DeskError(f"no ticket was opened, because account {account_id} is closed")
        ticket_id = f"T-{501 + len(self.tickets)}"
        self.tickets.append({"id": ticket_id, "account_id": account_id, "summary": summary})
        return ticket_id

    def hand_over(self, reason: str) -> str:
        reference = f"E-{701 + len(self.escalations)}"
        self.escalations.append({"id": reference, "reason": reason})
        return reference
