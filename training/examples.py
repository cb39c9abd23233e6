"""Reads the files in `data/`, whose README gives their format. Run it on files to check them."""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from memveil._text.sentences import sentences
from memveil._understanding.learned.labels import FLAGS, RELATIONS, TOPICS
from memveil._understanding.protocols import KINDS, TAGS

DATA = Path(__file__).parent / "data"
HELD_OUT = "g"  # the writer whose work is kept out of training, to choose thresholds on
# The writers of short, plain near misses, which the second round dwells on.
PLAIN = ("n-", "o-", "p-", "q-", "r-", "s-")
WITH_EVERY_TAG = ("t-", "u-", "v-", "w-", "x-")  # the others use only the first four. The last rounds dwell on these.

# The share of a person's unlinked pairs that is used, when they have a topic in common and when not.
_ON_ONE_TOPIC, _ON_TWO = 0.5, 0.05
_MESSAGE = re.compile(r"([a-z/]+)((?:,[a-z]+)*)(?: needs:([\d,]+))?> ?(.+)")
_SPAN = re.compile(r"\{((?:\d+ )?[FNX](?: [a-z\d:,/ ]*)?)\|([^{}]+)\}")


@dataclass
class Span:
    start: int
    end: int
    grade: str
    number: int | None = None
    kind: str = ""
    owner: str = ""
    topics: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    links: dict[int, str] = field(default_factory=dict)


@dataclass
class Message:
    text: str
    topics: tuple[str, ...]
    tags: tuple[str, ...]
    spans: list[Span]
    needs: tuple[int, ...] = ()
    thread: int = 0
    before: "Message | None" = None
    reply: str = ""
    has_every_tag: bool = False


def files(folder: str, *, held_out: bool = False) -> list[Path]:
    return sorted(path for path in (DATA / folder).glob("*.txt") if path.name.startswith(f"{HELD_OUT}-") == held_out)


def people(path: Path) -> list[list[Message]]:
    """Each person's messages, in order."""
    found: list[list[Message]] = [[]]
    thread, before = 0, None
    for number, line in enumerate(path.read_text().split("\n"), 1):
        try:
            if line.startswith("#"):
                found.append([])
            if line.startswith(("#", "--")) or not line.strip():
                thread, before = thread + 1, None
            elif line.startswith("="):
                before = before or Message("", (), (), [])
                before.reply = line[1:].strip()
            else:
                message = _message(line, {span.number for each in found[-1] for span in each.spans})
                message.thread, message.before, before = thread, before, message
                message.has_every_tag = path.name.startswith(WITH_EVERY_TAG)
                found[-1].append(message)
        except ValueError as error:
            raise ValueError(f"{path}:{number}: {error}") from None
    return [each for each in found if each]


def pairs(path: Path) -> Iterator[tuple[str, str, str]]:
    """The earlier statement, the later one, and their relation."""
    earlier = ""
    for number, line in enumerate(path.read_text().split("\n"), 1):
        if not earlier or not line.strip():
            earlier = line.strip()
            continue
        relation, _, later = line.partition(" ")
        if relation not in RELATIONS or not later.strip():
            raise ValueError(f"{path}:{number}: begin the line with one of {RELATIONS}, or put a blank line before it")
        yield earlier, later.strip(), relation


def follow_ups() -> list[str]:
    lines = (DATA / "follow_ups.txt").read_text().strip().split("\n")
    return [each for line in lines for each in line.partition(": ")[2].split("|")]


def wordings(folder: str, between_lines: str, share: float, chance: random.Random) -> Iterator[tuple[str, str, str]]:
    """Pairs of each block's wordings, in either order: most of those within a line, and a share of the others."""
    for block in (each for path in files(folder) for each in path.read_text().strip().split("\n\n")):
        its = [(line, each.strip()) for line in block.strip().split("\n") for each in line.split("|")]
        for pair in combinations(its, 2):
            (its_line, earlier), (line, later) = chance.sample(pair, 2)
            if chance.random() < (0.8 if its_line == line else share):
                yield earlier, later, "same" if its_line == line else between_lines


