import base64
import sqlite3

import pytest
from hypothesis import settings

from memveil import Memory, Retention, Throttle
from ollama_server import serve
from support import Agent, Clock

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("MEMVEIL_KEY", base64.urlsafe_b64encode(bytes(range(32))).decode())
    for name in ["XDG_CONFIG_HOME", "XDG_STATE_HOME"]:
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("home")))
    for name in ["MEMVEIL_OLLAMA", "MEMVEIL_STORE", "OLLAMA_HOST", "LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _sqlite_that_keeps_residue(monkeypatch):
    """Many builds of SQLite do not overwrite deleted rows unless asked. Make this one behave like them."""
    connect = sqlite3.dbapi2.connect

    def careless(*args, **kwargs):
        connection = connect(*args, **kwargs)
        connection.execute("PRAGMA secure_delete=OFF")
        return connection

    monkeypatch.setattr(sqlite3.dbapi2, "connect", careless)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def open_memory(folder, clock):
    """Opens the test's store, as often as it is called."""
    opened = []

    def open_(**options):
        opened.append(
            Memory(
                options.pop("location", folder),
                **{
                    "clock": clock,
                    "retention": Retention(sweep_every=None),
                    "throttle": Throttle(idle=None),
                    **options,
                },
            )
        )
        return opened[-1]

    yield open_
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def alice(memory):
    return memory.user("alice")


@pytest.fixture
def agent(memory):
    return Agent(memory)


@pytest.fixture(scope="session")
def ollama_server():
    """A real Ollama: its address, and the name of its model."""
    with serve() as server:
        yield server
