"""What only a server has: connections, logs, an address with a password, and its own savers."""

import asyncio
import hashlib
import json
import os
import subprocess
import sys
import traceback
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres import PostgresStore
from sqlalchemy import event

from memveil import MasterKeyError, Memory, MemveilError, StoreError
from ollama_server import free_port
from postgres_server import Server, pooler
from support import ROOT, Agent, cli, config, facts, journal, user_says

pytestmark = pytest.mark.postgresql

SAID = "Call me Sam. The zircon 熔炉 belongs to kim@example.com."
SECRETS = ["zircon", "熔炉", "kim@example", "alice-0193", "thread-7731"]


def with_hex(words):
    return [*words, *(word.encode().hex() for word in words)]  # as the log writes bytes


@pytest.mark.parametrize("saver", ["embedded", "sync", "async"])
def test_no_text_or_id_is_in_the_files_the_log_or_the_statistics(memory, place, saver):
    async def converse(inner):
        agent = Agent(memory, memory.checkpointer(inner))
        for text in [SAID, "And again"]:
            await agent.graph.ainvoke(user_says(text), config("alice-0193", "thread-7731"))
        assert agent.prompt[1].text == SAID
        user = memory.user("alice-0193")
        await asyncio.to_thread(user.consolidate)
        assert place.holds(with_hex(SECRETS)) == set()
        assert (await asyncio.to_thread(user.erase)).complete
        table = "public.checkpoints" if inner else "checkpoints"
        assert place.query("data", f"SELECT count(*) FROM {table}") == [(0,)]

    async def main():
        if saver == "async":
            async with AsyncPostgresSaver.from_conn_string(place.location) as inner:
                await inner.setup()
                return await converse(inner)
        with PostgresSaver.from_conn_string(place.location) as inner:
            inner.setup()
            return await converse(inner if saver == "sync" else None)

    asyncio.run(main())
    assert (
        place.query("keys", "SELECT * FROM pg_stats WHERE attname LIKE '%\\_key' AND schemaname LIKE 'memveil%'") == []
    )


def test_the_same_search_finds_what_a_plain_store_has_deleted(place):
    with PostgresStore.from_conn_string(place.location) as store:
        store.setup()
        store.put(("bob-4410",), "k", {"text": "obsidian"})
        store.delete(("bob-4410",), "k")
    assert place.holds(["bob-4410", "obsidian"]) == {"bob-4410", "obsidian"}


def test_without_an_explicit_key_it_refuses(place, monkeypatch):
    monkeypatch.delenv("MEMVEIL_KEY")
    with pytest.raises(MasterKeyError, match="lock out the others"):
        Memory(place.location)
    assert place.query("keys", "SELECT to_regnamespace('memveil_keys')") == [(None,)]


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://memveil:hunter2@127.0.0.1:{port}/postgres",
        "postgresql://memveil:hunter2@127.0.0.1:{closed}/postgres",
        "postgresql://memveil:a@hunter2@127.0.0.1:{port}/postgres",
        "postgresql://memveil:hunter2@127.0.0.1:port/postgres",
        "postgresql://memveil@127.0.0.1:{port}/postgres?password=hunter2&wrong=1",
        "mysql://memveil:hunter2@127.0.0.1:{closed}/postgres",
    ],
)
def test_a_password_is_in_no_error(postgres, address):
    with pytest.raises(MemveilError, match="address") as raised:
        Memory(address.format(port=postgres.port, closed=free_port()))
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "address",
    [
        "postgresql+asyncpg://{login}@127.0.0.1:{port}/{name}?ssl=disable&prepared_statement_cache_size=0",
        "postgresql+psycopg2://{login}@127.0.0.1:{port}/{name}",
        "postgres://{login}@127.0.0.1:{closed},127.0.0.1:{port}/{name}",
        "postgresql://{login}@/{name}?host=127.0.0.1:{closed}&host=127.0.0.1:{port}",
        "postgresql+asyncpg://{login}@127.0.0.1,127.0.0.1/{name}?port={port}&ssl=false&command_timeout=60",
        "postgresql://{login}@/{name}?host={folder}&port={port}",
        "postgresql://{login}@{quoted}:{port}/{name}",
        "postgresql://{login}@127.0.0.1:{port}/{name}?options=-csearch_path%3Dapp%20-cstatement_timeout%3D9s",
    ],
)
def test_the_addresses_that_apps_have(open_memory, alice, place, address):
    server, name = place.server, place.location.rpartition("/")[2]
    parts = {"login": f"memveil:{server.password}", "port": server.port, "closed": free_port(), "name": name}
    location = address.format(**parts, folder=server.folder, quoted=str(server.folder).replace("/", "%2F"))
    open_memory(location=location).user("alice").record(["one"])
    assert journal(alice) == ["one"]


