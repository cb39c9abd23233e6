"""1,000 turns that repeat and revise 30 facts: python benchmarks/facts_conversation.py [SET...]

A fact is stale when the entry that last stated it is labelled with a version that was later revised. It misleads
if the block shows it without the update.
"""

import json
import random
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scratch import scratch_memory

TURNS, TURNS_WITH_A_FACT, TURNS_A_RUN = 1000, 450, 100


def conversation(data):
    """Each turn's text, with the number of its fact and version."""
    chance, turns = random.Random(0), []
    for number, fact in enumerate(data["facts"]):
        said = []
        for version, its in enumerate(fact["versions"]):
            wordings = its["wordings"]
            repeats = chance.choices(wordings, k=TURNS_WITH_A_FACT // 30 // len(fact["versions"]) - len(wordings))
            texts = ([its["change"]] if version else []) + chance.sample(wordings + repeats, len(wordings + repeats))
            said += [(text, (number, version)) for text in texts]
        turns += zip(sorted(chance.random() for _ in said), said, strict=True)
    turns += [(chance.random(), (text, None)) for text in chance.choices(data["filler"], k=TURNS - len(turns))]
    return [turn for _, turn in sorted(turns, key=lambda turn: turn[0])]


def measure(name, data):
    labels, texts, seconds, began = {}, {}, [], datetime.now(UTC) - timedelta(days=50)
    with scratch_memory(embedder=False) as memory:
        memory.user("warm-up").record(["Opera is where my heart is.", "It works for me."])
        memory.user("warm-up").consolidate()
        user = memory.user("alice")
        for turn, (text, label) in enumerate(conversation(data), 1):
            at = began + timedelta(hours=turn)
            entry, _ = user.record([("user", text), ("assistant", "OK.")], thread="t", at=at)
            labels[entry.id], texts[entry.id] = label, entry.text
            if turn % TURNS_A_RUN == 0:
                start = time.perf_counter()
                user.consolidate()
                seconds.append(time.perf_counter() - start)
        facts = [[labels[source] for source in fact.sources] for fact in user.facts()]
        block = user.explain("Hello").text
        shown = {labels[entry] for entry, text in texts.items() if text.strip(".。!") in block}
        shown |= {labels[fact.sources[-1]] for fact in user.facts() if fact.text in block}
    newest = {number: len(fact["versions"]) - 1 for number, fact in enumerate(data["facts"])}
    misleading = {number for number, _ in shown - {None} if (number, newest[number]) not in shown}
    true = [sources for sources in facts if sources[-1]]
    stale = sum(sources[-1][1] < len(data["facts"][sources[-1][0]]["versions"]) - 1 for sources in true)
    mixed = sum(len({label and label[0] for label in sources}) > 1 for sources in facts)
    covered = len({sources[-1][0] for sources in true})
    print(
        f"| {name} | {len(facts)} | {covered} | {stale} | {len(misleading)} | {mixed} | {len(facts) - len(true)} |",
        end=" ",
    )
    print(f"{seconds[0]:.2f} / {seconds[-1]:.2f} |", flush=True)


print(
    "| set | facts | of the 30 | stale | misleading | mixed up | from filler | s, first / last run |\n"
    + "|---" * 8
    + "|"
)
for name in sys.argv[1:] or ["dev_1", "dev_2", "test"]:
    data = json.loads((Path(__file__).with_name("data") / f"facts_{name}.json").read_text())
    measure(name, data)
