"""A third party's request as the store grows: python benchmarks/third_party.py [USERS …]

Each user has two entries, and one user in a hundred mentions the person. Times are the processor's.
"""

import resource
import sys
import time

from memveil import Redactor
from scratch import scratch_memory

REPLIES = [("assistant", "The parcel came late."), ("assistant", "I have written to lee@example.com.")]

print("| users | matches | export, s | forget, s | peak MB |\n|---|---|---|---|---|")
with scratch_memory(redactor=Redactor(entity_model=None), embedder=False, background=False) as memory:
    made = 0
    for users in [*map(int, sys.argv[1:])] or [1000, 10_000]:
        for n in range(made, users):
            memory.user(n).record(REPLIES)
        for n in range(0, users, 100):
            memory.user(n).record([("assistant", "The invoice is from kim@example.com.")])
        made, began = users, time.process_time()
        matches = len(memory.export(mentioning="kim@example.com")["matches"])
        exported = time.process_time()
        assert memory.forget(mentioning="kim@example.com").complete
        forgotten, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| {users:,} | {matches} | {exported - began:.1f} | {forgotten - exported:.1f} | {peak:.0f} |")
