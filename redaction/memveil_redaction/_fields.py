"""Nested values, field by field. Ids, bytes and blocks that a provider signed are left as they are."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from memveil_redaction._detectors.patterns.columns import type_of
from memveil_redaction._detectors.patterns.labels import label_before
from memveil_redaction._engine import RawText
from memveil_redaction._json_text import is_json
from memveil_redaction._opaque import is_in_a_message, is_opaque, is_signed

PROSE_KEYS = frozenset({"", "content", "text", "messages", "__resume__"})
NAMING_KEYS = ("name", "key", "Name", "Key", "NAME", "KEY", "label", "field")
_NAME = re.compile(r"[\w.-]{1,60}")
_LINE_KEY = re.compile(r"(?:street|line)[_ ]?\d?", re.IGNORECASE)
# These describe a secret, as in a schema, and do not hold it.
_ABOUT_KEY = re.compile(r"(?i:type|title|description|format|status|name|label|id|(?:min|max).*)|.*(?:_at|At|_id|Id)")
_SHORT = 200
_LONGEST_TOKEN = 4096
_MANY_DIGITS = re.compile(r"\d{9}")
_MIXED = re.compile(r"\d.*\d|[A-Z]{12}")
_SHORTEST_OPAQUE = 64
_ID_KEY = re.compile(r"(?:^|_|(?<=[a-z])(?=I))(?i:u?u?ids?)$")
_OPAQUE_KEYS = frozenset({"base64", "signature", "thought_signature", "encrypted_content", "system_fingerprint"})
_ENCODED = re.compile(r"data:[\w/+.;=-]*;base64,[\w+/=-]*|[\w+/=-]{512,}", re.ASCII)


class Field(NamedTuple):
    """A string or a whole number, and the key that it stands under. The key may tell what it is."""

    key: str
    value: str | int

    def raw_text(self) -> RawText:
        text = str(self.value)
        is_short = len(text) <= _SHORT or (len(text) <= _LONGEST_TOKEN and " " not in text)
        keyed = isinstance(self.value, int) or (self.key not in PROSE_KEYS and is_short and not is_json(text))
        return RawText(json.dumps({self.key: self.value}, ensure_ascii=False) if keyed else text)

    def value_in(self, redacted: str) -> Any:
        """The value, out of the redacted text of this field's passage."""
        return redacted if self.raw_text().text == self.value else next(iter(json.loads(redacted).values()))


def rewrite(
    value: Any,
    change: Callable[[Field], Any],
    key: str = "",
    other: Callable[[Any, str], Any] | None = None,
    *,
    ids: bool = False,
    in_a_message: bool = False,
) -> Any:
    """Apply `change` to each field, and `other` to what is no JSON type. What is unchanged is returned itself.

    With `ids`, what stands under a key such as `user_id` is a field too.
    """
    kind, in_a_message = type(value), is_in_a_message(key, in_a_message)
    if kind is str or kind is int:
        return value if _is_machine_value(key, value, ids=ids) else change(Field(key, value))
    if kind is list or kind is tuple:
        items = [rewrite(item, change, key, other, ids=ids, in_a_message=in_a_message) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else kind(items)
    if kind is not dict:
        return other(value, key) if other else value
    if is_signed(value, key, in_a_message=in_a_message):
        return value
    new: dict[Any, Any] = {}
    for name, item in value.items():
        is_tool_name = name == "name" and not {"args", "input", "tool_call_id"}.isdisjoint(value)
        renamed = _key(name, change)
        unique = renamed if renamed not in new else f"{renamed} {len(new)}"
        if is_tool_name or (in_a_message and is_opaque(name, item, value, key)):
            new[unique] = item
        else:
            new[unique] = rewrite(
                item, change, telling(key, str(name), value), other, ids=ids, in_a_message=in_a_message
            )
    return value if all(name in new and new[name] is item for name, item in value.items()) else new


def _key(key: Any, change: Callable[[Field], Any]) -> Any:
    if type(key) is tuple:
        return rewrite(key, change)
    if type(key) not in (str, int) or _is_a_name(str(key)):
        return key
    changed = change(Field("", str(key)))
    return key if changed == str(key) else changed


def _is_a_name(word: str) -> bool:
    """As code has them. A token is an identifier too, but long and full of digits."""
    return word.isidentifier() and not _MANY_DIGITS.search(word) and (len(word) < 20 or not _MIXED.search(word))


def telling(outer: str, key: str, siblings: dict[Any, Any]) -> str:
    """The key that says what a value is: in {"password": {"old": …}} and {"name": "password", "value": …}."""
    if key.lower() == "value":
        names = [name for each in NAMING_KEYS if isinstance(name := siblings.get(each), str) and len(name) <= 60]
        if name := next(filter(type_of, names), None) or next(filter(_NAME.fullmatch, names), None):
            return name
    if outer in PROSE_KEYS:
        return key
    if _LINE_KEY.fullmatch(key) and "addr" in outer.lower():
        return "street address"
    is_a_part = key.lower() in ("value", "old", "new", "current") or (key.isdecimal() and len(key) < 6)
    return outer if is_a_part or (type_of(outer) == "SECRET" and not _ABOUT_KEY.fullmatch(key)) else key


def _is_machine_value(key: str, value: str | int, *, ids: bool) -> bool:
    if isinstance(value, int):
        if abs(value) < 100:
            return True
    elif not value or (len(value) >= 32 and _ENCODED.fullmatch(value) and (key == "data" or value[:5] == "data:")):
        return True
    elif " " in value:
        return False
    if key in _OPAQUE_KEYS and (len(str(value)) >= _SHORTEST_OPAQUE or _is_a_name(str(value))):
        return True
    if key in ("type", "role", "status") and _is_a_name(str(value)):
        return True
    if ids and key not in ("id", "tool_call_id", "call_id"):
        return False
    return bool(_ID_KEY.search(key)) and label_before(f'"{key}": ', len(key) + 4).kind != "government_id"
