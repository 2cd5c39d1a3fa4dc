"""The graph behind an OpenAI-style chat route. Start it with: uvicorn service:app"""

import json
import uuid
from typing import Literal

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from graph import build_graph
from langchain_core.messages import convert_to_openai_messages
from langgraph.types import Command
from pydantic import BaseModel, Field

app = FastAPI()
app.state.graph = build_graph()


class Message(BaseModel):
    role: str
    content: str


class Chat(BaseModel):
    messages: list[Message] = Field(min_length=1)
    stream: bool = False
    thread_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    approval: Literal["yes", "no"] | None = None

    @property
    def graph_arguments(self):
        """The thread remembers earlier turns, so only the last message is new."""
        said = {"messages": [("user", self.messages[-1].content)]}
        given = Command(resume=self.approval == "yes") if self.approval else said
        return given, {"configurable": {"thread_id": self.thread_id}, "recursion_limit": 12}


@app.get("/health")
def health():
    return {"status": "healthy"}


@app.post("/chat/completions")
async def chat_completions(chat: Chat):
    if chat.stream:
        return StreamingResponse(events(chat), media_type="text/event-stream")
    state = await app.state.graph.ainvoke(*chat.graph_arguments)
    content, reason = state["messages"][-1].text, "stop"
    if pauses := state.get("__interrupt__"):
        content, reason = json.dumps(pauses[0].value), "pending_approval"
    message = {"role": "assistant", "content": content}
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "context": convert_to_openai_messages(state["messages"]),
        "thread_id": chat.thread_id,
    }


async def events(chat: Chat):
    def event(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        chunk = {"object": "chat.completion.chunk", "choices": [choice]}
        return f"data: {json.dumps(chunk | {'thread_id': chat.thread_id})}\n\n"

    ending = event({}, "stop")
    steps = app.state.graph.astream(*chat.graph_arguments, stream_mode=["messages", "updates"])
    async for mode, step in steps:
        if mode == "messages":
            if step[0].type != "tool" and step[0].text:
                yield event({"content": step[0].text})
        elif pauses := step.get("__interrupt__"):
            ending = event({"content": json.dumps(pauses[0].value)}, "pending_approval")
        else:
            for update in step.values():
                for message in convert_to_openai_messages(update["messages"]):
                    if message["role"] == "tool":
                        yield event(message)
                    elif calls := message.get("tool_calls"):
                        yield event(
                            {"tool_calls": [{"index": n, **c} for n, c in enumerate(calls)]}
                        )
    yield ending
    yield "data: [DONE]\n\n"
