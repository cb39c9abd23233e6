"""What the three nodes add to a turn, beside LangGraph's SqliteStore doing a put and a search in clear."""

import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack

from langgraph.graph import START, StateGraph
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from memveil import Memory, MemoryState, Redactor
from memveil._recall.recall import Recall
from memveil_redaction._engine import Engine
from scratch import as_replies

TURNS = 300
THINGS = ["invoice", "kettle", "flight", "report", "garden", "printer", "budget", "recipe", "contract", "holiday"]
FRAMES = [
    "Can you check whether the {0} from week {1} is still on the list?",
    "Maria Chen asked about the {0} again, number {1}. Her address is maria@example.com.",
    "I think the {0} was late {1} times, so let us look at it once more.",
    "帮我看看第{1}周的{0}，王建国说还没有处理。",
]
spent = Counter()


def timed(part, function):
    def run(*args, **kwargs):
        began = time.perf_counter()
        try:
            return function(*args, **kwargs)
        finally:
            spent[part] += time.perf_counter() - began

    return run


def sentence():
    return random.choice(FRAMES).format(random.choice(THINGS), random.randrange(1000))


def prepare(entries, stack):
    """Fill a store and a peer, and return a function that times one turn on each."""
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    options = {"key": os.urandom(32), "ledger": f"{folder}/ledger"}
    with Memory(folder, redactor=Redactor(entity_model=None), **options) as filling:
        filling.user("alice").record(
            ["Keep answers short. I prefer aisle seats.", *as_replies(sentence() for _ in range(entries))]
        )
    memory = stack.enter_context(Memory(folder, **options))
    memory.user("alice").recall("make the vectors")
    memory.user("alice").consolidate()
    peer = stack.enter_context(SqliteStore.from_conn_string(f"{folder}/peer.db"))
    peer.setup()
    peer.batch([PutOp(("alice",), f"old{n}", {"text": sentence()}) for n in range(entries)])

    def agent(state):
        timed("all", memory.prompt)(state)
        return {"messages": [("assistant", "I looked it up, and it is on the list for next week.")]}

    ours = [(name, timed("all", getattr(memory, name))) for name in ["inject", "flush", "consolidate"]]
    builder = StateGraph(MemoryState).add_sequence([ours[0], ("agent", agent), *ours[1:]])
    graph = builder.add_edge(START, "inject").compile()

    def turn(n, text):
        spent.clear()
        graph.invoke({"messages": [text]}, {"configurable": {"user_id": "alice", "thread_id": f"t{n // 10}"}})
        timed("SqliteStore", peer.search)(("alice",))
        timed("SqliteStore", peer.put)(("alice",), f"new{n}", {"text": text})
        return {**spent, "storage": spent["all"] - spent["redaction"] - spent["recall"]}

    return turn


def import_seconds():
    code = "import time, langgraph.graph; t = time.perf_counter(); import memveil; print(time.perf_counter() - t)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


PARTS = ["all", "redaction", "storage", "recall", "SqliteStore"]
random.seed(0)
Engine.redact_turn = timed("redaction", Engine.redact_turn)
Recall.choose, Recall.block = timed("recall", Recall.choose), timed("recall", Recall.block)
print("ms a turn, median / 99th percentile\n| entries |", *(f"{part} |" for part in PARTS), "\n" + "|---" * 6 + "|")
with ExitStack() as stack:
    stores = {size: prepare(size, stack) for size in [100, 10_000]}
    texts = [sentence() for _ in range(TURNS + 10)]
    # Turn about, so that both sizes meet the same machine. The first ten turns warm up.
    turns = [{size: turn(n, text) for size, turn in stores.items()} for n, text in enumerate(texts)][10:]
for size in stores:
    cuts = [statistics.quantiles([turn[size][part] * 1000 for turn in turns], n=100) for part in PARTS]
    print(f"| {size:,} |", *(f"{cut[49]:.1f} / {cut[98]:.1f} |" for cut in cuts))
print(f"import memveil after LangGraph: {import_seconds():.2f} s")
print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
