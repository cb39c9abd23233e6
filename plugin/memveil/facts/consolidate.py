"""Consolidation, and the thread that runs it off the turn's path."""

from __future__ import annotations

import logging
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from memveil.facts import throttle
from memveil.facts.index import FactIndex
from memveil.facts.merge import regroup
from memveil_retention.errors import Erased
from memveil_retention.subject import Subject

if TYPE_CHECKING:
    from memveil_retention.store import Store

log = logging.getLogger("memveil")

_CLOSING_SECONDS = 10


def consolidate(store: Store, subject: Subject) -> None:
    """Settle which fact each new statement belongs to. Running it twice changes nothing."""
    with suppress(Erased), store.change(subject) as change:
        for statement, fact in regroup(change.shelf.index(FactIndex).merged).items():
            change.group(statement, fact)
        throttle.count_run(change.counters, store.now())


class Worker:
    """Runs the queue's jobs. Its thread lives only while there are some, and a job outlives its process."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._woken = False
        self._deadline = float("inf")
        if store.jobs.due():
            self._wake()

    def offer(self, subject: Subject) -> None:
        """Queue a job if the throttle allows, and return at once."""
        if throttle.is_due(subject.counters, self._store.now()):
            self._store.jobs.put(subject.id)
            self._wake()

    def close(self) -> None:
        """Finish the jobs that are due. Those that take too long stay queued for the next start."""
        with self._lock:
            self._deadline = min(self._deadline, time.monotonic() + _CLOSING_SECONDS)
            thread = self._thread
        if thread:
            thread.join()

    def _wake(self) -> None:
        with self._lock:
            self._woken = True
            if not self._thread:
                self._thread = threading.Thread(target=self._work, name="memveil-consolidate", daemon=True)
                self._thread.start()

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._woken:
                    self._thread = None
                    return
                self._woken = False
            try:
                self._run_due()
            except Exception as error:  # noqa: BLE001 - nobody is there to catch it, and its message may hold text
                log.warning("memveil: consolidation failed (%s). Its job stays queued.", type(error).__name__)

    def _run_due(self) -> None:
        jobs = self._store.jobs
        while due := jobs.due():
            for subject_id in due:
                if time.monotonic() > self._deadline:
                    return
                if jobs.claim(subject_id):
                    if subject := self._store.get(subject_id):  # a job never creates a subject
                        consolidate(self._store, subject)
                    jobs.finish(subject_id)
