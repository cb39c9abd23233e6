"""Under `on_outage="skip"`, lets a turn go on without memory while the store is down."""

from __future__ import annotations

import contextvars
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any, TypeVar

from opentelemetry import metrics

from memveil_redaction._interface.redacting import around_forks
from memveil_retention._interface.records import Unavailable

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_PATIENCE_SECONDS = 0.5  # after which a step's store is asked whether it is there
_ANSWER_SECONDS = 2
_SKIPPED = metrics.get_meter("memveil").create_counter("memveil.outage.skipped", "{step}")

Result = TypeVar("Result")

log = logging.getLogger("memveil")


class Outages:
    """A store that fails at once is tried at every step. One that hangs is waited for once, and then only watched."""

    def __init__(self, store: Store, *, skips: bool) -> None:
        self.skips = skips
        self._store = store
        self._begin()
        around_forks(self, in_child=Outages._begin)

    def _begin(self) -> None:
        self._watching = threading.Lock()  # held for as long as the store hangs

    def attempt(self, step: str, work: Callable[[], Result], instead: Callable[[], Result]) -> Result:
        if not self.skips:
            return work()
        try:
            return self._unless_it_hangs(work)
        except Unavailable as error:
            log.warning("memveil: %s went on without memory. %s", step, error)
            _SKIPPED.add(1, {"step": step})
        return instead()

    def _unless_it_hangs(self, work: Callable[[], Result]) -> Result:
        """Work that is given up on may still end later. Its commit checks, as always, that its user still stands."""
        if not self._watching.locked():
            working = _started(work)
            while not wait([working], _PATIENCE_SECONDS).done:
                either: list[Future[Any]] = [working, _started(self._store.ping)]
                if not wait(either, _ANSWER_SECONDS, "FIRST_COMPLETED").done:
                    break
            else:
                return working.result()
            if self._watching.acquire(blocking=False):
                _started(self._watch)
        raise Unavailable("The store does not answer. Check its server, and what holds its locks.")

    def _watch(self) -> None:
        """Until it answers in time, even if with an error."""
        while True:
            began = time.monotonic()
            wait([_started(self._store.ping)])
            if time.monotonic() - began < _ANSWER_SECONDS:
                return self._watching.release()


def _started(work: Callable[[], Result]) -> Future[Result]:
    """In a daemon thread, since a pool's thread that hangs would keep the process from ending."""
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - it is raised again by `result`
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], name="memveil-step", daemon=True).start()
    return future
