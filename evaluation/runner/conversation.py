"""Plays the user's side of a case, for every kind of agent."""

from contextlib import closing

from evaluation.agents import Agent, Observation, Request


def converse(agent: Agent, request: Request, seen: Observation) -> None:
    with closing(agent.start(request, seen)) as session:
        for number, text in enumerate(request.turns):
            if request.cancelled.is_set():
                return
            if number:  # Should this message get no answer, an earlier one must not stand in.
                seen.earlier_answers.append(seen.answer)
                seen.answer = ""
            seen.answer = session.say(text)
