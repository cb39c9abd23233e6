"""Chat messages, as the texts that the journal keeps of them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, ToolMessage, convert_to_messages

from memveil_redaction import InputError
from memveil_redaction._interface.redacting import MOST_CHARACTERS, RawText, question_in

TOOL_EXCERPT_BYTES = 2048
_SHORT_ANSWER = 200  # characters; such a reply is read together with the question before it

_ATTACHMENTS = {
    **dict.fromkeys(["image", "image_url", "input_image"], "image"),
    **dict.fromkeys(["audio", "input_audio"], "audio"),
    **dict.fromkeys(["video", "video_url"], "video"),
    **dict.fromkeys(["file", "input_file", "document", "text-plain", "media"], "file"),
}
# Tool calls are read from the message's own field, and a model's reasoning is not something that was said.
_UNSAID = {"tool_use", "tool_call", "tool_call_chunk", "function_call", "reasoning", "thinking", "redacted_thinking"}
_ENCODED = re.compile(
    r"data:(?P<kind>image|audio|video)?[\w/+.;=-]{0,100};base64,[\w+/=-]*+|(?<![\w+/])(?=\w{0,99}\d)[A-Za-z0-9+/]{512,}+=*",
    re.ASCII,
)
_NO_GAP = re.compile(r"[A-Za-z0-9+/]{256}")
_RELAYED = {"memveil": "relayed"}
_CUT = "(An excerpt: {:,} more characters were not kept.)"
_LEFT_OUT = f"(A message was left out here, since it is over the limit of {MOST_CHARACTERS:,} characters.)"

Message = TypeVar("Message", bound=BaseMessage)


@dataclass(frozen=True)
class RawMessage:
    """One message, not yet redacted."""

    role: str
    id: str | None
    texts: Sequence[RawText]


def as_messages(given: Any) -> list[BaseMessage]:
    """Take messages in any form that LangChain does, or a single one."""
    single = isinstance(given, str | Mapping | BaseMessage) or _is_role_and_text(given)
    try:
        return convert_to_messages([given] if single else given)
    except (ValueError, TypeError, NotImplementedError, KeyError, AttributeError):
        pass  # raised below, so that LangChain's error, which quotes the message, is not chained
    raise InputError(
        "Messages are LangChain messages, (role, text) pairs, or dicts with a role and content. Pass those."
    )


def _is_role_and_text(given: object) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and given[0] in ("user", "human", "assistant", "ai", "system")


def relayed(message: str | HumanMessage) -> HumanMessage:
    """Mark a message as not the user's own, such as a supervisor's task or a forwarded e-mail.

    The model gets it as a human message, and it is journaled. But it gives no facts and can delete nothing.
    """
    message = HumanMessage(message) if isinstance(message, str) else message
    if not isinstance(message, HumanMessage):
        raise InputError("relayed() takes a str or a HumanMessage.")
    return as_relayed(message)


def as_relayed(message: Message) -> Message:
    return message.model_copy(update={"additional_kwargs": message.additional_kwargs | _RELAYED})


def is_a_summary(message: BaseMessage) -> bool:
    """One that middleware has put in the place of earlier messages."""
    return message.additional_kwargs.get("lc_source") == "summarization"


def is_too_long(message: BaseMessage) -> bool:
    return len(text_of(message)) > MOST_CHARACTERS


def within_the_limit(message: Message) -> Message:
    """A note in the place of a message that is too long to be redacted, so that its thread can go on."""
    return message.model_copy(update={"content": _LEFT_OUT}) if is_too_long(message) else message


def role_of(message: BaseMessage) -> str:
    if isinstance(message, HumanMessage) or getattr(message, "role", None) in ("user", "human"):
        marks = message.additional_kwargs
        if is_a_summary(message):
            return "system"
        return "relayed" if "lc_source" in marks or _RELAYED.items() <= marks.items() else "user"
    if isinstance(message, AIMessage):
        return "assistant"
    if isinstance(message, ChatMessage):
        return {"system": "system", "tool": "tool"}.get(message.role, "assistant")
    return "tool" if isinstance(message, ToolMessage) or message.type == "function" else "system"


def text_of(message: BaseMessage) -> str:
    """A message's text, with a note of its kind in place of each image or file."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    return _without_bytes("\n".join(text for block in blocks if (text := _block_text(block))))


