"""Which thread a call to the checkpointer means, and whether its caller may have it."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING

from memveil._graph.checkpoints.sealing import Sealing
from memveil._graph.runs import NO_USER, Run, RunBinding, Runs, is_recent
from memveil_redaction import InputError
from memveil_retention._interface.records import Erased, Subject
from memveil_retention._interface.store import Thread

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_MOST_THREADS = 128


class ThreadOwners:
    """`create` makes a thread for a run and its subject, and `seal` its `Sealing`."""

    def __init__(
        self, store: Store, runs: Runs, create: Callable[[Run, Subject], Thread], seal: Callable[[Thread], Sealing]
    ) -> None:
        self._store = store
        self._seal = seal
        self._runs = runs
        self._create = create
        self._lock = threading.Lock()
        self._sealings: OrderedDict[str, Sealing] = OrderedDict()

    def find(self, run: Run, *, to_write: bool = False) -> Thread | None:
        """A thread, expired or not. A call that names no user is the app's own, and acts as the owner."""
        if run.thread is None:
            raise InputError("A checkpointer needs a thread. Pass {'configurable': {'thread_id': …}} as the config.")
        return self._checked(run, self._store.threads.find(run.thread), to_write=to_write)

    def for_reading(self, run: Run) -> Thread | None:
        binding = self._runs.binding(run)
        if binding and binding.thread:
            return binding.thread if self._store.threads.stands(binding.thread) else None
        thread = self.find(run)
        return thread if thread and not thread.expired else None

    def for_writing(self, run: Run, *, begins: bool = False) -> Thread | None:
        """Make the thread if need be, and bind the run to it. None means that the run's writes are to be dropped."""
        binding = None if begins else self._runs.binding(run)
        if binding and binding.thread:
            return None if binding.thread_is_gone else binding.thread  # `stands` is asked after each write
        thread = self.find(run, to_write=True)
        if begins and (outer := self._runs.current_or_none()) and outer.in_a_node and outer.user == run.user:
            binding = self._runs.binding(outer)  # a graph that a node invokes on a thread of its own is part of its run
        if thread and thread.expired:
            self._store.threads.make_way(thread)
            binding, thread = RunBinding(thread.owner), None
        try:
            thread = thread or self._checked(run, self._create(run, self._subject(run, binding)), to_write=True)
        except Erased:
            self._runs.bind(run, RunBinding(binding.subject if binding else None, thread_is_gone=True))
            return None
        assert thread
        self._store.threads.touch(thread)
        self._runs.bind(run, RunBinding(thread.owner, thread))
        return thread

    def stands(self, run: Run, thread: Thread, *, may_assume: bool = False) -> bool:
        """If it does not, the rest of the run writes nothing. With `may_assume`, a recent check is good enough."""
        binding = self._runs.binding(run)
        if (
            may_assume
            and binding
            and is_recent(binding.thread_checked)
            and not self._store.purger.has_cleared(thread.id)
        ):
            return True
        stands = self._store.threads.stands(thread)
        if binding:
            binding.thread_is_gone, binding.thread_checked = not stands, time.monotonic()
        if not stands:
            self.release(thread.id)
        return stands

    def sealing(self, thread: Thread) -> Sealing:
        with self._lock:
            sealing = self._sealings.pop(thread.id, None) or self._seal(thread)
            self._sealings[thread.id] = sealing
            if len(self._sealings) > _MOST_THREADS:
                self._sealings.popitem(last=False)
            return sealing

    def release(self, thread_id: str) -> None:
        with self._lock:
            self._sealings.pop(thread_id, None)

    def _subject(self, run: Run, known: RunBinding | None) -> Subject:
        if known:
            if subject := known.subject and self._store.get(known.subject.id):
                return subject
            raise Erased
        if (user := run.user_or_key_owner) is None:
            raise InputError(NO_USER)
        return self._store.find_or_create(user)

    def _checked(self, run: Run, thread: Thread | None, *, to_write: bool) -> Thread | None:
        """A key owner's thread is nobody's yet. It passes to the first user who writes to it."""
        if not thread or run.user is None or thread.owner.digest == self._store.keyring.digest("user", run.user):
            return thread
        if thread.owner.id not in {each.subject for each in self._store.key_owners.pooled()}:
            raise InputError("This thread belongs to another user. Thread ids are global: give each user their own.")
        if not to_write:
            return thread
        self._store.threads.hand_over(thread, self._store.find_or_create(run.user))
        self.release(thread.id)
        return self.find(run, to_write=True)
