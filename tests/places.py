"""Where a test's store is, and ways to look at it from outside that are the same for both databases."""

import os
import shutil
from pathlib import Path

from support import on_disk, query


class Folder:
    def __init__(self, path):
        self.path, self.options, self.location = path, {"location": path}, str(path)

    def query(self, part, statement):
        return query(self.path / {"data": "data.db", "keys": "keys/keys.db"}[part], statement)

    def holds(self, words):
        return on_disk(self.path, words)

    def another(self):
        return Folder(self.path.with_name(os.urandom(4).hex()))

    def copy(self):
        return Folder(shutil.copytree(self.path, self.another().path))

    def bytes(self):
        return b"".join(path.read_bytes() for path in self.path.rglob("*") if path.is_file())


class OnServer:
    def __init__(self, server, like="template0"):
        self.server, self.location = server, server.new_database(like)
        self.options = {"location": self.location}
        ((self._log_from,),) = server.query("SELECT pg_walfile_name(pg_current_wal_lsn())")
        self._said_from = server.log.stat().st_size

    def query(self, part, statement):
        return self.server.query(statement, f"{self.location}?options=-csearch_path%3Dmemveil_{part}")

    def holds(self, words):
        heap = self.bytes()
        return {word for word in words if word.encode() in heap}

    def another(self):
        return OnServer(self.server)

    def copy(self):
        name = self.location.rpartition("/")[2]
        self.server.query(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        self.server.cut_connections()
        copy = OnServer(self.server, like=name)
        self.server.query(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        return copy

    def bytes(self):
        """The data files with their dead rows, the write-ahead log, the planner's samples and the server's log."""
        self.query("keys", "ANALYZE")
        self.query("keys", "CHECKPOINT")
        ((oid,),) = self.query("keys", "SELECT oid FROM pg_database WHERE datname = current_database()")
        log = [path for path in Path(self.server.data, "pg_wal").glob("0*") if path.name >= self._log_from]
        files = [*Path(self.server.data, "base", str(oid)).glob("[0-9]*"), *log]
        said = self.server.log.read_bytes()[self._said_from :]
        samples = str(self.query("keys", "SELECT s::text FROM pg_stats s WHERE schemaname LIKE 'memveil%'"))
        return b"".join(path.read_bytes() for path in files) + said + samples.encode()
