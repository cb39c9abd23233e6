"""What the cache really holds with 1,000 active users, beside its bound: python benchmarks/cache.py"""

import gc
import tracemalloc

from langchain_core.embeddings import DeterministicFakeEmbedding

from memveil import Redactor
from memveil_retention._records.cache_pool import MOST_BYTES
from scratch import as_replies, scratch_memory

USERS, ENTRIES = 1000, 60

with scratch_memory(embedder=DeterministicFakeEmbedding(size=384), redactor=Redactor(entity_model=None)) as memory:
    for user in range(USERS):
        texts = [
            f"The parcel with {n * 37} tiles for room {n} came on day {user}, 包裹到了第{n}批。" for n in range(ENTRIES)
        ]
        memory.user(user).record(as_replies(texts), thread="t")
        memory.user(user).recall("parcel")
    memory._store.caches.clear()
    tracemalloc.start()
    for user in range(USERS):
        memory.user(user).explain("Where is the parcel?")
    gc.collect()
    held, cache = tracemalloc.get_traced_memory()[0], memory._store.caches
    print(f"bound {MOST_BYTES / 2**20:.0f} MB; {len(cache._caches)} of {USERS} users cached;", end=" ")
    print(f"estimated {cache._size / 2**20:.0f} MB; allocated {held / 2**20:.0f} MB")
