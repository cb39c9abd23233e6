"""The extractor that needs no LLM: the sentence model reads what the cues have left."""

import re
from collections.abc import Iterator, Sequence

from memveil._models.similarity import Similarity
from memveil._text.scripts import normalise_punctuation
from memveil._text.sentences import last_sentence
from memveil._understanding.cues import CUES
from memveil._understanding.cues.claims import undecided
from memveil._understanding.cues.classifier import kind_of
from memveil._understanding.cues.proposals import Proposal, is_a_yes
from memveil._understanding.protocols import Exchange


def propose(batch: Sequence[Exchange], similarity: Similarity) -> Iterator[Proposal]:
    for said in batch:
        text = said.entry.content.text
        if is_a_yes(said):
            if confirmed := _confirmed(said):
                yield Proposal("add", said, text.text, "", confirmed)
            continue
        for sentence in undecided(text):
            if kind := kind_of(sentence.text, similarity):
                yield Proposal("add", said, sentence.text, kind)


def _confirmed(said: Exchange) -> str:
    """From "Are you allergic to nuts?" and a yes, "I am allergic to nuts"."""
    assert said.after
    question = last_sentence(normalise_punctuation(said.after.content.text.text[-300:]).strip()).strip()
    if not (
        match := next(filter(None, (pattern.fullmatch(question) for pattern in CUES.patterns("confirmable"))), None)
    ):
        return ""
    if CUES.cue("not_yes_or_no").search(claim := match["claim"]):
        return ""
    for theirs, ours in CUES.groups("first_person"):
        word = re.compile(rf"(?<![a-z]){theirs.replace('_', ' ')}(?![a-z'])", re.IGNORECASE)
        claim = word.sub(ours.replace("_", " "), claim)
    return " ".join(claim.split())
