"""Erasing a user with 10,000 records, beside deleting them from LangGraph's SqliteStore."""

import os
import shutil
import statistics
import tempfile
import time

from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from memveil import Memory, Redactor, Retention
from scratch import as_replies

RECORDS, EACH_OTHER, BATCH, KEY = 10_000, 1000, 500, os.urandom(32)
TEXT = "The report about the garden was late again, so we looked at the list once more, number {}."


def open_memory(folder):
    options = {"redactor": Redactor(entity_model=None), "retention": Retention(sweep_every=None)}
    return Memory(folder, key=KEY, ledger=f"{folder}/ledger", **options)


def fill(folder, others):
    """The users' writes are interleaved, as they would be."""
    with open_memory(folder) as memory, SqliteStore.from_conn_string(f"{folder}/peer.db") as peer:
        peer.setup()
        for start in range(0, RECORDS, BATCH):
            for user, count in [("alice", BATCH), *((f"u{n}", BATCH * EACH_OTHER // RECORDS) for n in range(others))]:
                texts = [TEXT.format(start + n) for n in range(count)]
                memory.user(user).record(as_replies(texts))
                peer.batch([PutOp((user,), str(start + n), {"text": text}) for n, text in enumerate(texts)])


def milliseconds(action):
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def measure(folder):
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        os.sync()
        with open_memory(copy) as memory, SqliteStore.from_conn_string(f"{copy}/peer.db") as peer:

            def delete_from_peer():
                peer.batch([PutOp(item.namespace, item.key, None) for item in peer.search(("alice",), limit=RECORDS)])

            return milliseconds(memory.user("alice").erase), milliseconds(delete_from_peer)


print(
    "| other users, 1,000 records each | erase(), ms | SqliteStore: list and delete in one batch, ms |\n|---|---|---|"
)
for others in [10, 100]:
    with tempfile.TemporaryDirectory() as scratch:
        fill(scratch, others)
        ours, theirs = map(statistics.median, zip(*(measure(scratch) for _ in range(5)), strict=True))
    print(f"| {others} | {ours:.0f} | {theirs:.0f} |")
