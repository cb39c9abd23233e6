"""A 100-turn thread on SqliteSaver: plain, with LangGraph's EncryptedSerializer, and wrapped by memveil."""

import os
import sqlite3
import statistics
import tempfile
import time

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from memveil import Memory

TURNS, ROUNDS = 100, 3


class Cipher:
    """AES-GCM from OpenSSL, which is faster than the serializer's own default."""

    aes = AESGCM(os.urandom(32))

    def encrypt(self, plain):
        nonce = os.urandom(12)
        return "aes", nonce + self.aes.encrypt(nonce, plain, None)

    def decrypt(self, _, sealed):
        return self.aes.decrypt(sealed[:12], sealed[12:], None)


def agent(state):
    return {
        "messages": [("assistant", f"Reply {len(state['messages'])}: I looked it up, and it ships next week. " * 3)]
    }


def run(saver, thread):
    graph = StateGraph(MessagesState).add_node(agent).add_edge(START, "agent").compile(saver)
    config, times = {"configurable": {"thread_id": thread, "user_id": "alice"}}, []
    for turn in range(TURNS):
        began = time.perf_counter()
        graph.invoke({"messages": [f"Question {turn}: has my order shipped? Write to kim{turn}@example.com."]}, config)
        times.append(time.perf_counter() - began)
    return sum(times), statistics.median(times[1:11]) * 1000, statistics.median(times[-10:]) * 1000


with tempfile.TemporaryDirectory() as folder, Memory(folder, key=os.urandom(32), ledger=f"{folder}/ledger") as memory:

    def sqlite(name, **options):
        return SqliteSaver(sqlite3.connect(f"{folder}/{name}.db", check_same_thread=False), **options)

    savers = {
        "SqliteSaver": sqlite("plain"),
        "with EncryptedSerializer": sqlite("encrypted", serde=EncryptedSerializer(Cipher())),
        "memory.checkpointer(SqliteSaver)": memory.checkpointer(sqlite("wrapped")),
        "memory.checkpointer()": memory.checkpointer(),
    }
    rounds = [{name: run(saver, f"{name} {n}") for name, saver in savers.items()} for n in range(ROUNDS)]
    print("| saver | s for 100 turns | ms, an early turn | ms, a late turn |\n|---|---|---|---|")
    for name in savers:
        total, early, late = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
        print(f"| {name} | {total:.2f} | {early:.1f} | {late:.1f} |")
