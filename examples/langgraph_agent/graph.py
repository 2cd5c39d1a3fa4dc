"""A shop's order agent in LangGraph. It stops for approval before it cancels an order."""

import os

from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_ollama import ChatOllama
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

INSTRUCTIONS = SystemMessage("You help a shop's customers with their orders. Be brief.")
ORDERS = {"A-17": "shipped on Monday", "B-42": "not shipped yet"}


@tool
def order_status(order_id: str) -> str:
    """Look up the status of an order."""
    return f"Order {order_id}: {ORDERS.get(order_id, 'unknown')}."


@tool
def cancel_order(order_id: str) -> str:
    """Cancel an order."""
    if not interrupt(
        {"action_requests": [{"name": "cancel_order", "args": {"order_id": order_id}}]}
    ):
        return "The customer did not approve, so the order stands."
    return f"Order {order_id} is cancelled."


def build_graph():
    """Its model is the one named by MODEL, on the Ollama at OLLAMA_HOST."""
    tools = [order_status, cancel_order]
    name = os.environ.get("MODEL", "qwen3:30b")
    model = ChatOllama(model=name, temperature=0, seed=1).bind_tools(tools)

    async def think(state: MessagesState):
        return {"messages": [await model.ainvoke([INSTRUCTIONS, *state["messages"]])]}

    graph = StateGraph(MessagesState)
    graph.add_node("think", think)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition)
    graph.add_edge("tools", "think")
    return graph.compile(checkpointer=InMemorySaver())
