"""Evidence among the first hits: python benchmarks/recall_locomo.py DATA locomo|realtalk [--parts]

With --parts, each part of the search is also turned off or on.
"""

import json
import runpy
import sys
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

import numpy as np
from langgraph.store.memory import InMemoryStore

from memveil._models.encoders import SentenceModel
from memveil._recall import corpus, query, search
from memveil_redaction._runtime import RERANKING_MODEL, SENTENCE_MODEL
from scratch import scratch_memory

DATA, NAME = Path(sys.argv[1]), (sys.argv[2:] or ["locomo"])[0]
GOLD = [json.loads(line) for line in (DATA / f"memory/{NAME}.jsonl").read_text().split("\n") if line]
score = runpy.run_path(str(DATA / "score_recall.py"))["score"]


def fill(memory):
    ids = {}
    for number, conversation in enumerate(GOLD):
        for turn in conversation["turns"]:
            at = datetime.fromisoformat(turn["at"])
            ids[memory.user(number).record([turn["text"]], thread=turn["thread"], at=at)[0].id] = turn["id"]
    return ids


def measure(name, memory, ids, change=None, **settings):
    memory._store.caches.clear()
    with change or nullcontext(), patch.object(memory, "_settings", replace(memory._settings, **settings)):
        found = [
            [[ids[hit.id] for hit in memory.user(n).recall(q["question"], layers=["journal"])] for q in c["questions"]]
            for n, c in enumerate(GOLD)
        ]
    show(name, found)


def in_langgraphs_store(conversation):
    """As LangMem searches: the same sentence model, on clear text."""
    model = SentenceModel.load(SENTENCE_MODEL)
    store = InMemoryStore(index={"dims": 384, "embed": lambda texts: model.embed(texts).tolist(), "fields": ["text"]})
    for turn in conversation["turns"]:
        store.put(("user",), turn["id"], {"text": turn["text"]})
    return [[hit.key for hit in store.search(("user",), query=q["question"])] for q in conversation["questions"]]


def show(name, found):
    figures = score(GOLD, found)
    print(f"| {name} | {figures['at5']:.3f} | {figures['at10']:.3f} | {figures['at10 multi-hop']:.3f} |", flush=True)


def each_part(memory, ids):
    measure("without meaning", memory, ids, embedding=None)
    no_keywords = patch.object(corpus.Corpus, "by_keyword", lambda _, groups, view: np.zeros(len(view.visible)))
    measure("without keywords", memory, ids, no_keywords)
    measure("without neighbours", memory, ids, patch.object(corpus, "_WEIGHTS", (0, 0, 0, 0)))
    measure("without dates", memory, ids, patch.object(query, "period_in", lambda *_: None))
    measure("without speakers", memory, ids, patch.object(search, "_FOR_THE_SPEAKER", 1))
    measure("without the reader", memory, ids, patch.object(search, "_FOR_TELLING", 1))
    measure("with links", memory, ids, links=True)
    measure("with the reranker", memory, ids, reranker=RERANKING_MODEL)


print("| search | first 5 | first 10 | multi-hop, first 10 |\n|---|---|---|---|")
show("LangGraph's InMemoryStore", [*map(in_langgraphs_store, GOLD)])
with scratch_memory() as memory:
    ids = fill(memory)
    measure("the default", memory, ids)
    if "--parts" in sys.argv:
        each_part(memory, ids)
