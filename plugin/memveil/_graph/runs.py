"""Whose run this is. A run holds the subject that it began with, so it can't write back what was erased since."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from langgraph.config import get_config

from memveil._arguments import identifier
from memveil._graph import internals
from memveil._graph.missing_values import Supplied, supplied_in
from memveil._graph.privacy_warnings import PrivacyWarnings
from memveil_redaction import InputError
from memveil_retention._interface.records import NotRemembered, Subject, new_id

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store, Thread

_MOST_RUNS = 20_000
_RECENT_SECONDS = 1

NO_USER = (
    "This run names no user, and memory is never shared. Pass {'configurable': {'user_id': …}} as the config, "
    "or user_id in the runtime context."
)
_OUTRANKED = (
    "A run's user_id differs from the user that the server authenticated, whose memory is used instead. If that "
    "identity is a service and not a person, have the auth handler return the end user's."
)


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a config says. A call from outside a running graph, such as `get_state`, has no `control`."""

    user: str | None = field(repr=False)
    user_name: str | None = field(repr=False)  # on their messages, in a group chat
    key_owner: str | None = field(repr=False)  # of the server's API key; no end user, but the default in Studio
    thread: str | None = field(repr=False)
    control: object | None  # the one object that LangGraph shares among a run's nodes, subgraphs and saver calls
    in_a_node: bool
    skips_memory: bool
    tags: Any = field(repr=False)  # as given
    supplied: Supplied = field(repr=False)  # values to destroy, which a resumed tool call needs

    @property
    def supplied_types(self) -> dict[str, str]:
        return {value: type_ for type_, values in self.supplied.items() for value in values}

    @property
    def user_or_key_owner(self) -> str | None:
        return self.key_owner if self.user is None else self.user


@dataclass
class RunBinding:
    """The subject that a run began with, as it was last seen; and its thread, if it is under our checkpointer."""

    subject: Subject | None  # None if it was erased before the run could begin
    thread: Thread | None = None
    thread_is_gone: bool = False
    id: str = field(default_factory=new_id)
    subject_checked: float = field(default_factory=time.monotonic)
    thread_checked: float = field(default_factory=time.monotonic)


def is_recent(checked: float) -> bool:
    return time.monotonic() - checked < _RECENT_SECONDS


class Runs:
    def __init__(self, store: Store, to_destroy: Collection[str]) -> None:
        self._store = store
        self._to_destroy = to_destroy
        self._lock = threading.Lock()
        # A control can't be weakly referenced. Each is kept with its entry, so that its id is not reused.
        self._bindings: OrderedDict[int, tuple[object, RunBinding]] = OrderedDict()
        self.warnings = PrivacyWarnings(store)

    def of(self, configurable: Mapping[str, Any]) -> Run:
        """A server's authenticated user outranks the runtime context, and that outranks the config."""
        runtime = internals.runtime_in(configurable)
        context = getattr(runtime, "context", None)

        def in_context(name: str) -> Any:
            return context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)

        def given(name: str) -> Any:
            return configurable.get(name) if in_context(name) is None else in_context(name)

        user, key_owner = self._who(given("user_id"), *internals.authenticated(configurable))
        thread, name = configurable.get("thread_id"), given("user_name")
        return Run(
            user=user,
            user_name=name if isinstance(name, str) and name else None,
            key_owner=key_owner,
            thread=None if thread is None else identifier(thread, "thread"),
            control=getattr(runtime, "control", None),
            in_a_node=internals.is_in_a_node(configurable),
            skips_memory=bool(in_context("skip_memory") or configurable.get("skip_memory")),
            tags=given("memory_tags"),
            supplied=supplied_in(given("memory_supply"), self._to_destroy),
        )

    def current_or_none(self) -> Run | None:
        try:
            configurable = get_config().get("configurable", {})
        except RuntimeError:
            return None
        return self.of(configurable)

    def current(self) -> Run:
        if run := self.current_or_none():
            return run
        raise InputError("This works only inside a running graph. Outside one, use memory.user(id).")

    def binding(self, run: Run) -> RunBinding | None:
        with self._lock:
            if (key := _key(run)) not in self._bindings:
                return None
            self._bindings.move_to_end(key)
            return self._bindings[key][1]

    def bind(self, run: Run, binding: RunBinding) -> None:
        if run.control is not None:
            with self._lock:
                self._bindings[_key(run)] = run.control, binding
                if len(self._bindings) > _MOST_RUNS:
                    self._bindings.popitem(last=False)

    def subject(self, run: Run, *, create: bool = False) -> Subject | None:
        """Look the run's subject up. None if it was erased during the run. One that names no user acts as the owner."""
        if binding := self.binding(run):
            if subject := binding.subject and self._store.get(binding.subject.id):
                binding.subject, binding.subject_checked = subject, time.monotonic()
            return subject
        if (user := run.user_or_key_owner) is None:
            raise InputError(NO_USER)
        subject = self._store.to_remember(user) if create else self._store.find(user)
        if subject:
            self.bind(run, RunBinding(subject))
        return subject

    def remembered(self, run: Run, *, create: bool = False, as_last_seen: bool = False) -> Subject | None:
        """As `subject`, but raises `NotRemembered` if memory is off for this run or this user.

        `as_last_seen` saves the lookup, for a caller whose work is checked again before it has any effect.
        """
        if run.skips_memory:
            raise NotRemembered
        subject = binding.subject if as_last_seen and (binding := self.binding(run)) else None
        if not subject or not self._store.consent.allows(subject.consents):
            subject = self.subject(run, create=create)
        if subject and not self._store.consent.allows(subject.consents):
            raise NotRemembered
        return subject

    def _who(self, named: Any, identity: str | None, is_a_key: bool) -> tuple[str | None, str | None]:
        """The run's user, and the owner of its API key."""
        if identity is None:
            return None if named is None else identifier(named, "user"), None
        identity, differs = identifier(identity, "user"), named is not None and str(named) != str(identity)
        if is_a_key:
            self._store.key_owners.note(identity)
        if is_a_key or (differs and self._store.key_owners.includes(identity)):  # a cron run keeps only the id
            return None if named is None else identifier(named, "user"), identity
        if differs:
            self.warnings.warn(_OUTRANKED)
        return identity, None


def _key(run: Run) -> int:
    return hash((id(run.control), run.user, run.thread))
