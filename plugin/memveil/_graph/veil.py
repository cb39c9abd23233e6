"""Shows a hosted model placeholders only, and puts the real values back in what it answers."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields as fields_of
from dataclasses import is_dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.constants import TAG_NOSTREAM
from pydantic import BaseModel

from memveil._graph.outages import Outages
from memveil._graph.runs import Runs
from memveil._graph.system import with_system_message
from memveil._recall.block import WITHHELD
from memveil._records.messages import as_messages, within_the_limit
from memveil_redaction import Detector, InputError
from memveil_redaction._interface.redacting import LOOK_ALIKE, Engine, Field, PlaceholderMap, Values, rewrite
from memveil_retention._interface.records import RecordCache

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_USABLE = (
    "Capitals in square brackets stand for private values. Write one exactly as it is wherever you mean its value, "
    "in a reply or in a tool's arguments, and the value will be put back."
)
_UNUSABLE = " But these have no value here, so never write them, and ask the user instead: {}."
_WRITTEN = ("content", "tool_calls", "invalid_tool_calls", "additional_kwargs")

Answer = TypeVar("Answer")
_Known = tuple[PlaceholderMap, Detector, Counter[str]]


class Delegated(NamedTuple):
    """The values behind the placeholders that a tool was given to hand to a model."""

    veil: Veil
    values: Mapping[str, str]


DELEGATED: ContextVar[Delegated | None] = ContextVar("memveil_delegated", default=None)
IS_COVERED = ContextVar("memveil_is_covered", default=False)  # during a call to a model that has passed the veil


@contextmanager
def setting(variable: ContextVar[Answer], value: Answer) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Veil:
    """Nothing is stored: the values live only as long as the call."""

    def __init__(self, store: Store, redactor: Engine, runs: Runs, outages: Outages) -> None:
        self.name, self.warnings = store.keyring.digest("veil")[:12], runs.warnings
        self._outages = outages
        self._store = store
        self._runs = runs
        self._placeholders_in = redactor.placeholders_in
        self._redactor = redactor.acting({"destroy": "mask"}, memo={})  # so that a tool can get a card back

    def cover(self, messages: Sequence[BaseMessage]) -> tuple[list[BaseMessage], dict[str, str]]:
        """Return the messages to send, and the value of each placeholder that was put in them."""
        fields: dict[Field, Any] = {}
        messages = [*map(within_the_limit, messages)]
        if delegated := DELEGATED.get():  # so that a subagent's own tools get the values too
            messages = uncover(messages, delegated.values)
        for message in messages:
            _rewrite_message(message, lambda field: fields.setdefault(field, field.value))
        placeholders, vault, used = self._outages.attempt("veil", self._what_is_known, self._what_was_known)
        redaction = self._redactor.redact_turn([field.raw_text() for field in fields], [placeholders, vault])
        # The user's own numbers where there are any, since the block may hold those too, and unused ones otherwise.
        numbers = {
            each: known for each, value in redaction.values.items() if (known := placeholders.exactly(each.type, value))
        }
        numbers |= PlaceholderMap().assign(
            {each: v for each, v in redaction.values.items() if each not in numbers}, used
        )[0]
        values = {
            str(numbers[each]): value for each, value in sorted(redaction.values.items(), key=lambda pair: len(pair[1]))
        }
        unusable = {found for field in fields for found in self._placeholders_in(str(field.value))} - values.keys()
        for field, text in zip(list(fields), redaction.texts, strict=True):
            fields[field] = field.value_in(text.renumber(numbers).text.replace(f"\n{WITHHELD}", ""))
        covered = [_rewrite_message(message, fields.__getitem__) for message in messages]
        note = _USABLE * bool(values or unusable) + _UNUSABLE.format(", ".join(sorted(unusable))) * bool(unusable)
        return with_system_message(covered, None, note), values

    def around(self, model: Runnable[Any, Answer]) -> Runnable[Any, Answer]:
        if not isinstance(model, Runnable):
            raise InputError("veil() takes a chat model, with its tools bound.")
        # Tokens would reach the user with placeholders in them, so the reply is streamed whole, once it is restored.
        quiet = model.with_config(tags=[TAG_NOSTREAM])

        def call(messages: Any, config: RunnableConfig) -> Answer:
            covered, values = self.cover(as_messages(messages))
            with setting(IS_COVERED, True):
                return uncover(quiet.invoke(covered, config), values)

        async def acall(messages: Any, config: RunnableConfig) -> Answer:
            covered, values = await asyncio.to_thread(self.cover, as_messages(messages))
            with setting(IS_COVERED, True):
                return uncover(await quiet.ainvoke(covered, config), values)

        return RunnableLambda(call, acall, name="veil")

    def _what_is_known(self) -> _Known:
        run = self._runs.current_or_none()
        has_a_user = run and not run.skips_memory and (run.user_or_key_owner or self._runs.binding(run))
        if not (subject := self._runs.subject(run) if run and has_a_user else None):
            return _known_in(None)
        with self._store.read(subject) as cache:
            return _known_in(cache)

    def _what_was_known(self) -> _Known:
        """The store may have failed just after the block was made, with its vaulted values."""
        binding = self._runs.binding(self._runs.current())
        return _known_in(self._store.caches.peek(binding.subject.id) if binding and binding.subject else None)


def _known_in(cache: RecordCache | None) -> _Known:
    if not cache:
        return PlaceholderMap(), Values("vault", {}), Counter()
    kept = {record.content.value: record.content.placeholder.type for record in [*cache.values.vault.values()]}
    vault = Values("vault", {value: type_ for value, type_ in kept.items() if type_ != "PERSON"})
    return cache.values.placeholders, vault, cache.subject.counters


def uncover(answer: Answer, values: Mapping[str, str]) -> Answer:
    """Put the values back in a message or a structured answer. Only a placeholder that the call held counts."""

    def restore(field: Field) -> Any:
        return (
            LOOK_ALIKE.sub(lambda found: values.get(found[0], found[0]), field.value)
            if isinstance(field.value, str)
            else field.value
        )

    def within(value: Any, key: str) -> Any:
        if isinstance(value, BaseMessage):
            return _rewrite_message(value, restore)
        if isinstance(value, BaseModel):
            return value.model_copy(update=rewrite(dict(value), restore, other=within, ids=True))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(
                value,
                **rewrite(
                    {f.name: getattr(value, f.name) for f in fields_of(value) if f.init},
                    restore,
                    other=within,
                    ids=True,
                ),
            )
        return value

    restored: Answer = rewrite(answer, restore, other=within, ids=True)
    return restored


def _rewrite_message(message: BaseMessage, change: Callable[[Field], Any]) -> BaseMessage:
    def keep_structure(field: Field) -> Any:
        return field.value if field.key in ("memveil", "index", "mime_type") else change(field)

    update = {
        name: rewrite(getattr(message, name), keep_structure, "content", ids=True)
        for name in _WRITTEN
        if hasattr(message, name)
    }
    if message.type == "human":
        update["name"] = None  # a provider allows no brackets there
    return message.model_copy(update=update)