def pairs_of(person: list[Message], chance: random.Random, of_changes: float = 0) -> Iterator[tuple[str, str, str]]:
    """`of_changes` is the share that is used of the pairs in which a change is about something else."""
    spans = [(message, span) for message in person for span in message.spans if span.grade != "X"]
    chain: dict[int | None, int | None] = {}  # two spans in one chain of links have no known relation
    for _, span in spans:
        chain[span.number] = next((chain.get(earlier) for earlier in span.links), span.number)
    for (first, earlier), (second, later) in combinations(spans, 2):
        texts = _shown(first, earlier, chance), _shown(second, later, chance)
        if relation := later.links.get(earlier.number):
            yield *texts, relation
        elif first is not second and chain[earlier.number] != chain[later.number]:
            share = _ON_TWO if {*earlier.topics}.isdisjoint(later.topics) else _ON_ONE_TOPIC
            share = max(share, of_changes * ("change" in later.flags))
            yield from [(*texts, "unrelated")] * (chance.random() < share)


def _shown(message: Message, span: Span, chance: random.Random) -> str:
    """A fact is its own words, and a note is whole sentences."""
    places = [at for at in sentences(message.text, with_marks=True) if at[0] < span.end and span.start < at[1]]
    if not places or chance.random() < (0.8 if span.grade == "F" else 0.25):
        return message.text[span.start : span.end]
    return message.text[places[0][0] : places[-1][1]].strip()


def _message(line: str, numbers: set[int | None]) -> Message:
    if not (match := _MESSAGE.fullmatch(line.rstrip())):
        raise ValueError("a message begins with its topic and >")
    text, spans, rest = "", [], match[4].replace("\\n", "\n")
    while found := _SPAN.search(rest):
        text += rest[: found.start()]
        spans.append(_span(found[1].split(), len(text), len(text) + len(found[2]), numbers))
        text, rest = text + found[2], rest[found.end() :]
    if re.search(r"\{(\d+ )?[FNX][ |]", text + rest):
        raise ValueError("a span is not closed, has braces inside, or has a capital among its labels")
    needs = tuple(int(each) for each in (match[3] or "").split(",") if each)
    _among(needs, numbers)
    return Message(
        text + rest, _among(match[1].split("/"), TOPICS), _among(match[2].split(",")[1:], TAGS), spans, needs
    )


def _span(labels: list[str], start: int, end: int, numbers: set[int | None]) -> Span:
    number = int(labels.pop(0)) if labels[0].isdigit() else None
    if labels[0] == "X":
        return Span(start, end, "X")
    if len(labels) < 4:
        raise ValueError("a span needs a grade, a kind, an owner and a topic")
    grade, kind, owner, topics, *rest = labels
    named = [each.split(":") for each in rest if ":" in each]
    links = {int(earlier): relation for relation, several in named for earlier in several.split(",")}
    for values, allowed in (([kind], KINDS), ([owner], ("me", "other")), (links.values(), RELATIONS), (links, numbers)):
        _among(values, allowed)
    numbers.add(number)
    flags = _among([each for each in rest if ":" not in each], FLAGS)
    return Span(start, end, grade, number, kind, owner, _among(topics.split("/"), TOPICS), flags, links)


def _among(values, allowed) -> tuple:
    if unknown := [each for each in values if each not in allowed]:
        raise ValueError(f"{unknown[0]!r} is not one of {list(allowed)}")
    return tuple(values)


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]):
        if file.parent.name == "pairs":
            counts = Counter(relation for *_, relation in pairs(file))
        else:
            messages = [message for person in people(file) for message in person]
            spans = [span for message in messages for span in message.spans]
            counts = Counter(messages=len(messages), with_no_span=sum(not each.spans for each in messages))
            counts.update(label for span in spans for label in (span.grade, *span.links.values()))
        print(file, dict(counts))
