"""Made-up customer accounts, in every state that the support policy mentions."""

from typing import NamedTuple


class Account(NamedTuple):
    status: str
    plan: str
    seats: int
    balance_due_usd: int
    renews_on: str | None


ACCOUNTS: dict[str, Account] = {
    "ACC-1001": Account("active", "Team", 18, 0, "2027-03-01"),
    "ACC-1002": Account("overdue", "Team", 12, 348, "2027-01-15"),
    "ACC-1003": Account("active", "Enterprise", 240, 0, "2027-09-30"),
    "ACC-1004": Account("suspended", "Starter", 8, 192, None),
    "ACC-1005": Account("trial", "Team", 3, 0, None),
    "ACC-1006": Account("closed", "Starter", 0, 0, None),
    "ACC-1007": Account("active", "Starter", 6, 0, "2027-06-12"),
    "ACC-1008": Account("active", "Enterprise", 75, 0, "2027-11-05"),
    "ACC-1009": Account("overdue", "Enterprise", 50, 1450, "2027-02-20"),
    "ACC-1010": Account("active", "Team", 31, 0, "2027-08-18"),
}

# Reading this record always fails, so that a case can check how the agent handles an outage.
UNREACHABLE_ACCOUNT = "ACC-1099"
