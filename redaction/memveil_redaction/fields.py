"""Nested values, field by field. Ids, bytes and blocks that a provider signed are left as they are."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from memveil_redaction.detectors.patterns.labels import label_before
from memveil_redaction.redactor import Passage

PROSE_KEYS = frozenset({"", "content", "text", "messages", "__resume__"})
_SHORT = 200
_ID_KEY = re.compile(r"(?:^|_|(?<=[a-z])(?=I))(?i:u?u?ids?)$")
_OPAQUE_KEYS = frozenset({"base64", "signature", "thought_signature", "encrypted_content", "system_fingerprint"})
_SIGNED_TYPES = ("thinking", "redacted_thinking", "reasoning")
_ENCODED = re.compile(r"data:[\w/+.;=-]*;base64,[\w+/=-]*|[\w+/=-]{512,}", re.ASCII)


class Field(NamedTuple):
    """A string or a whole number, and the key that it stands under. The key may tell what it is."""

    key: str
    value: str | int

    @property
    def _needs_its_key(self) -> bool:
        return isinstance(self.value, int) or (self.key not in PROSE_KEYS and len(self.value) <= _SHORT)

    def passage(self) -> Passage:
        keyed = self._needs_its_key and str(self.value).lstrip()[:1] not in ("{", "[")
        return Passage(json.dumps({self.key: self.value}, ensure_ascii=False) if keyed else str(self.value))

    def value_in(self, redacted: str) -> Any:
        """The value, out of the redacted text of this field's passage."""
        return redacted if self.passage().text == self.value else next(iter(json.loads(redacted).values()))


def rewrite(
    value: Any, change: Callable[[Field], Any], key: str = "", other: Callable[[Any, str], Any] | None = None
) -> Any:
    """Apply `change` to each field, and `other` to what is no JSON type. What is unchanged is returned itself."""
    kind = type(value)
    if kind is str or kind is int:
        return value if _is_machine_value(key, value) else change(Field(key, value))
    if kind is list or kind is tuple:
        items = [rewrite(item, change, key, other) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else kind(items)
    if kind is dict:
        if value.get("type") in _SIGNED_TYPES and _is_signed(value):
            return value
        pairs = [(_key(k, change), rewrite(item, change, str(k), other)) for k, item in value.items()]
        same = all(k is old_k and v is old_v for (k, v), (old_k, old_v) in zip(pairs, value.items(), strict=True))
        return value if same else dict(pairs)
    return other(value, key) if other else value


def _key(key: Any, change: Callable[[Field], Any]) -> Any:
    return change(Field("", key)) if isinstance(key, str) and not key.isidentifier() else key


def _is_signed(block: dict[Any, Any]) -> bool:
    extras = block.get("extras")
    return not {"data", *_OPAQUE_KEYS}.isdisjoint([*block, *(extras if isinstance(extras, dict) else ())])


def _is_machine_value(key: str, value: str | int) -> bool:
    if isinstance(value, int):
        if abs(value) < 100:
            return True
    elif not value or (len(value) >= 32 and _ENCODED.fullmatch(value) and (key == "data" or value[:5] == "data:")):
        return True
    elif " " in value:
        return False
    if key in _OPAQUE_KEYS:
        return True
    return bool(_ID_KEY.search(key)) and label_before(f'"{key}": ', len(key) + 4).kind != "government_id"
