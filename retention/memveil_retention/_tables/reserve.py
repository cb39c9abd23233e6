"""A file that holds some room on the disk, so that a store can be opened and a user erased when the disk is full."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memveil_redaction._runtime.forking import around_forks
from memveil_retention._tables.database import Database
from memveil_retention._tables.sqlite import Sqlite

# A deletion's journal and log are never larger than the files that it changes.
_LEAST, _MOST = 2**19, 2**26


class Reserve:
    """It lies beside a key store that is a file. A server's disk is for its administrator to watch."""

    def __init__(self, *databases: Database) -> None:
        self._files = [each.path for each in databases if isinstance(each, Sqlite)]
        self._path = self._files[0].with_name("reserve") if self._files else None
        self._reset()
        around_forks(self, in_child=Reserve._reset)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Free the room for the block if the disk is short of it, and afterwards take back as much as is left."""
        with self._lock, suppress(OSError):
            self._borrowers += 1
            if self._path and shutil.disk_usage(self._path.parent).free < self._wanted():
                self._path.unlink()
        try:
            yield
        finally:
            with self._lock:
                self._borrowers -= 1
            self.fill()

    def fill(self) -> None:
        """Not while another thread's deletion is using the room."""
        with self._lock, suppress(OSError):
            if self._path and not self._borrowers:
                self._path.touch(mode=0o600)
                with self._path.open("ab", buffering=0) as file:
                    file.write(bytes(max(self._wanted() - file.tell(), 0)))

    def _reset(self) -> None:
        self._lock, self._borrowers = threading.Lock(), 0

    def _wanted(self) -> int:
        return min(_LEAST + sum(each.stat().st_size for each in self._files), _MOST)
