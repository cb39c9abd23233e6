import base64
import os
import sqlite3
import weakref

import pytest
from hypothesis import settings

from memveil import Memory, Retention, Throttle
from ollama_server import serve
from places import Folder, OnServer
from postgres_server import Server
from support import Agent, Clock

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # for the models, since the tests already run on every core


@pytest.fixture(autouse=True, scope="session")
def _models_that_remember():
    """The real models, which run once for each input. Fixtures say the same few things thousands of times."""
    from memveil_redaction._runtime.onnx_model import onnxruntime  # which turns its telemetry off

    run, known = onnxruntime.InferenceSession.run, weakref.WeakKeyDictionary()

    def remembering(session, names, inputs):
        if sum(each.size for each in inputs.values()) > 64:
            return run(session, names, inputs)
        results, key = known.setdefault(session, {}), tuple((each.shape, each.tobytes()) for each in inputs.values())
        if key not in results:
            if len(results) > 5000:
                results.clear()
            results[key] = run(session, names, inputs)
        return [each.copy() for each in results[key]]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnxruntime.InferenceSession, "run", remembering)
        yield


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("MEMVEIL_KEY", base64.urlsafe_b64encode(bytes(range(32))).decode())
    for name in ["XDG_CONFIG_HOME", "XDG_STATE_HOME"]:
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("home")))
    for name in [
        "MEMVEIL_OLLAMA",
        "MEMVEIL_STORE",
        "MEMVEIL_KEYSTORE",
        "MEMVEIL_LEDGER",
        "MEMVEIL_APP",
        "OLLAMA_HOST",
        "LANGSMITH_TRACING",
        "LANGCHAIN_TRACING_V2",
    ]:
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


@pytest.fixture(scope="session")
def postgres():
    """A real server. It logs every statement with its values, so that a leak would show."""
    with Server(fsync="off", log_statement="all", wal_keep_size="1GB", max_connections=200) as server:
        yield server


@pytest.fixture
def place(request, folder):
    """A folder; or for a test that is marked `both_databases`, also a database on the server."""
    if getattr(request, "param", "sqlite") == "sqlite":
        yield Folder(folder)
        return
    yield (there := OnServer(request.getfixturevalue("postgres")))
    there.server.query(f"DROP DATABASE {there.location.rpartition('/')[2]} (FORCE)")


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "place" in metafunc.fixturenames and marks & {"both_databases", "postgresql"} and "sqlite" not in marks:
        metafunc.parametrize("place", ["sqlite", "postgresql"]["postgresql" in marks :], indirect=True)


@pytest.fixture
def open_memory(place, clock):
    """Opens the test's store, as often as it is called."""
    opened = []

    def open_(**options):
        opened.append(
            Memory(
                options.pop("location", place.location),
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
