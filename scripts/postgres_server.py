"""Finds or installs PostgreSQL, and runs a throwaway server on a free loopback port, as root too."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

from ollama_server import free_port, from_conda_forge


def find_or_install():
    """The folder of its programs."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if found := shutil.which("initdb") or (debian and debian[-1]):
        return Path(found).resolve().parent
    # Not in the home folder, which the server's own user may not be able to read.
    return from_conda_forge("postgresql", Path(tempfile.gettempdir(), f"memveil-postgresql-{os.getuid()}")) / "bin"


class Server:
    def __init__(self, **settings):
        self._programs, self._settings = find_or_install(), settings
        self.folder, self.port, self.password = Path(tempfile.mkdtemp()), free_port(), secrets.token_hex(8)
        self.data, self.log = self.folder / "data", self.folder / "log"

    def __enter__(self):
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
        options = ["--no-sync", "-U", "memveil", "-A", "md5", "-E", "UTF8", "--no-locale"]
        self._run("initdb", *options, "--pwfile", self.folder / "password")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": self.folder}
        options = " ".join(f"-c {name}={value}" for name, value in (settings | self._settings).items())
        self._run("pg_ctl", "start", "-w", "-l", self.log, "-o", options)

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def url(self, database="postgres"):
        return f"postgresql://memveil:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, like="template0"):
        self.query(f"CREATE DATABASE {(name := f'd{secrets.token_hex(6)}')} TEMPLATE {like}")
        return self.url(name)

    def query(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def cut_connections(self):
        self.query("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'memveil'")

    def _run(self, program, *arguments):
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        command = [self._programs / program, "-D", self.data, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **user)
        if done.returncode:
            sys.exit(f"{program} failed: {done.stderr}{self.log.read_text()[-2000:] if self.log.exists() else ''}")


@contextmanager
def pooler(server, url):
    """A real PgBouncer in transaction mode, before one database. Yields its URL."""
    program = shutil.which("pgbouncer", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    if not program:
        sys.exit("PgBouncer is missing. Install it, as with `apt-get install pgbouncer`.")
    port, settings = free_port(), server.folder / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port} user=memveil password={server.password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\n"
    )
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with subprocess.Popen([program, settings], stderr=subprocess.DEVNULL, **user) as process:
        try:
            while process.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.05)
            yield url.replace(f":{server.port}/", f":{port}/")
        finally:
            process.terminate()
