"""Broad and narrow questions, with the tree of summaries and without: python benchmarks/tree.py DATA

The texts are PrefEval's preferences, up to 15 for each topic, as one document and as a journal. A broad question scores
the share of topics that the first 600 tokens of its hits quote. A narrow one is a preference's own question.
"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from memveil._text.tokens import tokens
from scratch import scratch_memory

BROAD = [
    "What are the main topics?",
    "Give me an overview of everything.",
    "Summarise it all for me.",
    "What themes come up, in general?",
    "What kinds of things does this cover?",
    "总结一下全部内容",
    "主要讲了哪些方面？",
]
BUDGET = 600
BY_TOPIC = defaultdict(list)
for line in (Path(sys.argv[1]) / "memory/prefeval.jsonl").read_text().splitlines():
    BY_TOPIC[json.loads(line)["topic"]].append(json.loads(line))
ROWS = [row for rows in BY_TOPIC.values() for row in rows[:15]]


def quoted(user, question, limit):
    text = ""
    for hit in user.recall(question, limit):
        for line in hit.text.splitlines():
            if tokens(text := f"{text}\n{line}") > BUDGET:
                break
        else:
            continue
        break
    return [row for row in ROWS if row["preference"][:70].rstrip(".") in text]


def measure(name, user):
    broad = [len({row["topic"] for row in quoted(user, question, 50)}) / len(BY_TOPIC) for question in BROAD]
    narrow = [row in quoted(user, row["question"], 5) for row in ROWS]
    print(f"| {name} | {statistics.mean(broad):.2f} | {statistics.mean(narrow):.2f} |", flush=True)


print(
    f"{len(ROWS)} texts on {len(BY_TOPIC)} topics\n| | broad: topics quoted | narrow: in the first 5 |\n|---|---|---|"
)
with scratch_memory() as memory:
    reader = memory.user("reader")
    reader.add_document("\n\n".join(f"# {n}\n\n{row['preference']}" for n, row in enumerate(ROWS)), title="Notes")
    measure("document, no tree", reader)
    reader.consolidate()
    measure("document, tree", reader)
for tree in (False, True):
    with scratch_memory(tree=tree) as memory:
        for number, row in enumerate(ROWS):
            memory.user("talker").record([row["preference"]], thread=str(number // 15))
        memory.user("talker").consolidate()
        measure(f"journal, {'tree' if tree else 'no tree'}", memory.user("talker"))
