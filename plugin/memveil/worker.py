"""Runs consolidation and the sweep off the turn's path."""

from __future__ import annotations

import logging
import threading
import time
import weakref
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from memveil.facts import throttle
from memveil.facts.consolidate import consolidate
from memveil_retention.subject import Subject

if TYPE_CHECKING:
    from memveil_retention.store import Store

log = logging.getLogger("memveil")

_CLOSING_SECONDS = 10
_LONGEST_TICK = 600


class Worker:
    """Its thread lives only while there is work, and a job outlives its process."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._woken = False
        self._deadline = float("inf")
        self._swept: datetime | None = None
        self._sweep_is_due = False
        self._closed = threading.Event()
        if every := store.retention.sweep_every:
            threading.Thread(
                target=_tick, args=[weakref.ref(self), self._closed, every], name="memveil-clock", daemon=True
            ).start()
        if store.jobs.due():
            self._wake()

    def offer(self, subject: Subject | None) -> None:
        """Start what is due, a consolidation or the sweep, and return at once."""
        now, every = self._store.now(), self._store.retention.sweep_every
        if subject and throttle.is_due(subject.counters, now):
            self._store.jobs.put(subject.id)
            self._wake()
        if every and (self._swept is None or abs(now - self._swept) >= every):
            self._swept, self._sweep_is_due = now, True
            self._wake()

    def close(self) -> None:
        """Finish the jobs that are due. Those that take too long stay queued for the next start."""
        self._closed.set()
        with self._lock:
            self._deadline = min(self._deadline, time.monotonic() + _CLOSING_SECONDS)
            thread = self._thread
        if thread:
            thread.join()

    def _wake(self) -> None:
        with self._lock:
            self._woken = True
            if not self._thread and not self._closed.is_set():
                self._thread = threading.Thread(target=self._work, name="memveil-worker", daemon=True)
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
                self._sweep()
            except Exception as error:  # noqa: BLE001 - nobody is there to catch it, and its message may hold text
                log.warning("memveil: background work failed (%s). It is tried again later.", type(error).__name__)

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

    def _sweep(self) -> None:
        from memveil_retention.sweep import sweep

        due, self._sweep_is_due = self._sweep_is_due, False
        for _ in sweep(self._store) if due else ():
            if time.monotonic() > self._deadline:
                return


def _tick(worker: weakref.ref[Worker], closed: threading.Event, every: timedelta) -> None:
    """So that an idle process sweeps too. It ends with its worker."""
    while not closed.wait(min(every.total_seconds(), _LONGEST_TICK)) and (alive := worker()):
        alive.offer(None)
        del alive
