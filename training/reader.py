"""Trains the reader: `python training/reader.py FOLDER`."""

import json
import random
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from encoder import WEIGHTS, WIDTH, pieces, train
from examples import DATA, PLAIN, Message, Span, files, follow_ups, people
from memveil._understanding.learned import labels as L
from memveil._understanding.learned.inputs import END, NAMES, Inputs
from memveil._understanding.protocols import KINDS

_REQUESTS = {"en": 1500, "zh": 450}  # in each epoch
_GRADES = {"X": 1, "N": 2, "F": 3}
_MOST_TOKENS = 96
_STRAY_WORDS = 600  # in each epoch
_MAY_DESERVE = {"family": ["children"], "beliefs": ["politics", "union"], "identity": ["ethnicity", "immigration"]}


@dataclass
class Example:
    ids: list[int]
    first: int  # where the message's own tokens begin
    message: Message
    spans: list[tuple[int, int, Span]]  # in tokens
    is_kept_somewhere: bool  # for small talk, which has no spans


def examples(shared: Path, chance: random.Random, round_: int) -> list[Example]:
    written = [m for folder in ("lives", "messages") for path in files(folder) for each in people(path) for m in each]
    written = [each for each in written if not each.needs or chance.random() < 0.8]
    requests, chat = (
        [json.loads(line) for line in (shared / name).read_text().split("\n") if line]
        for name in ("requests.jsonl", "chat.jsonl")
    )
    public = [
        (each["text"], False)
        for language, count in _REQUESTS.items()
        for each in chance.sample([each for each in requests if each["lang"] == language], count)
    ]
    for label, *numbers in map(str.split, (DATA / "chat/labels.txt").read_text().strip().split("\n")):
        public += [(chat[int(number) - 1]["text"], label == "keep") for number in numbers]
    model, replies = pieces(), [each for each in written if each.reply]
    messages = [(each, False) for each in _some_joined(written, chance)]
    messages += [(Message(text, (), (), []), is_kept) for text, is_kept in public]
    if round_:
        plain = [m for path in files("messages") if path.name.startswith(PLAIN) for each in people(path) for m in each]
        tagged = [each for each in written if each.has_every_tag]
        dwelt_on = plain if round_ == 1 else [*plain[round_ % 2 :: 2], *tagged * (5 - round_)]
        messages = chance.sample(messages, len(messages) // 4) + [(each, False) for each in dwelt_on]
    messages += [(each, False) for each in _scraps(written, [text for text, _ in public], chance)]
    found = []
    for message, is_kept in messages:
        inputs = Inputs(model, chance.sample(NAMES, len(NAMES)))
        tokens = inputs.tokens(_restyled(message.text, chance))[:_MOST_TOKENS]
        before = message.before or (chance.choice(replies) if chance.random() < 0.08 else None)
        leans = any("leans" in span.flags for span in message.spans)
        if before and (leans or not message.before or chance.random() < 0.6):
            lead = inputs.before(tokens, before.text, before.reply)
        else:
            lead = inputs.before(tokens, "", "")
        spans = [
            (inside[0], inside[-1] + 1, span)
            for span in message.spans
            if (inside := [n for n, token in enumerate(tokens) if token.start < span.end and span.start < token.end])
        ]
        if tokens:
            found.append(Example([*lead, *(token.id for token in tokens), END], len(lead), message, spans, is_kept))
    return found


def _scraps(written: list[Message], public: list[str], chance: random.Random) -> list[Message]:
    """Messages that tell nothing: a follow-up to any other, and a stray word or two, as a search or a label has."""
    telling = [each for each in written if each.spans]
    words = sorted({word for text in public for word in text.split() if word.isalpha() and 3 < len(word) < 13})
    shapes = ["{0}", "{0}", "{0} {2}", "{0} {2}", "{0}{2}", "{0} {1}", "{0} {1} {2}", "{0} number {2}", "the {0}"]
    stray = (chance.choice(shapes).format(*chance.sample(words, 2), chance.randrange(300)) for _ in range(_STRAY_WORDS))
    return [
        *(Message(text, ("none",), (), [], before=chance.choice(telling)) for text in 3 * follow_ups()),
        *(Message(text, (), (), [], before=chance.choice([None, None, chance.choice(telling)])) for text in stray),
    ]


def _some_joined(messages: list[Message], chance: random.Random) -> list[Message]:
    """People put several things in one message. So some neighbours in a file, which share a language, are joined."""
    joined: list[Message] = []
    for each in messages:
        last = joined[-1] if joined else each
        is_plain = all(span.grade != "X" and "leans" not in span.flags for span in [*last.spans, *each.spans])
        is_short = len(last.text + each.text) < 130
        if last is not each and is_plain and is_short and not each.before and chance.random() < 0.16:
            lead = _followed(last.text, chance)
            own = [replace(span, end=min(span.end, len(last.text.rstrip(".。")))) for span in last.spans]
            moved = [replace(span, start=span.start + len(lead), end=span.end + len(lead)) for span in each.spans]
            topics, tags = last.topics + each.topics, last.tags + each.tags
            joined[-1] = replace(last, text=lead + each.text, topics=topics, tags=tags, spans=[*own, *moved])
        else:
            joined.append(each)
    return joined


def _followed(text: str, chance: random.Random) -> str:
    """With what parts it from the next message: the end of a sentence, or only a comma."""
    is_spaced, words = not "\u3000" <= text[-1] <= "\uffff" or "\uac00" <= text[-1] <= "\ud7a3", text.rstrip(".。")
    if words[-1] in "?!？！":
        return words + " " * is_spaced
    return words + chance.choice([". ", ". ", ", "] if is_spaced else ["。", "，", "，"])


def _restyled(text: str, chance: random.Random) -> str:
    """At the same offsets. Otherwise a capital or a full stop would tell which set a line is from."""
    style, bare = chance.random(), text.rstrip(".。")
    if style < 0.15 and "[" not in text and len(text.lower()) == len(text):
        text = text.lower()
    elif style < 0.4 and len(text[0].upper()) == 1:
        text = text[0].upper() + text[1:]
    if (ending := chance.random()) < 0.25:
        return text[: len(bare)]
    return text + "." if ending < 0.4 and text[-1].isascii() and text[-1].isalnum() else text


def loss(head: nn.Module, states: Tensor, batch: list[Example]) -> Tensor:
    total = torch.zeros(())
    for scores, each in zip(head(states), batch, strict=True):
        scores, message = scores[each.first : len(each.ids) - 1], each.message
        if each.is_kept_somewhere:
            kept = scores[:, L.GRADE].log_softmax(-1)[:, 2:].logsumexp(-1)
            total = total - 2 * kept.topk((len(kept) + 1) // 2).values.mean()
            continue
        grades = torch.zeros(len(scores), dtype=torch.long)
        for start, end, span in each.spans:
            grades[start:end] = _GRADES[span.grade]
            if span.grade != "X":
                total = total + _of_a_span(scores[start:end], span, _unlabelled(message))
        total = total + 3 * F.cross_entropy(scores[:, L.GRADE], grades)
        if message.topics:
            flags, mean = [*message.tags, *(flag for span in message.spans for flag in span.flags)], scores.mean(0)
            total = total + 0.5 * _choice(mean[L.MESSAGE_TOPIC], message.topics, L.TOPICS)
            total = total + 0.5 * _flags(mean[L.MESSAGE_FLAG], flags, L.MESSAGE_FLAGS, _unlabelled(message))
    return total


def _unlabelled(message: Message) -> list[str]:
    """The tags that it may deserve, though its writer did not use them."""
    topics = {*message.topics, *(topic for span in message.spans for topic in span.topics)}
    return [] if message.has_every_tag else [tag for topic in topics for tag in _MAY_DESERVE.get(topic, ())]


def _of_a_span(scores: Tensor, span: Span, unlabelled: list[str]) -> Tensor:
    mean, begins = scores.mean(0), torch.zeros(len(scores), 1)
    begins[0] = 1
    return (
        0.3 * F.binary_cross_entropy_with_logits(scores[:, L.BEGINS], begins, reduction="sum")
        + 0.5 * _choice(mean[L.KIND], [span.kind], KINDS[:-1])
        + 0.3 * _choice(mean[L.TOPIC], span.topics, L.TOPICS)
        + 0.5 * _flags(mean[L.FLAG], [*span.flags, span.owner], L.FLAGS, unlabelled)
    )


def _choice(scores: Tensor, right, names) -> Tensor:
    return -scores.log_softmax(-1)[[names.index(each) for each in right]].mean()


def _flags(scores: Tensor, right, names, unlabelled) -> Tensor:
    wanted = torch.tensor([float(each in right) for each in names])
    counts = torch.tensor([float(each not in unlabelled) for each in names])
    return F.binary_cross_entropy_with_logits(scores, wanted, counts, pos_weight=torch.tensor(2.0), reduction="sum")


def head() -> nn.Module:
    layer = nn.Linear(WIDTH, L.MESSAGE_FLAG.stop)
    for rare in (L.BEGINS, L.FLAG, L.MESSAGE_FLAG):
        layer.bias.data[rare] = -2.5
    return layer


if __name__ == "__main__":
    train(WEIGHTS / "reader.safetensors", head, examples, loss, rounds=[(3, 2e-3), (2, 7e-4), (1, 9e-4), (1, 4e-4)])
