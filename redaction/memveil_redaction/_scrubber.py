"""Takes the values to destroy out of serialised state, and leaves everything else as it is."""

import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, final

from memveil_redaction._apart import redacted_apart
from memveil_redaction._detectors.custom import Values
from memveil_redaction._detectors.ollama import Ollama
from memveil_redaction._engine import MOST_CHARACTERS, Engine, RawText, question_in
from memveil_redaction._fields import PROSE_KEYS, Field
from memveil_redaction._packed import Change, Extension, Layout, Unwalkable, Walk, pack, split, unpack
from memveil_redaction._redacted import Placeholder

_SCRUBBER = object()
_MOST_REMEMBERED = 50_000
_MOST_DESTROYED = 200
_LONGEST_FOR_AN_LLM = 4000


@final
@dataclass(frozen=True)
class Scrubbed:
    """MessagePack, or plain bytes, with no value to destroy in it. Only a `Scrubber` makes one."""

    data: bytes = field(repr=False)
    _maker: object = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self._maker is not _SCRUBBER:
            raise TypeError("Only the scrubber makes a Scrubbed.")
        object.__setattr__(self, "_maker", None)

    def split(self) -> list["Scrubbed"]:
        """MessagePack in parts, as `_packed.split` makes them."""
        return [Scrubbed(part, _SCRUBBER) for part in split(self.data)]


class _Destroyed:
    """The values that a run has had taken out, and which of them a text holds."""

    def __init__(self) -> None:
        self.types: dict[str, str] = {}
        self._held: dict[int, list[str]] = {}  # by the hash of a text

    def add(self, types: Mapping[str, str]) -> None:
        if types and len(self.types) < _MOST_DESTROYED:
            self.types |= dict(islice(types.items(), _MOST_DESTROYED))
            self._held = {}

    def within(self, text: str | bytes) -> list[str]:
        if not self.types:
            return []
        if (key := hash(text)) not in self._held:
            plain = text if isinstance(text, str) else text.decode(errors="replace")
            self._held[key] = [value for value in self.types if value in plain]
        return self._held[key]


class _CachedWalk(Walk):
    """Does not open an object again. `known` holds None for one that is clean, else what takes its place."""

    def __init__(
        self, layout: Layout, change: Change, known: dict[int, Any], destroyed: _Destroyed, *, remember: bool
    ) -> None:
        super().__init__(layout, change)
        self._known = known
        self._destroyed = destroyed
        self._remember = remember

    def into(self, extension: Extension, key: str) -> Extension:
        held = self._destroyed.within(extension.data)
        identity = hash((extension.code, None if key in PROSE_KEYS else key, extension.data, *held))
        if identity in self._known:
            return (self._remember and self._known[identity]) or extension
        result = super().into(extension, key)
        if self._remember:
            self._known[identity] = None if result is extension else result
        return result


class Scrubber:
    """Serves one thread. It remembers what it has read by hash, so only new content is scanned."""

    def __init__(self, redactor: Engine, layout: Layout) -> None:
        self._layout = layout
        # As masked values, so that their other mentions in this run can be found too.
        self._redactor = redactor.acting({"destroy": "mask", "mask": "keep", "vault": "keep"})
        self._lock = threading.Lock()
        self._known: dict[int, Any] = {}  # None for what is clean, else what takes its place
        self._destroyed = _Destroyed()
        self._asked = ""

    @staticmethod
    def unread(data: bytes) -> Scrubbed:
        """Bytes that are no text, such as an image. They are sealed unchanged."""
        return Scrubbed(data, _SCRUBBER)

    def scrub(self, packed: bytes, key: str) -> Scrubbed:
        tree = unpack(packed)
        with self._lock:
            if len(self._known) > _MOST_REMEMBERED:
                self._known.clear()
            while fields := self._new_fields(tree, key):  # again, if a value was found that older text holds
                self._scan(fields)
            scrubbed = self._walk(tree, key, self._replacement, remember=True)
        return Scrubbed(packed if scrubbed is tree else pack(scrubbed), _SCRUBBER)

    def learn(self, packed: bytes, key: str) -> None:
        """Note state that was scrubbed before it was stored, so that a new process does not scan it again."""
        tree = unpack(packed)
        with self._lock, suppress(Unwalkable):  # an earlier version stored it; it is refused if it is saved again
            fields = self._new_fields(tree, key)
            self._known |= dict.fromkeys(map(self._identity, fields))
            self._note_question(fields)
            self._walk(tree, key, self._replacement, remember=True)

    def also_destroy(self, types: Mapping[str, str]) -> None:
        """Values that the app has given this run, wherever they turn up in it."""
        with self._lock:
            self._destroyed.add({value: type_ for value, type_ in types.items() if value not in self._destroyed.types})

    def begin_run(self) -> None:
        """A run starts from stored state, which holds no value to destroy. Let go of those of the last."""
        with self._lock:
            self._destroyed = _Destroyed()

    def _new_fields(self, tree: Any, key: str) -> list[Field]:
        new: dict[int, Field] = {}

        def collect(each: Field) -> Any:
            if (identity := self._identity(each)) not in self._known:
                new[identity] = each
            return each.value

        self._walk(tree, key, collect, remember=False)
        return list(new.values())

    def _scan(self, fields: list[Field]) -> None:
        pieces = [self._passages(each) for each in fields]
        earlier = [Values("repeats", self._destroyed.types)] if self._destroyed.types else []
        redaction = redacted_apart(self._redactor, [passage for each in pieces for passage in each], earlier)
        nameless = {each: Placeholder(each.type) for each in redaction.values}
        texts = iter(redaction.texts)
        self._destroyed.add({value: each.type for each, value in redaction.values.items() if 3 < len(value) <= 256})
        for each, passages in zip(fields, pieces, strict=True):
            own = [next(texts) for _ in passages]
            changed = any(text.placeholders for text in own)
            self._known[self._identity(each)] = (
                each.value_in("".join(t.renumber(nameless).text for t in own)) if changed else None
            )
        self._note_question(fields)

    def _passages(self, each: Field) -> list[RawText]:
        text = each.raw_text().text
        is_prose = isinstance(each.value, str) and len(text) <= _LONGEST_FOR_AN_LLM and not each.value.isidentifier()
        asked = self._asked if each.key in PROSE_KEYS and len(text) <= 200 else ""
        passage = RawText(text, asked=asked, without=() if is_prose else (Ollama,))
        if len(text) <= MOST_CHARACTERS:
            return [passage]
        # State has no limit of size, so a long text is cut at a line's end, or failing that anywhere.
        pieces = re.finditer(rf"(?s).{{1,{MOST_CHARACTERS // 2}}}(?:\n|\Z)|.{{1,{MOST_CHARACTERS // 2}}}", text)
        return [replace(passage, text=piece[0]) for piece in pieces]

    def _note_question(self, fields: Iterable[Field]) -> None:
        for key, value in fields:
            if isinstance(value, str) and (key == "content" or question_in(value)):
                self._asked = question_in(value)

    def _identity(self, each: Field) -> int:
        """What was clean is read again if it holds a value that has turned out to be one to destroy since."""
        held = self._destroyed.within(str(each.value))
        return hash((None if each.key in PROSE_KEYS else each.key, each.value, *held))

    def _replacement(self, each: Field) -> Any:
        replacement = self._known.get(self._identity(each))
        return each.value if replacement is None else replacement

    def _walk(self, tree: Any, key: str, change: Change, *, remember: bool) -> Any:
        return _CachedWalk(self._layout, change, self._known, self._destroyed, remember=remember).through(tree, key)
