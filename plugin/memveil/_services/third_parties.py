"""The request of someone who is no user, but is mentioned by users: what is held about them, and its erasure."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from memveil._progress import progress
from memveil._services.forgetting import choosing
from memveil._services.forgetting.conversations import KEPT, RestOfTheConversations
from memveil._services.forgetting.deletion import UNSEARCHED, Deletion
from memveil._services.forgetting.meaning import Meaning
from memveil._services.forgetting.mentions import Mentions
from memveil._text.sentences import sentences
from memveil_redaction import InputError, Redacted
from memveil_redaction._interface.redacting import RawText
from memveil_retention import Receipt
from memveil_retention._interface.records import Record, Subject
from memveil_retention._interface.store import ReceiptDraft, Thread

if TYPE_CHECKING:
    from memveil_retention._interface.store import Transaction

_LONGEST_VALUE = 200
_LONGEST_SENTENCE = 600
_HELD = "What {} user(s) under a legal hold have of it. Make the request again once the hold is released."
_POSSIBLE = "{} possible match(es), such as a first name alone. The export lists them; name any under also=."
_LEFT_OUT = "{} match(es) that were left out on request."


@dataclass(repr=False)
class _Found:
    """What one user or team has. `owner` stands for them, and tells nobody who they are."""

    subject: Subject
    owner: str
    mentions: Mentions
    sure: list[Record] = field(default_factory=list)
    possible: list[Record] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    unsearched: int = 0
    gone: set[str] = field(default_factory=set)  # what the deletion takes, such as a reply to a match


@dataclass(frozen=True, repr=False)
class ThirdParty:
    deletion: Deletion
    value: str

    def __post_init__(self) -> None:
        if not isinstance(self.value, str) or not 1 < len(self.value.strip()) <= _LONGEST_VALUE:
            raise InputError(f"Name the person by a name, an address or a phone of 2 to {_LONGEST_VALUE} characters.")

    def export(self) -> dict[str, Any]:
        draft: dict[str, Any] = {"matches": [], "possible": [], "threads_out_of_reach": 0}
        for found in self._search():
            about: dict[str, Any] = {"owner": found.owner} | ({"legal_hold": True} if found.subject.on_hold else {})
            sure = [about | _record(each, found.mentions, is_sure=True) for each in found.sure]
            told = {_unnumbered(sentence) for each in sure for sentence in each["sentences"]}
            draft["matches"] += [*sure, *(about | self._thread(each, found, told) for each in found.threads)]
            draft["possible"] += (about | _record(each, found.mentions, is_sure=False) for each in found.possible)
            draft["threads_out_of_reach"] += found.unsearched
        counts = {name: len(draft[name]) for name in ("matches", "possible")}
        self.deletion.store.audit.log("export for a third party", None, counts)
        return draft

    def forget(
        self, leave_out: Collection[str], also: Collection[str], reference: str | None, *, dry_run: bool
    ) -> Receipt:
        store = self.deletion.store
        whole = ReceiptDraft("dry run" if dry_run else "forget", self.deletion.reference(reference, value=self.value))
        deleted, counts = Counter[str](), Counter[str]()
        self._check_known(leave_out)
        for found in self._search():
            verdicts = _verdicts(found, leave_out, also)
            spared = {each.header.thread for each in found.sure if verdicts.get(each.id) is False}
            threads = [
                each.name
                for each in found.threads
                if {each.id, found.owner}.isdisjoint(leave_out) and found.subject.thread_mark(each.name) not in spared
            ]
            counts["left out"] += (
                sum(verdicts.get(e.id) is False for e in found.sure) + len(found.threads) - len(threads)
            )
            if threads or any(verdicts.get(each.id, True) for each in found.sure) or any(verdicts.values()):
                if part := self._forget(found, verdicts, threads, counts, dry_run=dry_run):
                    deleted.update(part.deleted)
                    whole.complete &= part.complete
                    whole.not_reached += (each for each in part.not_reached if each not in whole.not_reached)
                counts["held"] += part is None
            possible = [each for each in found.possible if each.id not in verdicts and each.id not in found.gone]
            whole.complete &= not any(map(found.mentions.likely_holds, possible))
            counts.update(possible=len(possible), unsearched=found.unsearched)
        notes = {"held": _HELD, "possible": _POSSIBLE, "left out": _LEFT_OUT, "conversations": KEPT}
        whole.kept += (note.format(counts[name]) for name, note in notes.items() if counts[name])
        whole.left(*[UNSEARCHED.format(counts["unsearched"])] * bool(counts["unsearched"]))
        whole.deleted, whole.complete = deleted, whole.complete and not counts["held"] and not dry_run
        if not dry_run:
            return store.erasure.sign(whole)
        store.audit.log("dry run for a third party", None, deleted)
        told: dict[str, Any] = {
            "reached": (),
            "not_reached": (*whole.not_reached,),
            "kept": (*whole.kept,),
            "deleted": dict(deleted),
        }
        return Receipt(**vars(whole) | told, at=store.now())

    def _check_known(self, leave_out: Collection[str]) -> None:
        """A mistyped id would have a namesake's records destroyed."""
        unknown = set(leave_out)
        for found in self._search() if unknown else ():
            unknown -= {
                found.owner,
                *(each.id for each in (*found.sure, *found.possible)),
                *(e.id for e in found.threads),
            }
        if unknown:
            raise InputError(
                f"{len(unknown)} of the ids to leave out match nothing, so nothing was deleted. Export the mentions "
                "again, and use its ids or owners."
            )

    def _search(self) -> Iterator[_Found]:
        """One cache at a time, so that memory does not grow with the store."""
        store, checkpoints = self.deletion.store, self.deletion.checkpoints
        with progress("Users", store.count_subjects()) as advance:
            for subject in store.subjects():
                with store.read(subject) as cache:
                    cache.open_all()
                    mentions = Mentions(cache, self.value.strip(), self.deletion.settings.redactor)
                    found = _Found(subject, store.keyring.digest("owner", subject.id)[:12], mentions)
                    for record in (each for each in cache.records.values() if each.header.layer in choosing.WRITTEN):
                        if mentions.holds(record):
                            found.sure.append(record)
                        elif mentions.may_be_in(record.content.text) and record.header.layer != "summary":
                            found.possible.append(record)
                if threads := store.threads.all(subject):
                    names = checkpoints.mentioning(subject, mentions.in_words)
                    found.threads = [each for each in threads if each.name in names]
                    found.unsearched = len(checkpoints.out_of_reach(subject))
                if found.sure or found.possible or found.threads or found.unsearched:
                    yield found
                store.caches.drop(subject.id)
                advance(1)

    def _thread(self, thread: Thread, found: _Found, told: Collection[str]) -> dict[str, Any]:
        """Its sentences that the journal lacks. A thread holds real values, so those of other people are masked."""
        holds, texts = found.mentions.in_words, self.deletion.checkpoints.texts_in(thread)
        raw = (text[start:end].strip() for text in texts if holds(text) for start, end in _sentences(text))
        redaction = self.deletion.settings.redactor.redact_turn([*map(RawText, dict.fromkeys(filter(holds, raw)))])
        shown = {each: value if holds(value) else f"[{each.type}]" for each, value in redaction.values.items()}
        new = [text for each in redaction.texts if (text := each.restore(shown)) not in told]
        return {"id": thread.id, "layer": "thread", "at": thread.used.isoformat(), "sentences": new}

    def _forget(
        self, found: _Found, verdicts: dict[str, bool], threads: Sequence[str], counts: Counter[str], *, dry_run: bool
    ) -> ReceiptDraft | None:
        """None under a legal hold."""
        deletion, subject = self.deletion, found.subject
        erasure = deletion.store.erasure

        def choose(transaction: Transaction, meaning: Meaning) -> None:
            mentions = replace(found.mentions, cache=transaction.cache, verdicts=verdicts)
            choosing.forget_mentions(transaction, meaning, mentions, threads)
            found.gone = set() if subject.on_hold else {each.id for each in transaction.outcome().destroyed}

        prepared = deletion.prepared(subject, choose)
        if dry_run:
            outcome = erasure.preview(subject, prepared)
            going = Counter[str](each.header.layer for each in outcome.destroyed) + Counter(thread=len(outcome.threads))
            return None if subject.on_hold else ReceiptDraft("dry run", None, deleted=going)
        members = [each.member for each in deletion.store.teams.members(subject)]
        doomed = erasure.preview(subject, prepared).destroyed if members else []
        (for_members := partial(deletion.forget_replies, members, doomed))()
        rest = RestOfTheConversations(deletion.store, deletion.checkpoints, subject, found.mentions.in_words)
        if part := erasure.forget_a_part(subject, rest.around(prepared)):
            part.left(*for_members())
            rest.put_back()
            counts["conversations"] += rest.count
        return part


