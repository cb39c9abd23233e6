"""Runs consolidation, embedding and the sweep off the turn's path."""

from __future__ import annotations

import atexit
import logging
import threading
import weakref
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from memveil._recall.choose import is_crowded
from memveil._recall.corpus import TERMS
from memveil._recall.vectors import fill, store_the_index
from memveil._results import Consolidation
from memveil._services import throttle
from memveil._services.consolidation.consolidate import consolidate
from memveil._services.documents.attachments import Attachments
from memveil._services.lanes import Lane, told
from memveil._settings import Settings
from memveil_redaction import MemveilError
from memveil_redaction._interface.redacting import around_forks
from memveil_retention._interface.operations import sweep
from memveil_retention._interface.records import Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

log = logging.getLogger("memveil")

_CLOSING_SECONDS = 10
_CLOSING_SECONDS_FOR_VECTORS = 1  # the next recall makes those that are left
_TICK = timedelta(seconds=5)

_workers: weakref.WeakSet[Worker] = weakref.WeakSet()


class Worker:
    """A job outlives its process. One that is not `active` only queues jobs, for another process to run."""

    def __init__(self, store: Store, settings: Settings, *, active: bool) -> None:
        self._store = store
        self._settings = settings
        self._active = active
        self._begin()
        _workers.add(self)
        around_forks(self, in_child=Worker._begin)
        if active:
            self._look()

    def _begin(self) -> None:
        self._jobs, self._vectors = Lane("memveil-worker"), Lane("memveil-vectors")
        self.attachments = Attachments(self._store, self._settings)
        self._written: dict[str, None] = {}  # subjects whose new records have no vector yet
        self._swept: datetime | None = None
        self._looked: datetime | None = None
        self._sweep_is_due = False
        self._closed = threading.Event()
        self._clock: threading.Thread | None = None

    def activate(self) -> None:
        self._active = True
        self.offer(None)

    def offer(self, subject: Subject | None) -> None:
        """Start what is due, and return at once."""
        now, every = self._store.now(), self._store.retention.sweep_every
        if subject and self._is_due(subject) and self._store.get(subject.id):
            self._store.jobs.put(subject.id)
            self._wake()
        if self._active and every and (self._swept is None or abs(now - self._swept) >= every):
            self._swept, self._sweep_is_due = now, True
            self._wake()
        if self._active and (self._looked is None or abs(now - self._looked) >= _TICK):
            self._look()

    def embed(self, subject: Subject) -> None:
        """Make the vectors of what was just written, and store the segments of the index that it has filled."""
        with self._store.read(subject) as cache:
            is_wanted = self._settings.embedding or cache.stored_indexes.may_lack(TERMS)
        if is_wanted:
            self._written[subject.id] = None
            self._vectors.wake(self._make_vectors)

    def consolidate_now(self, subject: Subject) -> Consolidation:
        report = consolidate(self._store, self._settings, subject)
        if report.error:
            log.warning("memveil: consolidation stopped, and is queued again. %s", report.error)
        (self._store.jobs.put if report.error else self._store.jobs.cancel)(subject.id)
        return report

    def close(self, seconds: float = _CLOSING_SECONDS) -> None:
        """Finish the jobs that are due. Those that take too long stay queued for the next start."""
        self._closed.set()
        self.attachments.finish()
        self._vectors.close(min(seconds, _CLOSING_SECONDS_FOR_VECTORS))
        self._jobs.close(seconds)

    def _is_due(self, subject: Subject) -> bool:
        with self._store.read(subject) as cache:  # which has the counters of the turn that was just written
            limits, counters = self._settings.throttle, cache.subject.counters
            is_wanted = throttle.is_due(limits, counters) or is_crowded(cache, self._settings)
            return is_wanted and throttle.may_run(limits, counters, cache.now)

    def _look(self) -> None:
        """For jobs that are due again, and for users who have gone idle."""
        self._looked = self._store.now()
        if not self._clock and not self._closed.is_set():
            self._clock = threading.Thread(
                target=_tick, args=[weakref.ref(self), self._closed], name="memveil-clock", daemon=True
            )
            self._clock.start()
        if self._idle() or self._store.jobs.due():
            self._wake()

    def _idle(self) -> dict[str, int]:
        idle = self._settings.throttle.idle
        return self._store.jobs.idle(self._store.now() - idle) if idle else {}

    def _wake(self) -> None:
        if self._active:
            self._jobs.wake(self._work)

    def _work(self) -> None:
        store, goes_on = self._store, self._jobs.goes_on
        while goes_on() and (idle := self._idle()):
            for id_, seen in idle.items():
                subject = store.get(id_)
                if queued := bool(subject and throttle.may_run(self._settings.throttle, subject.counters, store.now())):
                    store.jobs.put(id_)
                store.jobs.settle_idle(id_, seen, queued=queued)
        while goes_on() and (due := store.jobs.due()):
            for id_ in due:
                if goes_on() and (lease := store.jobs.claim(id_)):
                    self._run(id_, lease)
        sweeps, self._sweep_is_due = self._sweep_is_due, False
        for _ in sweep(store) if sweeps else ():
            if not goes_on():
                return

    def _run(self, id_: str, lease: str) -> None:
        jobs, done = self._store.jobs, threading.Event()
        threading.Thread(target=jobs.keep_leased, args=[id_, lease, done], name="memveil-lease", daemon=True).start()
        try:
            subject = self._store.get(id_)
            error = consolidate(self._store, self._settings, subject, self._jobs.goes_on).error if subject else None
        except Exception as failure:  # noqa: BLE001 - one user's job must not hold up the others'
            error = told(failure)
        finally:
            done.set()
        if error:
            log.warning("memveil: a consolidation failed; Memory.jobs() shows when it is tried again. %s", error)
            jobs.fail(id_, lease, error)
        else:
            (jobs.finish if self._jobs.goes_on() else jobs.hand_back)(id_, lease)

    def _make_vectors(self) -> None:
        embedding, goes_on = self._settings.embedding, self._vectors.goes_on
        while self._written and goes_on():
            del self._written[id_ := next(iter(list(self._written)))]
            if subject := self._store.get(id_):
                store_the_index(None, self._store, subject, goes_on)  # first, since vectors may take minutes
                if embedding:
                    fill(embedding, self._store, subject, goes_on)
                    store_the_index(embedding, self._store, subject, goes_on)


def _tick(worker: weakref.ref[Worker], closed: threading.Event) -> None:
    """So that an idle process works too. It ends with its worker."""
    while (alive := worker()) is not None:
        wait = min(alive._store.retention.sweep_every or _TICK, alive._settings.throttle.idle or _TICK, _TICK)
        del alive
        if closed.wait(wait.total_seconds()) or not (alive := worker()):
            return
        try:
            alive.offer(None)
            alive._look()
            alive._store.audit.chain(waits=False)
        except MemveilError as error:
            log.warning("memveil: background work failed, and is tried again later. %s", error)


@atexit.register
def _stop() -> None:
    """A thread that is inside a model when the interpreter ends would abort the process."""
    for worker in list(_workers):
        worker.close(0)
