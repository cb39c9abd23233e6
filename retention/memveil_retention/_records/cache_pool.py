"""Keeps the caches of recent users, within bounds of bytes and time."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from memveil_redaction._runtime.forking import around_forks
from memveil_retention._records.cache import RecordCache

MOST_BYTES = 128 * 2**20
IDLE_SECONDS = 300.0
_EMPTY_CACHE_BYTES = 16_384


class CachePool:
    """The cache in use always stays, even when it alone is over the bound."""

    def __init__(self) -> None:
        self._begin()
        around_forks(self, in_child=CachePool._begin)

    def _begin(self) -> None:
        self._lock = threading.Lock()
        self._caches: OrderedDict[str, tuple[RecordCache, float, int]] = OrderedDict()  # with last use and size
        self._size = 0
        self._timer: threading.Timer | None = None

    def get(self, subject: str, make: Callable[[], RecordCache]) -> RecordCache:
        with self._lock:
            if subject not in self._caches:
                return self._put(make())
            self._caches.move_to_end(subject)
            return self._caches[subject][0]

    def peek(self, subject: str) -> RecordCache | None:
        """As it was last seen, which may be before a deletion."""
        with self._lock:
            return self._caches.get(subject, (None,))[0]

    def weigh(self, cache: RecordCache) -> None:
        """Take note of what a cache has grown to."""
        with self._lock:
            if self._caches.get(cache.subject.id, (None,))[0] is cache:
                self._pop(cache.subject.id)
                self._put(cache)

    def drop(self, subject: str) -> None:
        with self._lock:
            self._pop(subject)

    def clear(self) -> None:
        with self._lock:
            self._caches.clear()
            self._size = 0
            if self._timer:
                self._timer.cancel()

    def _put(self, cache: RecordCache) -> RecordCache:
        size = cache.size + _EMPTY_CACHE_BYTES
        self._caches[cache.subject.id] = cache, time.monotonic(), size
        self._size += size
        while self._size > MOST_BYTES and len(self._caches) > 1:
            self._pop(next(iter(self._caches)))
        self._watch()
        return cache

    def _pop(self, subject: str) -> RecordCache | None:
        cache, _, size = self._caches.pop(subject, (None, 0.0, 0))
        self._size -= size
        return cache

    def _watch(self) -> None:
        if self._caches and not self._timer:
            self._timer = threading.Timer(IDLE_SECONDS / 5, self._drop_idle)
            self._timer.daemon = True
            self._timer.start()

    def _drop_idle(self) -> None:
        with self._lock:
            for subject, (_, used, _) in list(self._caches.items()):
                if time.monotonic() - used > IDLE_SECONDS:
                    self._pop(subject)
            self._timer = None
            self._watch()
