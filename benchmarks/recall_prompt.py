"""What reaches the prompt, on the three-level set and on PrefEval: python benchmarks/recall_prompt.py [DATA]"""

import json
import sys
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scratch import scratch_memory

SET = json.loads((Path(__file__).with_name("data") / "three_levels.json").read_text())


def user_with(memory, name, threads):
    """The background comes last, so that no case is answered by the last thread's summary."""
    user, threads = memory.user(name), [*threads, *SET["background"]]
    for number, thread in enumerate(threads):
        at = datetime.now(UTC) - timedelta(days=2 * (len(threads) - number))
        user.record([tuple(message) for message in thread], thread=f"t{number}", at=at)
    user.consolidate()
    return user


def three_levels(memory):
    found, misled = Counter(), Counter()
    for number, case in enumerate(SET["cases"]):
        block = user_with(memory, number, case["threads"]).explain(case["question"]).text
        found[case["level"], case["language"]] += all(needed in block for needed in case["needs"])
        misled[case["level"]] += any(outdated in block for outdated in case["must_not"])
    print("| level | English, of 10 | Chinese, of 10 | with outdated text |\n|---|---|---|---|")
    for level in (1, 2, 3):
        print(f"| {level} | {found[level, 'en']} | {found[level, 'zh']} | {misled[level]} |")
    user = user_with(memory, "background", [])
    with_hits = sum(
        any(line.section in ("hits", "notes") for line in user.explain(text).lines) for text in SET["unrelated"]
    )
    print(f"Unrelated messages that got a hit: {with_hits} of {len(SET['unrelated'])}")


def prefeval(memory, path):
    topics, found = defaultdict(list), Counter()
    for row in map(json.loads, path.read_text().splitlines()):
        topics[row["topic"]].append(row)
    for topic, rows in topics.items():
        user = memory.user(topic)
        entries = [user.record([row["preference"]], thread=f"t{n}")[0] for n, row in enumerate(rows)]
        user.consolidate()
        sources = {fact.id: fact.sources for fact in user.facts()}
        sources |= {note["id"]: note["sources"] for note in user.export()["note"]}
        for row, entry in zip(rows, entries, strict=True):
            lines = (line for line in user.explain(row["question"]).lines if line.section != "index")
            found[any(entry.id in sources.get(line.id, [line.id]) for line in lines)] += 1
    print(f"PrefEval, the needed preference is in the block: {found[True]} of {found.total()}")


if __name__ == "__main__":
    with scratch_memory() as memory:
        three_levels(memory)
        if sys.argv[1:]:
            prefeval(memory, Path(sys.argv[1], "memory/prefeval.jsonl"))
