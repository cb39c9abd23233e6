"""Facts from PrefEval's preferences and questions: python benchmarks/facts_prefeval.py DATA [SAMPLE]

A preference counts when its facts and notes hold 70% of its words and each negation. With TEST_OLLAMA_MODEL set,
as scripts/ollama_server.py does, that model is measured on the same sample.
"""

import json
import os
import random
import re
import sys
import time
from pathlib import Path

from scratch import scratch_memory

NEGATION = re.compile(r"\b(?:not|no|never|cannot|dislike|hate|avoid|refuse|aversion|without|despise)\b|n't")


def keeps(preference, facts):
    said, kept = preference.lower(), " ".join(facts).lower()
    words = set(re.findall(r"\w+", said))
    enough = len(words & set(re.findall(r"\w+", kept))) >= 0.7 * len(words)
    return enough and set(NEGATION.findall(said)) == set(NEGATION.findall(kept))


def measure(name, rows, **options):
    questions = [row["question"] for row in rows if not re.search(r"[.!?] \w", row["question"])]
    errors, began = [], time.perf_counter()
    with scratch_memory(embedder=False, background=False, **options) as memory:

        def kept_of(text, notes):
            user = memory.user("someone")
            user.record([text])
            errors.append(user.consolidate().error)
            facts = [fact.text for fact in user.facts()]
            facts += (note["text"] for note in user.export()["note"] if notes)
            user.erase()
            return facts

        kept = sum(keeps(row["preference"], kept_of(row["preference"], True)) for row in rows)
        wrong = sum(bool(kept_of(question, False)) for question in questions)
    each = (time.perf_counter() - began) / len(errors)
    print(f"| {name} | {kept} of {len(rows)} | {wrong} of {len(questions)} | {sum(map(bool, errors))} | {each:.2f} |")


rows = [json.loads(line) for line in Path(sys.argv[1], "memory/prefeval.jsonl").read_text().splitlines()]
rows = random.Random(0).sample(rows, int(sys.argv[2])) if sys.argv[2:] else rows
print("| extractor | preferences kept | questions that gave a fact | failed runs | s a message |\n" + "|---" * 5 + "|")
measure("no LLM", rows)
if model := os.environ.get("TEST_OLLAMA_MODEL"):
    measure(model, rows, model=model)
