"""A background thread for one kind of work."""

import logging
import threading
import time
from collections.abc import Callable

from memveil_redaction import MemveilError

_SECONDS_FOR_A_MODEL = 10  # a call to one can't be cut short

log = logging.getLogger("memveil")


class Lane:
    """Runs a function again for as long as it is woken. Its thread lives only while there is work."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._woken = False
        self._deadline: float | None = None

    def wake(self, work: Callable[[], None]) -> None:
        with self._lock:
            self._woken = True
            if not (self._thread and self._thread.is_alive()) and self._deadline is None:
                self._thread = threading.Thread(target=self._run, args=[work], name=self._name, daemon=True)
                self._thread.start()

    def is_open(self) -> bool:
        return self._deadline is None

    def goes_on(self) -> bool:
        return self._deadline is None or time.monotonic() < self._deadline

    def close(self, seconds: float) -> None:
        with self._lock:
            self._deadline, thread = self._deadline or time.monotonic() + seconds, self._thread
        if thread:
            thread.join(seconds + _SECONDS_FOR_A_MODEL)

    def _run(self, work: Callable[[], None]) -> None:
        while True:
            with self._lock:
                if not self._woken:
                    self._thread = None
                    return
                self._woken = False
            try:
                work()
            except Exception as error:  # noqa: BLE001 - nobody is there to catch it
                log.warning("memveil: background work failed, and is tried again later. %s", told(error))


def told(error: Exception) -> str:
    """Only our own messages are known to hold no text."""
    return str(error) if isinstance(error, MemveilError) else type(error).__name__
