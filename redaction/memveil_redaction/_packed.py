"""Walks state that is serialised as MessagePack, field by field. What it can't see into is refused."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import ormsgpack

from memveil_redaction._fields import Field, rewrite

_VALUE_MODULES = frozenset({"uuid", "datetime", "decimal", "ipaddress", "zoneinfo", "re"})
_NUMBERS = frozenset("biufcmM")  # the kinds of NumPy array that hold no text
_MARKS: dict[type, bytes] = {list: b"\xdd", dict: b"\xdf"}  # each is followed by a count in four bytes
_LEAST_PART = 200  # bytes

Change = Callable[[Field], Any]


class Unwalkable(Exception):
    """A value may hold text that the walk would miss."""


@dataclass(frozen=True)
class Layout:
    """What the serializer's extension codes hold."""

    objects: frozenset[int]  # a module, a class, its data, and perhaps the method that makes it
    wrapper: int  # a plain value
    array: int  # a NumPy type, a shape, an order and bytes
    reference: int  # ids


class Extension:
    """An object, such as a message: MessagePack within MessagePack."""

    __slots__ = ("code", "data")

    def __init__(self, code: int, data: bytes) -> None:
        self.code = code
        self.data = data


class Walk:
    """Applies `change` to every field. What is unchanged is returned itself."""

    def __init__(self, layout: Layout, change: Change) -> None:
        self._layout = layout
        self._change = change

    def through(self, tree: Any, key: str, change: Change | None = None) -> Any:
        return rewrite(tree, change or self._keeping_the_type, key, self._other)

    def into(self, extension: Extension, key: str) -> Extension:
        layout, inside = self._layout, unpack(extension.data)
        match extension.code, inside:
            case layout.wrapper, _:
                new = self.through(inside, key)
            case layout.array, [str(kind), list(), str(), bytes()] if kind[1:2] in _NUMBERS:
                new = inside
            case layout.reference, [str(), int()]:
                new = inside
            case code, [str(module), str(name), data, *rest] if code in layout.objects and _is_at_most_a_method(rest):
                changed = self._object(module, name, data, key)
                new = inside if changed is data else [module, name, changed, *rest]
            case _:
                raise Unwalkable
        return extension if new is inside else Extension(extension.code, pack(new))

    def _object(self, module: str, name: str, data: Any, key: str) -> Any:
        """The node of a `Send` and the value of an `Enum` are code, and stay."""
        class_ = getattr(sys.modules.get(module), name, None)
        if module in _VALUE_MODULES or (isinstance(class_, type) and issubclass(class_, Enum)):
            return data
        if hasattr(class_, "get_secret_value") and not isinstance(data, dict):
            return b"[SECRET]" if isinstance(data, bytes) else self.through(data, "secret")
        # A tool's argument becomes a placeholder even if it was a number, so the guard can see it.
        match name, data:
            case "Send", [node, argument, *more]:
                changed = self.through(argument, "", self._change)
                return data if changed is argument else [node, changed, *more]
        return self.through(data, key, self._change if name.startswith("AIMessage") else None)

    def _keeping_the_type(self, each: Field) -> Any:
        new = self._change(each)
        return 0 if isinstance(each.value, int) and isinstance(new, str) else new

    def _other(self, value: Any, key: str) -> Any:
        return self.into(value, key) if type(value) is Extension else value


def fields_in(packed: bytes, layout: Layout) -> list[Field]:
    found: list[Field] = []

    def collect(each: Field) -> Any:
        found.append(each)
        return each.value

    Walk(layout, collect).through(unpack(packed), "")
    return found


def unpack(packed: bytes) -> Any:
    try:
        return ormsgpack.unpackb(packed, ext_hook=Extension, option=ormsgpack.OPT_NON_STR_KEYS)
    except ormsgpack.MsgpackDecodeError:
        raise Unwalkable from None


def pack(tree: Any) -> bytes:
    return ormsgpack.packb(
        tree, default=lambda each: ormsgpack.Ext(each.code, each.data), option=ormsgpack.OPT_NON_STR_KEYS
    )


def split(packed: bytes) -> list[bytes]:
    """A list or a dict as several short ones. When it grows at its end, all but its last part stay the same."""
    tree = unpack(packed)
    if not tree or type(tree) not in _MARKS:
        return [packed]
    items = map(pack, tree) if type(tree) is list else (pack({key: value})[1:] for key, value in tree.items())
    groups, size = [list[bytes]()], 0
    for item in items:
        if size >= _LEAST_PART:
            groups.append([])
            size = 0
        groups[-1].append(item)
        size += len(item)
    return [b"".join([_MARKS[type(tree)], len(group).to_bytes(4), *group]) for group in groups]


def join(parts: Sequence[bytes]) -> bytes:
    if len(parts) == 1:
        return parts[0]
    count = sum(int.from_bytes(part[1:5]) for part in parts)
    return b"".join([parts[0][:1], count.to_bytes(4), *(part[5:] for part in parts)])


def _is_at_most_a_method(rest: list[Any]) -> bool:
    return not rest or (len(rest) == 1 and isinstance(rest[0], str) and rest[0].isidentifier())