def files_in(message: BaseMessage) -> list[dict[str, Any]]:
    """What `text_of` leaves out: blocks that hold an image or a file, and bytes that are encoded in the text."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    texts = (text for block in blocks if _without_bytes(text := _block_text(block)) != text)
    attached = [each for each in blocks if isinstance(each, dict) and each.get("type") in _ATTACHMENTS]
    return attached + [{"type": "file", "data": found[0]} for text in texts for found in _ENCODED.finditer(text)]


def read(
    messages: Sequence[BaseMessage],
    excerpts: Mapping[str, int],
    after: BaseMessage | None = None,
    longest: int | None = None,
) -> list[RawMessage]:
    """`after` is the message before these, which the first may be answering. `longest` is in bytes."""
    calls = (call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls)
    tools = {call["id"]: call["name"] for call in calls}
    return [
        RawMessage(role_of(message), message.id, [*_texts(message, previous, tools, excerpts, longest)])
        for previous, message in zip([after, *messages], messages, strict=False)
    ]


def _texts(
    message: BaseMessage,
    previous: BaseMessage | None,
    tools: Mapping[Any, str],
    excerpts: Mapping[str, int],
    longest: int | None,
) -> Iterator[RawText]:
    def excerpt(text: str, tool: str | None) -> RawText:
        return RawText(text, _characters_within(text, excerpts.get(tool or "", TOOL_EXCERPT_BYTES)))

    text = text_of(message)
    if role_of(message) == "tool":
        yield excerpt(text, message.name or tools.get(getattr(message, "tool_call_id", None)))
    elif role_of(message) == "user" and isinstance(previous, AIMessage) and len(text) <= _SHORT_ANSWER:
        yield RawText(text, asked=question_in(text_of(previous)))
    elif longest and (kept := _characters_within(text, longest)) < len(text):
        yield from (RawText(text, kept), RawText(_CUT.format(len(text) - kept)))
    else:
        yield RawText(text)
    for call in message.tool_calls if isinstance(message, AIMessage) else ():
        yield excerpt(_without_bytes(to_json({"tool": call["name"], "arguments": call["args"]})), call["name"])


def _characters_within(text: str, size: int) -> int:
    return len(text[:size].encode(errors="replace")[:size].decode(errors="ignore"))


def _block_text(block: str | dict[str, Any]) -> str:
    if isinstance(block, str):
        return block
    kind = str(block.get("type", "json"))
    if kind in _ATTACHMENTS:
        return f"({_ATTACHMENTS[kind]})"
    if isinstance(block.get("text"), str) and kind not in _UNSAID:
        return str(block["text"])
    return to_json(block) if kind == "json" else "" if kind in _UNSAID else "(attachment)"


def to_json(value: object, of_bytes: Callable[[bytes], object] | None = None) -> str:
    """What JSON can't hold, such as a cycle or a tuple as a key, is given as Python prints it."""

    def plain(other: object) -> object:
        return (
            (of_bytes(bytes(other)) if of_bytes else "(file)") if isinstance(other, bytes | bytearray) else str(other)
        )

    with suppress(RecursionError):
        with suppress(TypeError, ValueError):
            return json.dumps(value, ensure_ascii=False, default=plain)
        return json.dumps(str(value), ensure_ascii=False)
    raise InputError("A message or a tool's arguments are nested too deeply to be read. Flatten them.")


def _without_bytes(text: str) -> str:
    # A turn reads each message many times, and the pattern is slow. Encoded bytes come with no gap in them.
    if ";base64," not in text and not any(_NO_GAP.match(text, at) for at in range(0, len(text) - 255, 256)):
        return text
    return _ENCODED.sub(lambda encoded: f"({encoded['kind'] or 'file'})", text)
