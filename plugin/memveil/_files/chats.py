"""Reads the conversations in ChatGPT's and Claude's data exports: of each, the branch that the user kept."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memveil._files.imported import Imported, Problem, moment_of

FILE_NAME = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json", re.IGNORECASE)
_ROLES = {"user": "user", "human": "user", "assistant": "assistant"}
_CITATION = re.compile("\ue200[^\ue201]{0,400}\ue201|[\ue200-\ue206]")  # ChatGPT's marks for its sources

_Row = Mapping[str, Any]


def is_a_conversation(row: Any) -> bool:
    return isinstance(row, Mapping) and (
        isinstance(row.get("mapping"), Mapping) or isinstance(row.get("chat_messages"), list)
    )


def read(place: str, conversation: _Row) -> Iterator[Imported | Problem]:
    """Tool calls, reasoning and hidden instructions are nothing that was said, and are left out."""
    try:
        thread = str(conversation.get("conversation_id") or conversation.get("uuid") or conversation.get("id") or place)
        at = moment_of(conversation.get("create_time") or conversation.get("created_at"))
        found: list[Imported] = []
        for role, text, given in (_of_chatgpt if "mapping" in conversation else _of_claude)(conversation):
            at = moment_of(given) or at
            found.append(Imported(f"{place}, message {len(found) + 1}", text, role=role, at=at, thread=thread))
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, OSError):
        yield Problem(place, "This conversation is not as ChatGPT or Claude exports one.")
    else:
        yield from found


def _of_chatgpt(conversation: _Row) -> Iterator[tuple[str, str, Any]]:
    nodes = conversation["mapping"]
    last = conversation.get("current_node")
    if last not in nodes:
        last = max(nodes, key=lambda id_: (nodes[id_].get("message") or {}).get("create_time") or 0, default=None)
    for message in filter(None, (node.get("message") for node in _branch(nodes, last, "parent"))):
        content, role = message.get("content") or {}, _ROLES.get(message["author"]["role"])
        is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        is_said = content.get("content_type") in ("text", "multimodal_text") and message.get("recipient") in (
            "all",
            None,
        )
        if role and is_said and not is_hidden:
            yield (
                role,
                _CITATION.sub("", "\n".join(filter(None, map(_part, content.get("parts") or ())))),
                message.get("create_time"),
            )


def _part(part: Any) -> str:
    if not isinstance(part, Mapping):
        return part or ""
    return part.get("text") or "(image)" * (part.get("content_type") == "image_asset_pointer")


def _of_claude(conversation: _Row) -> Iterator[tuple[str, str, Any]]:
    """An older export has no parents, and is one line. Without a named leaf, the newest message ends the branch."""
    messages = conversation["chat_messages"]
    if any(each.get("parent_message_uuid") for each in messages):
        nodes, last = {each["uuid"]: each for each in messages}, conversation.get("current_leaf_message_uuid")
        newest = max(reversed(messages), key=lambda each: each.get("created_at") or "")["uuid"]
        messages = _branch(nodes, last if last in nodes else newest, "parent_message_uuid")
    for message in (each for each in messages if each["sender"] in _ROLES):
        texts = [each.get("text") for each in message.get("content") or () if each.get("type") == "text"]
        said = [*filter(None, texts if message.get("content") else [message.get("text")])]
        files = max(len(message.get(name) or ()) for name in ("attachments", "files"))
        yield _ROLES[message["sender"]], "\n".join([*said, *["(file)"] * files]), message.get("created_at")


def _branch(nodes: Mapping[str, _Row], last: str | None, parent: str) -> Sequence[_Row]:
    path: dict[str, _Row] = {}
    while last is not None and last in nodes and last not in path:
        path[last] = nodes[last]
        last = nodes[last].get(parent)
    return [*reversed(path.values())]
