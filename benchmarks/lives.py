"""Whole conversations, single statements and requests, at the defaults: python benchmarks/lives.py DATA [PART …]

DATA has `score_lives.py`, whose docstring defines the figures, and `memory/`. The parts are in `PARTS`.
"""

import json
import runpy
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from memveil import Retention
from scratch import scratch_memory

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Clock:
    now = START

    def __call__(self):
        return self.now


def rows_of(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def live(memory, clock, name, turns, questions, days):
    """Record a person's turns day by day, and return their facts and blocks on each of some later days."""
    user = memory.user(name)
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        clock.now = max(clock.now + timedelta(minutes=1), START + timedelta(turn["day"]))
        user.record([("user", turn["user"]), ("assistant", turn["assistant"])], thread=turn["thread"])
        if not following or following["day"] != turn["day"]:
            user.consolidate()
    found = []
    for day in days:
        clock.now = START + timedelta(day)
        memory.sweep()
        blocks = ["\n".join(e.text for e in user.explain(each).lines if e.section != "index") for each in questions]
        found.append({"facts": [fact.text for fact in user.facts()], "blocks": blocks})
    user.erase()
    clock.now = START
    return found


def lives(data, path, **options):
    scorer, people, clock = runpy.run_path(str(data / "score_lives.py")), rows_of(path), Clock()
    with scratch_memory(clock=clock, retention=Retention(sweep_every=None), **options) as memory:
        found = [
            live(memory, clock, each["id"], scorer["turns_of"](each), [q["ask"] for q in each["questions"]], (61, 170))
            for each in people
        ]
    for day, predictions in zip((61, 170), zip(*found, strict=True), strict=True):
        print(f"day {day}", options or "", json.dumps(scorer["score"](people, predictions)), flush=True)


def outlasting(data, name):
    """Each is told by one user, who is asked 120 days later."""
    rows, clock, marks = rows_of(data / f"memory/{name}.jsonl"), Clock(), defaultdict(list)
    with scratch_memory(clock=clock, retention=Retention(sweep_every=None), embedder=False) as memory:
        for number, row in enumerate(rows):
            memory.user(number).record([row["text"]])
        clock.now += timedelta(120)
        for number, row in enumerate(rows):
            facts = [each.text for each in memory.user(number).facts()]
            kept = " ".join([*facts, *(hit.text for hit in memory.user(number).recall(row["text"]))])
            outlasts = bool(kept) and row.get("value", "").lower() in kept.lower()
            marks[row["lang"] if row["lang"] in ("en", "zh") else "others"].append(outlasts)
            marks["all"].append(outlasts)
            marks["became facts"].append(bool(facts))
    print(name, json.dumps({group: round(mean(each), 3) for group, each in marks.items()}), flush=True)


PARTS = {
    "statements": lambda data: outlasting(data, "statements"),
    "requests": lambda data: outlasting(data, "requests"),
    "lives": lambda data: lives(data, data / "memory/lives.jsonl"),
    "contacts": lambda data: lives(data, data / "memory/lives.jsonl", keep_contacts=True),
    "unseen": lambda data: lives(data, Path(__file__).with_name("data") / "lives_unseen.jsonl"),
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
