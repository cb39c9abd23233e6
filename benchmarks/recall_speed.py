"""Recall beside LangGraph's stores, with the same vectors: python benchmarks/recall_speed.py [SIZE...]

Every store gets its vectors from one table, so the embedder's and the redactor's times are reported apart.
SqliteStore needs a Python whose sqlite3 can load extensions, as Debian's and conda-forge's can.
"""

import random
import statistics
import sys
import tempfile
import time
import zlib

import numpy as np
from langchain_core.embeddings import Embeddings
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from memveil import Redactor
from memveil._models.embedding import Embedding
from memveil_redaction._engine import Engine
from memveil_redaction._languages.lexicon import LEXICON
from scratch import as_replies, scratch_memory

WORDS = sorted(LEXICON.words("common_words") - LEXICON.words("word_names"))
random.Random(0).shuffle(WORDS)
ODDS = np.cumsum(1 / np.arange(20, len(WORDS) + 20)).tolist()  # Zipf's law, less the stop words
TABLE = np.random.default_rng(0).normal(size=(4096, 384)).astype(np.float32)
spent = [0.0]


class Table(Embeddings):
    def embed_query(self, text):
        return TABLE[[zlib.crc32(word.encode()) % len(TABLE) for word in text.split()]].sum(axis=0).tolist()

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def apart(function):
    def run(*args):
        began = time.perf_counter()
        result = function(*args)
        spent[0] += time.perf_counter() - began
        return result

    return run


def sentence(words):
    return " ".join(random.choices(WORDS, cum_weights=ODDS, k=words))


def ms(function, texts):
    """The median, less the time in the embedder and the redactor."""
    times = []
    for text in texts:
        spent[0], began = 0.0, time.perf_counter()
        function(text)
        times.append(time.perf_counter() - began - spent[0])
    return 1000 * statistics.median(times)


def peer_ms(store, texts, queries):
    for at in range(0, len(texts), 1000):
        store.batch([PutOp(("alice",), str(at + n), {"text": text}) for n, text in enumerate(texts[at : at + 1000])])
    return ms(lambda query: store.search(("alice",), query=query, limit=10)[9], queries[:9])


def measure(size):
    texts, queries = list({sentence(14): 0 for _ in range(size)}), [sentence(5) for _ in range(51)]
    table = Table()
    table.embed_query = apart(table.embed_query)
    with scratch_memory(embedder=table, redactor=Redactor(entity_model=None)) as memory:
        user = memory.user("alice")
        for at in range(0, size, 500):
            user.record(as_replies(texts[at : at + 500]), thread=f"t{at}")
        user.recall("warm")
        memory._store.caches.clear()
        cold = ms(user.recall, queries[:1])
        warm = ms(lambda query: user.recall(query)[9], queries)
        after_a_write = statistics.median(ms(user.recall, [q]) for q in queries[:15] if user.record([sentence(14)]))
        megabytes = memory._store.caches._size / 2**20
    index = {"dims": 384, "embed": table, "fields": ["text"]}
    in_memory = peer_ms(InMemoryStore(index=index), texts, queries)
    with tempfile.TemporaryDirectory() as folder, SqliteStore.from_conn_string(f"{folder}/db", index=index) as store:
        store.setup()
        sqlite = peer_ms(store, texts, queries)
    print(f"| {size:,} |", *(f"{each:,.1f} |" for each in (warm, after_a_write, cold, in_memory, sqlite, megabytes)))


random.seed(0)
real = Redactor(), Embedding(None)
samples = ["Which hotel did Maria Chen book for the trip?"] * 31
print(f"apart, for a query: the embedded model {ms(real[1].query, samples):.1f} ms;", end=" ")
print(f"the redactor, which runs only for embedder=, {ms(real[0].redact, samples):.1f} ms")
Engine.redact_turn = apart(Engine.redact_turn)
print("| entries | ms, warm | after a write | cold | InMemoryStore | SqliteStore | MB cached |\n" + "|---" * 7 + "|")
for size in map(int, sys.argv[1:] or [1000, 10_000, 100_000]):
    measure(size)
