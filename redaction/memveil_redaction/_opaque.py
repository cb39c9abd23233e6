"""The parts of a message that its provider must get back unchanged. They are neither scanned nor rewritten."""

import re
from typing import Any

_THINKING = re.compile(r"(?:redacted_)?(?:thinking|reasoning(?:[_.]\w+)?)")
_ALWAYS_WHOLE = frozenset({"redacted_thinking", "reasoning.encrypted", "compaction"})
_SEALS = frozenset({"signature", "thought_signature", "encrypted_content", "redacted_content", "redactedContent"})
_WITHIN = ("extras", "reasoning_content", "reasoningText")  # where a thinking block may have its seal
_SIGNATURES_KEY = re.compile(r"thought_?signature", re.IGNORECASE)
_ENCRYPTED = re.compile(r"(?=[^A-Za-z]*[A-Za-z])[\w+/=.-]{20,}", re.ASCII)
_ATTACHMENT = re.compile(r"(?:input_)?(?:image|audio|video|file|document|media)(?:_url)?")
_LINK_KEYS = frozenset({"url", "image_url", "file_url", "file_uri", "video_url", "audio_url"})
_LINK = re.compile(r"(?:https?|gs|s3)://[^\s/@]+(?:/\S*)?")  # with no password before its host


def is_signed(block: dict[Any, Any], key: str) -> bool:
    """Whether a change to any of a block would make its provider reject it. `key` is the one that it stands under."""
    kind = block.get("type")
    if not isinstance(kind, str):
        kind = "reasoning" if key == "reasoningContent" else ""  # as Bedrock's own API has it
    if kind in _ALWAYS_WHOLE:
        return True
    if _THINKING.fullmatch(kind):
        parts = [block, *(inner for name in _WITHIN if isinstance(inner := block.get(name), dict))]
        return any(part.get(name) for part in parts for name in _SEALS)
    return bool(_SIGNATURES_KEY.search(key)) and all(_is_encrypted(value) for value in block.values())


def is_opaque(name: Any, value: Any, block: dict[Any, Any], key: str) -> bool:
    """Whether one value of a block is ciphertext, or the link to an attachment, which may be presigned."""
    if not isinstance(name, str) or not isinstance(value, str):
        return False
    if name in _LINK_KEYS:
        kinds = (key, str(block.get("type")), "file" if key == "source" and block.get("type") == "url" else "")
        return any(map(_ATTACHMENT.fullmatch, kinds)) and bool(_LINK.fullmatch(value))
    return (name.startswith("encrypted_") or bool(_SIGNATURES_KEY.search(name))) and _is_encrypted(value)


def _is_encrypted(value: Any) -> bool:
    return isinstance(value, str) and bool(_ENCRYPTED.fullmatch(value))
