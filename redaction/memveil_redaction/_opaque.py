"""The parts of a message that its provider must get back unchanged. They are neither scanned nor rewritten."""

import re
from typing import Any

_OF_A_MESSAGE = frozenset({"messages", "content", "additional_kwargs", "response_metadata"})
_OF_THE_APP = frozenset({"args", "input", "arguments", "artifact"})
_THINKING = re.compile(r"(?:redacted_)?(?:thinking|reasoning(?:[_.]\w+)?)")
_ALWAYS_WHOLE = frozenset({"reasoning.encrypted", "compaction"})
_SEALS = frozenset({"signature", "thought_signature", "encrypted_content", "redacted_content", "redactedContent"})
_WITHIN = ("extras", "reasoning_content", "reasoningText")  # where a thinking block may have its seal
_SIGNATURES_KEY = re.compile(r"thought_?signature", re.IGNORECASE)
_ENCRYPTED = re.compile(r"(?=[^A-Za-z]*[A-Za-z])[\w+/=.-]{20,}", re.ASCII)
_ATTACHMENT = re.compile(r"(?:input_)?(?:image|audio|video|file|document|media|text-plain)(?:_url)?")
_LINK_KEY = re.compile(r"(?:\w+_)?ur[il]|file_data|image|audio|video")
_LINK = re.compile(r"(?:https?|gs|s3)://[^\s/@]+(?:/\S*)?")  # with no password before its host


def is_in_a_message(key: str, outer: bool) -> bool:
    """Whether what stands under a key is a provider's part of a message. A tool's arguments are the app's own data."""
    return key in _OF_A_MESSAGE or (outer and key not in _OF_THE_APP)


def is_signed(block: dict[Any, Any], key: str, *, in_a_message: bool) -> bool:
    """Whether a change to any of a block would make its provider reject it. `key` is the one that it stands under."""
    kind = block.get("type")
    if not isinstance(kind, str):
        kind = "reasoning" if key == "reasoningContent" else ""  # as Bedrock's own API has it
    if kind == "redacted_thinking" or (in_a_message and kind in _ALWAYS_WHOLE):
        return True
    if _THINKING.fullmatch(kind):
        parts = [block, *(inner for name in _WITHIN if isinstance(inner := block.get(name), dict))]
        return any(part.get(name) for part in parts for name in _SEALS)
    return in_a_message and bool(_SIGNATURES_KEY.search(key)) and all(map(_is_encrypted, block.values()))


def is_opaque(name: Any, value: Any, block: dict[Any, Any], key: str) -> bool:
    """Whether one value of a block is ciphertext, or the link to an attachment, which may be presigned."""
    if not isinstance(name, str) or not isinstance(value, str):
        return False
    if _LINK_KEY.fullmatch(name):
        kinds = (name, key, str(block.get("type")), "file" if key == "source" and block.get("type") == "url" else "")
        return any(map(_ATTACHMENT.fullmatch, kinds)) and bool(_LINK.fullmatch(value))
    return (name.startswith("encrypted_") or bool(_SIGNATURES_KEY.search(name))) and _is_encrypted(value)


def _is_encrypted(value: Any) -> bool:
    return isinstance(value, str) and bool(_ENCRYPTED.fullmatch(value))