def test_behind_pgbouncer_in_transaction_mode_the_apps_session_is_left_alone(open_memory, place):
    def session():
        with psycopg.connect(url, autocommit=True) as app:
            settings = app.execute("SELECT name, setting FROM pg_settings WHERE name != 'application_name'").fetchall()
            return settings, app.execute("SELECT name FROM pg_prepared_statements").fetchall()

    with pooler(place.server, place.location) as url:  # with one connection for each store, which all share
        before, memory = session(), open_memory(location=url)
        agent = Agent(memory, memory.checkpointer())
        for number in range(8):
            agent.say(f"I love jazz number {number}", thread="t")
        memory.user("alice").consolidate()
        assert "jazz" in agent.say("Hello")
        assert memory.user("alice").erase().complete
        memory.close()
        assert session() == before
        with psycopg.connect(url, autocommit=True) as careless:
            careless.execute("SET search_path = elsewhere")
        assert session() != before


def test_an_erasure_outlasts_a_crash_of_a_server_that_commits_lazily(open_memory):
    with Server(synchronous_commit="off", wal_writer_delay="10s", bgwriter_lru_maxpages=0) as server:
        alice = open_memory(location=server.url(), embedder=False, background=False).user("alice")
        alice.record(["one"])
        server.query("CREATE TABLE control (n int)")
        server.query("CHECKPOINT")
        assert alice.erase().complete
        server.query("INSERT INTO control VALUES (1)")
        server.stop()
        server.start()
        assert (journal(alice), server.query("SELECT * FROM control")) == ([], [])


def test_dead_connections_are_replaced_unseen(memory, alice, place):
    alice.record(["one"])
    alice.recall("one")
    place.server.cut_connections()
    alice.record(["two"])
    assert journal(alice) == ["one", "two"]
    assert place.server.password not in repr([memory, vars(memory._store.keys), vars(alice)])


def test_with_the_key_store_down_errors_are_clear_and_it_recovers(open_memory):
    with Server(fsync="off") as keys:
        alice = open_memory(keystore=keys.url(), embedder=False).user("alice")
        alice.record(["one"])
        keys.stop()
        for call in [alice.facts, alice.erase, lambda: alice.record(["lost"])]:
            with pytest.raises(StoreError, match=r"The key store at .* Check the server"):
                call()
        keys.start()
        alice.record(["two"])
        assert journal(alice) == ["one", "two"]


def test_a_lock_times_out_and_holds_up_no_other_user(open_memory, place):
    holder, memory = open_memory(), open_memory(location=f"{place.location}?options=-c%20lock_timeout%3D200ms")
    with holder._store.transaction(holder._store.find_or_create("alice")):
        assert memory.user("bob").record(["one"])
        with pytest.raises(StoreError, match="lock timeout"):
            memory.user("alice").record(["two"])
    assert memory.user("alice").record(["two"])


