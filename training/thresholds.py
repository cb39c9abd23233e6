"""What each threshold takes and leaves, on the held-out writer: python training/thresholds.py reader|judge|tagger

It runs the 8-bit models that users get, and needs no torch.
"""

import random
import sys
from collections import defaultdict
from itertools import accumulate
from statistics import fmean as mean

from examples import files, pairs, pairs_of, people
from marked import marked
from memveil._understanding.learned.judge import odds_of
from memveil._understanding.learned.reading import FACT, read
from memveil._understanding.learned.spans import statements_in
from memveil._understanding.protocols import TAGS
from memveil_redaction._detectors.tagger.network import TaggerNetwork
from memveil_redaction._detectors.tagger.runs import runs_in
from memveil_redaction._detectors.tagger.tokens import LABELS
from memveil_redaction._runtime import SENTENCE_MODEL

STEPS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def table(title, scores):
    """For each group, the share of its scores at or above each step."""
    print(f"| {title} | n | {' | '.join(map(str, STEPS))} |")
    for group, its in sorted(scores.items()):
        print(f"| {group} | {len(its)} |", *(f"{mean(each >= step for each in its):.2f} |" for step in STEPS))


def reader():
    kept, facts, tagged, topics = defaultdict(list), defaultdict(list), defaultdict(list), []
    for path in [*files("lives", held_out=True), *files("messages", held_out=True)]:
        for message in (each for person in people(path) for each in person):
            before = message.before
            reading, grades = (
                read(message.text, *((before.text, before.reply) if before else ())),
                {s.grade for s in message.spans},
            )
            grade = next((each for each in "FNX" if each in grades), "nothing")
            score = mean(sorted(reading.kept)[-3:])
            kept[grade].append(score)
            kept[f"{path.name.split('-')[1]}, {'told' if grade in 'FN' else 'not told'}"].append(score)
            facts[grade].append(max((reading.grade(each, FACT) for each in statements_in(reading)), default=0))
            flags, weights = reading.message_flags(reading.whole), reading.message_topics()
            wanted = {*message.tags, *(flag for span in message.spans for flag in span.flags)}.intersection(TAGS)
            for tag in wanted:
                tagged[tag].append(
                    max(flags[tag], *(reading.flags(each)[tag] for each in statements_in(reading) or [reading.whole]))
                )
            if not wanted:
                tagged["not"].append(max(flags[tag] for tag in (TAGS if "special" in path.name else TAGS[:4])))
            topics.append(max(weights, key=weights.get) in message.topics)
    table("kept", kept)
    table("a fact", facts)
    table("tagged", tagged)
    print(f"The likeliest topic is right for {mean(topics):.2f}")


def judge():
    chance, scores = random.Random(0), defaultdict(lambda: defaultdict(list))
    lives = (
        each for path in files("lives", held_out=True) for person in people(path) for each in pairs_of(person, chance)
    )
    for source, found in (
        ("pairs", (each for path in files("pairs", held_out=True) for each in pairs(path))),
        ("lives", lives),
    ):
        for earlier, later, relation in found:
            odds, group = odds_of(earlier, later), f"{relation}, in {source}"
            scores["same"][group].append(odds["same"])
            scores["replaces or ends"][group].append(odds["replaces"] + odds["ends"])
            scores["linked"][group].append(odds["replaces"] + odds["ends"] + odds["updates"])
    for title, each in scores.items():
        table(title, each)


def tagger():
    """A value counts if it is covered whole, and a text is hit if a run touches no value."""
    scores = defaultdict(lambda: defaultdict(list))
    for path in files("names", held_out=True):
        language = path.name.split("-")[1]
        for parts in marked(path):
            text, labels = "".join(words for words, _ in parts), [label for words, label in parts for _ in words]
            odds, ends = TaggerNetwork.load(SENTENCE_MODEL).odds(text), [*accumulate(len(words) for words, _ in parts)]
            for column, label in [*enumerate(LABELS)][1:]:
                runs = [
                    (step, *run[:2])
                    for step in STEPS
                    for run in runs_in(text, odds[:, column], step, over_lines=column > 1)
                ]
                wrong = (step for step, start, end in runs if set(labels[start:end]) == {""})
                scores[label]["texts hit by mistake"].append(max(wrong, default=0))
                for (words, _), end in (each for each in zip(parts, ends, strict=True) if each[0][1] == label):
                    inside = {at for at in range(end - len(words), end) if text[at].isalnum()}
                    covered = (s for s in STEPS if inside <= {at for t, *run in runs if t == s for at in range(*run)})
                    scores[label][language].append(max(covered, default=0))
    for title, each in scores.items():
        table(title, each)


if __name__ == "__main__":
    {"reader": reader, "judge": judge, "tagger": tagger}[sys.argv[1]]()
