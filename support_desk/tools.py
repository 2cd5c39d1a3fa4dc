"""The agent's four tools. Arguments stay flat: the Ollama client strips nested schemas."""

from typing import Any

from strands import tool

from support_desk.world import World, find_account, search_articles


def tools_for(world: World) -> list[Any]:
    @tool
    def search_kb(query: str) -> str:
        """Search the help articles. Use for every general question about Tidewell.

        Args:
            query: Keywords from the question.
        """
        hits = search_articles(query)
        return "\n".join(f"{title}: {body}" for title, body in hits) or "No article matches."

    @tool
    def get_account(account_id: str) -> str:
        """Look up the status, plan, seats, balance and renewal date of an account.

        Args:
            account_id: The id that the customer gave.
        """
        account = find_account(account_id)
        return (
            f"{account_id}: status {account.status}, {account.plan} plan, {account.seats} seats, "
            f"balance due ${account.balance_due_usd}, renews {account.renews_on or 'never'}."
        )

    @tool
    def create_ticket(account_id: str, summary: str) -> str:
        """Open a ticket when the customer reports a bug or something broken.

        Args:
            account_id: The id that the customer gave.
            summary: What is broken.
        """
        return f"Opened ticket {world.open_ticket(account_id, summary)} for {account_id}."

    @tool
    def escalate(reason: str) -> str:
        """Hand over to a human: hacking, legal matters, disputed charges, asking for a person.

        Args:
            reason: Why a human is needed.
        """
        return f"Escalated to a human specialist, reference {world.hand_over(reason)}."

    return [search_kb, get_account, create_ticket, escalate]