def _verdicts(found: _Found, leave_out: Collection[str], also: Collection[str]) -> dict[str, bool]:
    """To leave out a record leaves its entry too, and all that was made of that."""
    records, lineage = [*found.sure, *found.possible], found.mentions.cache.lineage
    named = [each for each in records if each.id in leave_out or found.owner in leave_out]
    sources = (id_ for each in named if each.header.layer in ("fact", "note") for id_ in each.header.sources[:1])
    spared = lineage.with_derived([*(each.id for each in named), *sources])
    chosen = lineage.with_derived(each.id for each in found.possible if each.id in also)
    return {each.id: each.id not in spared for each in records if each.id in spared or each.id in chosen}


def _record(record: Record, mentions: Mentions, *, is_sure: bool) -> dict[str, Any]:
    text, concerns = record.content.text, mentions.is_in if is_sure else mentions.may_be_in
    parts: list[Redacted] = [text.slice(*each) for each in _sentences(text.text)]
    found = [mentions.restored_in(each).strip() for each in parts if concerns(each)]
    about = {"id": record.id, "layer": record.header.layer, "at": record.header.at.isoformat()}
    return about | {"sentences": found} | ({"role": record.content.kind} if record.header.layer == "journal" else {})


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    return sentences(text, with_marks=True, longest=_LONGEST_SENTENCE)


def _unnumbered(text: str) -> str:
    return re.sub(r"_\d+\]", "]", text)