def test_a_turn_scans_no_table(memory):
    agent, statements = Agent(memory, memory.checkpointer()), {}
    for database in (memory._store.keys, memory._store.blobs):

        @event.listens_for(database._engine, "before_cursor_execute")
        def note(connection, cursor, statement, parameters, context, many, database=database):
            if statement.startswith(("SELECT", "UPDATE", "DELETE")):
                statements[statement] = database, parameters[0] if many else parameters

    for text in ["I like tea", "Call me Sam"]:
        agent.say(text, thread="t")
    memory._store.caches.clear()
    agent.say("Tea?", thread="t")
    assert len(statements) > 10
    for statement, (database, parameters) in list(statements.items()):
        with database.snapshot() as connection:
            connection.exec_driver_sql("SET LOCAL enable_seqscan = off")  # these tables are small enough to scan
            plan = str(connection.exec_driver_sql(f"EXPLAIN {statement}", parameters).all())
        is_of_one_row = any(f".{table}" in statement for table in ("keyring", "spaces"))
        assert is_of_one_row or ("Seq Scan" not in plan and "Index Cond" in plan), statement


def test_the_migrations_make_the_schema(memory):
    for database in (memory._store.keys, memory._store.blobs):
        with database.snapshot() as connection:
            connection.exec_driver_sql(f"SET LOCAL search_path = memveil_{database.part}")
            connection.dialect.default_schema_name = f"memveil_{database.part}"
            context = MigrationContext.configure(connection, opts={"version_table": f"{database.part}_format"})
            assert compare_metadata(context, database.tables) == []


def test_migrate_moves_a_folder_whole_and_leaves_it_untouched(open_memory, folder, place):
    def fingerprint():
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}

    with open_memory(location=folder) as old:
        Agent(old, old.checkpointer()).say(SAID, thread="t")
        old.user("bob").erase(stop_remembering=True)
        export = old.user("alice").export()
    before, keys = fingerprint(), place.another()
    command = ["migrate", "--store", folder, "--to", place.location, "--to-keystore", keys.location, "--json"]
    assert json.loads(cli(*command).stdout).items() >= {"users": 1, "threads": 1, "verified": True}.items()
    assert fingerprint() == before
    moved = open_memory(keystore=keys.location)
    assert (moved.user("alice").export(), moved.user("bob").record(["Hi"])) == (export, [])
    assert moved.verify().sound
    assert "never overwritten" in cli(*command, status=2).stderr


def test_a_restore_needs_the_ledger_of_every_server(open_memory, tmp_path, caplog):
    one, other = (open_memory(ledger=tmp_path / name) for name in ["one", "other"])
    assert "shared storage" in caplog.text
    one.user("alice").record([SAID])
    one.backup(**(backup := {"data": tmp_path / "data", "keys": tmp_path / "keys"}))
    other.user("alice").erase()
    with pytest.raises(StoreError, match="1 other ledger"):
        Memory.restore_backup(tmp_path / "restored", ledger=tmp_path / "one", **backup)
    (tmp_path / "both").write_bytes((tmp_path / "one").read_bytes() + (tmp_path / "other").read_bytes())
    for name, ledger, left in [("restored", "both", 0), ("forced", "one", 1)]:
        Memory.restore_backup(tmp_path / name, ledger=tmp_path / ledger, force=bool(left), **backup)
        assert len(journal(open_memory(location=tmp_path / name).user("alice"))) == left


def test_the_compose_examples_app(place, ollama_server, tmp_path, open_memory):
    keys, (host, model) = place.another().location, ollama_server
    where = {"MEMVEIL_STORE": place.location, "MEMVEIL_KEYSTORE": keys, "MEMVEIL_LEDGER": str(tmp_path / "ledger")}
    options = {"cwd": ROOT / "examples/compose", "env": os.environ | where | {"OLLAMA_HOST": host, "CHAT_MODEL": model}}
    subprocess.run([sys.executable, "app.py"], input=b"I prefer aisle seats.\n", check=True, **options)
    command = [Path(sys.executable).with_name("memveil"), "worker", "--app", "app:memory"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as worker:
        first_line = worker.stderr.readline()
        worker.terminate()
        worker.communicate()
    assert (first_line, worker.returncode) == ("The worker is running.\n", 0)
    assert facts(open_memory(keystore=keys).user("alice")) == ["I prefer aisle seats"]
