"""The Messages API through Anthropic's SDK."""

import anthropic

from evaluation.clients.providers import Ask, ContextFullError, Message, Outcome, Reply
from evaluation.clients.providers.sdk import SdkModel
from evaluation.transcripts.messages import text_of, tool_call

# The API counts cached input apart from the rest.
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Model(SdkModel):
    sdk, client_class, usual_url = anthropic, anthropic.Anthropic, "https://api.anthropic.com"
    default_settings = {"max_tokens": 4096}

    def base_of(self, url: str) -> str:
        return url.removesuffix("/messages").removesuffix("/v1")

    def reply(self, ask: Ask) -> Reply:
        tools = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in ask.tools
        ]
        found = self.post(
            self.client.messages.with_raw_response.create,
            system=ask.system_prompt or anthropic.omit,
            messages=[message for message in ask.messages if message["content"]],
            tools=tools or anthropic.omit,
            max_tokens=self.settings["max_tokens"],
            extra_body=self.settings,
            timeout=ask.seconds,
        )
        if found.get("stop_reason") == "model_context_window_exceeded":
            raise ContextFullError("the model's context")
        blocks, usage = found["content"] or [], found.get("usage") or {}
        uses = [block for block in blocks if block.get("type") == "tool_use"]
        reply = Reply(
            message={"role": "assistant", "content": blocks},
            text=text_of(blocks),
            calls=list(map(tool_call, uses)),
            ids=[use.get("id") for use in uses],
            input_tokens=sum(usage.get(key) or 0 for key in _INPUT_COUNTS) or None,
            output_tokens=usage.get("output_tokens"),
            cut_off=found.get("stop_reason") == "max_tokens",
        )
        return self.refuse_truncation(reply)

    def told(self, outcomes: list[Outcome]) -> list[Message]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": failed}
            for call_id, _, text, failed in outcomes
        ]
        return [{"role": "user", "content": blocks}]
