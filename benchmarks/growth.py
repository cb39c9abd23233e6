"""A turn's cost on PostgreSQL with 1,000 users and with 10,000, and the room they take: python benchmarks/growth.py"""

import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from langgraph.graph import START, StateGraph

from memveil import Memory, MemoryState, Redactor
from scratch import as_replies

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
from postgres_server import Server

SAID = [f"The parcel for room {n} came late, and the courier left it by the side door in the rain." for n in range(6)]


def prepare(server, users, folder):
    options = {"redactor": Redactor(entity_model=None), "embedder": False, "background": False}
    memory = Memory(url := server.new_database(), key=os.urandom(32), ledger=f"{folder}/{users}", **options)
    for user in range(users):
        memory.user(user).record(as_replies(SAID), thread=f"old{user}")
    server.query("ANALYZE", url)
    ((size,),) = server.query("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables", url)
    nodes = [("inject", memory.inject), ("flush", memory.flush), ("consolidate", memory.consolidate)]
    graph = StateGraph(MemoryState).add_sequence(nodes).add_edge(START, "inject").compile()

    def turn(user):
        memory._store.caches.clear()
        began = time.perf_counter()
        graph.invoke({"messages": ["Where is the parcel?"]}, {"configurable": {"user_id": user, "thread_id": "t"}})
        return 1000 * (time.perf_counter() - began)

    return turn, size / users / len(SAID)


with Server() as server, tempfile.TemporaryDirectory() as folder:
    stores = {users: prepare(server, users, folder) for users in (1000, 10_000)}
    turns = [{users: turn(random.randrange(users)) for users, (turn, _) in stores.items()} for _ in range(400)]
print("| users | ms a cold turn, median / 99th percentile | bytes an entry |\n|---|---|---|")
for users, (_, size) in stores.items():
    cuts = statistics.quantiles([each[users] for each in turns], n=100)
    print(f"| {users:,} | {cuts[49]:.1f} / {cuts[98]:.1f} | {size:,.0f} |")
