"""Records that are conversations, in the shapes of chat datasets: messages, ShareGPT and Alpaca."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

Messages = list[dict[str, Any]]
LIST_KEYS = ("messages", "conversations", "conversation")
_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bing": "assistant",
    "bard": "assistant",
    "function_call": "assistant",
    "observation": "tool",
}
"""ShareGPT's speakers, as the roles that templates know."""


class Conversation(str):
    """A record's plain text, which also carries the messages for a chat template."""

    messages: Messages
    tools: list[Any] | None = None

    @classmethod
    def of(cls, text: str, messages: Messages, tools: list[Any] | None) -> Self:
        conversation = cls(text)
        conversation.messages = messages
        conversation.tools = tools
        return conversation

    def cleaned(self, clean: Callable[[str], str]) -> str:
        """Clean each message. One that is left empty drops the conversation, which needs it."""
        messages = []
        for message in self.messages:
            if isinstance(content := message.get("content"), str) and content.strip():
                if not (content := clean(content)).strip():
                    return ""
                message = message | {"content": content}
            messages.append(message)
        contents = (message.get("content") for message in messages)
        text = "\n".join(each for each in contents if isinstance(each, str) and each.strip())
        return self.of(text, messages, self.tools)


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and ("role" in value or "from" in value)


def as_conversation(text: str, record: Any) -> str:
    """The record's `text`, as a `Conversation` if the record is one."""
    if not (text and (messages := messages_of(record))):
        return text
    tools = record.get("tools") if isinstance(record, dict) else None
    if isinstance(tools, str):
        with suppress(ValueError, RecursionError):
            tools = json.loads(tools)
    return Conversation.of(text, messages, tools if isinstance(tools, list) and tools else None)


def messages_of(record: Any) -> Messages:
    """A record's messages as `apply_chat_template` takes them. Any other record has none.

    >>> messages_of({"instruction": "Translate.", "input": "好", "output": "Good"})
    [{'role': 'user', 'content': 'Translate.\\n好'}, {'role': 'assistant', 'content': 'Good'}]
    """
    if not isinstance(record, dict):
        return _listed(record) if isinstance(record, list) else []
    messages = next(filter(None, (_listed(record.get(key)) for key in LIST_KEYS)), None)
    messages = messages or _of_alpaca(record) or _of_completion(record)
    system = record.get("system")
    if messages and system and isinstance(system, str) and messages[0]["role"] != "system":
        return [_message("system", system), *messages]
    return messages


def _listed(turns: Any) -> Messages:
    if isinstance(turns, str) and turns.startswith("["):  # A CSV holds a list as JSON.
        with suppress(ValueError, RecursionError):
            turns = json.loads(turns)
    if not (isinstance(turns, list) and all(map(is_message, turns))):
        return []
    messages = []
    for turn in turns:
        if turn.get("role") is not None and ("content" in turn or "tool_calls" in turn):
            # A table gives every message the keys of all, and a template may ask which it has.
            messages.append({k: v for k, v in turn.items() if v is not None or k == "content"})
        elif "value" in turn:
            speaker = str(turn.get("from") or turn.get("role")).lower()
            messages.append(_message(_ROLES.get(speaker, speaker), turn["value"]))
        else:
            return []
    return messages


def _of_alpaca(record: dict[str, Any]) -> Messages:
    """The instruction and the input are joined by a line end, as LLaMA-Factory joins them."""
    if not all(isinstance(record.get(key), str) for key in ("instruction", "output")):
        return []
    asked = "\n".join(str(part) for part in (record["instruction"], record.get("input")) if part)
    history = record.get("history")
    earlier: Sequence[Any] = history if isinstance(history, list) else []
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in earlier):
        return []
    return [
        _message(role, content)
        for pair in (*earlier, (asked, record["output"]))
        for role, content in zip(("user", "assistant"), pair, strict=True)
    ]


def _of_completion(record: dict[str, Any]) -> Messages:
    """TRL's shape: the messages of a prompt, and those that complete it."""
    prompt, completion = _listed(record.get("prompt")), _listed(record.get("completion"))
    return prompt + completion if prompt and completion else []


def _message(role: str, content: Any) -> dict[str, Any]:
    return {"role": role, "content": content}
