"""Chat completions through OpenAI's SDK: OpenAI itself, vLLM and the like."""

from urllib.parse import urlsplit

import openai

from evaluation.clients.providers import Ask, Message, Outcome, Reply
from evaluation.clients.providers.sdk import SdkModel
from evaluation.errors import InfraError
from evaluation.transcripts.messages import text_of, tool_call


class Model(SdkModel):
    sdk, client_class, usual_url = openai, openai.OpenAI, "https://api.openai.com"

    def base_of(self, url: str) -> str:
        return url.removesuffix("/chat/completions") if urlsplit(url).path else f"{url}/v1"

    def reply(self, ask: Ask) -> Reply:
        settings = {"seed": ask.seed} | self.settings
        if settings["seed"] is False:  # Some servers refuse the field.
            del settings["seed"]
        found = self.post(
            self.client.chat.completions.with_raw_response.create,
            messages=ask.with_system(),
            tools=ask.functions() or openai.omit,
            extra_body=settings,
            timeout=ask.seconds,
        )
        choice, usage = found["choices"][0], found.get("usage") or {}
        if (finish := choice.get("finish_reason")) in ("error", "abort"):
            raise InfraError(f"{self.plain.who} broke off the reply ({finish})")
        message = {
            key: value for key, value in choice["message"].items() if value not in (None, [])
        }
        entries = message.get("tool_calls") or []
        reply = Reply(
            message={"role": "assistant", "content": ""} | message,
            text=text_of(message.get("content") or message.get("refusal")),
            calls=list(map(tool_call, entries)),
            ids=[entry.get("id") for entry in entries],
            input_tokens=usage.get("prompt_tokens") or None,
            output_tokens=usage.get("completion_tokens"),
            cut_off=finish == "length",
        )
        return self.refuse_truncation(reply)

    def told(self, outcomes: list[Outcome]) -> list[Message]:
        return [{"role": "tool", "tool_call_id": o.call_id, "content": o.text} for o in outcomes]
