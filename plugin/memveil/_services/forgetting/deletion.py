"""A request to forget, from whoever it comes: the app, the chat, the command line or the review page."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from memveil._arguments import identifier, is_a_span
from memveil._services.checkpoints import Checkpoints
from memveil._services.forgetting import choosing, references, remains
from memveil._services.forgetting.conversations import RestOfTheConversations
from memveil._services.forgetting.meaning import Meaning
from memveil._services.forgetting.mentions import Mentions
from memveil._settings import Settings
from memveil._text.mentions import Mention
from memveil_redaction import InputError
from memveil_retention import Receipt
from memveil_retention._interface.records import EVERY_LAYER, Record, RecordCache, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Choose, Outcome, Store, Transaction

_HELD = "Replies that repeat it, in the journals of {} member(s) who are under a legal hold or could not be cleared."
UNSEARCHED = "The checkpoints of {} thread(s), in a saver that this process has not wrapped and can't search."
_CANT_SEARCH = (
    "{} of this user's threads are in the app's own saver, which can't be searched from here. Name the app's Memory "
    "with --app my_app:memory, or first forget all their checkpoints with --layer thread. Nothing was deleted."
)


@dataclass(frozen=True, repr=False)
class Selection:
    """What `User.forget` is asked to take. One field is set."""

    record_id: str | None = None
    thread: str | None = None
    layer: str | None = None
    between: tuple[datetime, datetime] | None = None
    mentioning: str | None = None
    tags: tuple[str, ...] | None = None


@dataclass(frozen=True, repr=False)
class Deletion:
    store: Store
    settings: Settings
    checkpoints: Checkpoints

    def choice(self, subject: Subject | None, selection: Selection) -> Choose:
        choose: Callable[[Transaction, Meaning], None]
        match [(name, value) for name, value in vars(selection).items() if value is not None]:
            case [("record_id", str(id_))]:
                choose = partial(choosing.forget_records, ids=[id_])
            case [("thread", thread)]:
                choose = partial(choosing.forget_thread, thread=identifier(thread, "thread"))
            case [("layer", str(layer))] if layer in EVERY_LAYER:
                choose = partial(choosing.forget_layer, layer=layer)
            case [("between", (start, end))] if is_a_span((start, end)):
                choose = partial(choosing.forget_between, start=start, end=end)
            case [("tags", tags)] if tags:
                choose = partial(choosing.forget_tagged, tags=tags)
            case [("mentioning", str(value))] if value.strip():
                return self.prepared(subject, self._mentions_of(subject, value))
            case _:
                raise InputError(
                    f"forget() takes one of: a record's .id, thread=, layer= ({', '.join(EVERY_LAYER)}), tags=, "
                    "between=(start, end) with aware datetimes, or mentioning=. To delete everything, call erase()."
                )
        return self.widened(subject, choose)

    def forget(
        self, subject: Subject | None, user: str, selection: Selection, *, soft: bool, reference: str | None
    ) -> Receipt:
        choose = self.choice(subject, selection)
        reference = self.reference(reference, user, selection.mentioning)
        if not subject or soft or not (selection.record_id or selection.mentioning):
            return self.store.erasure.forget(subject, user, choose, soft=soft, reference=reference)
        holds = self.in_words(subject, selection.mentioning) if selection.mentioning else None
        return self.forget_one_thing(subject, user, choose, holds, reference)

    def forget_one_thing(
        self,
        subject: Subject,
        user: str | None,
        choose: Choose,
        holds: Mention | None = None,
        reference: str | None = None,
    ) -> Receipt:
        rest = RestOfTheConversations(self.store, self.checkpoints, subject, holds)
        return self.store.erasure.forget(subject, user, rest.around(choose), reference=reference, keeps=rest.put_back)

    def in_words(self, subject: Subject, value: str) -> Mention:
        with self.store.read(subject) as cache:
            return Mentions(cache, value, self.settings.redactor).in_words

    def preview(self, subject: Subject, selection: Selection) -> Outcome:
        """For the command line and the review page. They refuse a search that would pass over some threads."""
        if selection.mentioning and (unsearched := self.checkpoints.out_of_reach(subject)):
            raise InputError(_CANT_SEARCH.format(len(unsearched)))
        return self.store.erasure.preview(subject, self.choice(subject, selection))

    def forget_replies(self, members: Sequence[Subject], doomed: Sequence[Record]) -> list[str]:
        """Those that repeat some of a team's records. Returns what could not be reached."""
        doomed, failed = [each for each in doomed if each.header.layer != "placeholder"], 0
        for member in members:
            choose = self.widened(member, partial(choosing.forget_replies_to, doomed=doomed), doomed)
            failed += not self.store.erasure.forget(member, None, choose).complete
        return [_HELD.format(failed)] * bool(failed)

    def reference(self, given: str | None, user: str | None = None, value: str | None = None) -> str | None:
        return references.checked(self.store, self.settings.redactor, given, user, value)

    def widened(
        self, subject: Subject | None, choose: Callable[[Transaction, Meaning], None], more: Sequence[Record] = ()
    ) -> Choose:
        """Also take the threads whose latest turn repeats what a choice takes, or any of `more`."""
        turns = self.checkpoints.latest_turns(subject) if subject else []  # now, and not under the store's lock
        of_teams = [each for cache in self._teams(subject) for each in cache.live("fact")]

        def widened(transaction: Transaction, meaning: Meaning) -> None:
            choose(transaction, meaning)
            if turns:
                choosing.forget_turns_repeating(transaction, meaning, turns, [*more, *transaction.outcome().destroyed])
            remains.note_the_same_words(transaction, meaning, of_teams)

        return self.prepared(subject, widened)

    def _mentions_of(self, subject: Subject | None, value: str) -> Callable[[Transaction, Meaning], None]:
        redactor, threads, unsearched, of_teams = self.settings.redactor, [], [], list[Record]()
        if subject:
            threads = self.checkpoints.mentioning(subject, self.in_words(subject, value))
            unsearched = self.checkpoints.out_of_reach(subject)
        for cache in self._teams(subject):
            of_teams += filter(Mentions(cache, value, redactor).holds, cache.live("fact"))

        def choose(transaction: Transaction, meaning: Meaning) -> None:
            mentions = Mentions(transaction.cache, value, redactor)
            choosing.forget_mentions(transaction, meaning, mentions, threads)
            remains.note_possible_mentions(transaction, mentions)
            remains.note_kept(transaction, of_teams)
            if left := [name for name in unsearched if not transaction.takes_thread(name)]:
                transaction.remains.not_reached.append(UNSEARCHED.format(len(left)))
                transaction.remains.is_complete = False

        return choose

    def prepared(self, subject: Subject | None, choose: Callable[[Transaction, Meaning], None]) -> Choose:
        meaning = Meaning()

        def with_meaning(transaction: Transaction) -> None:
            choose(transaction, meaning)
            remains.note_paraphrases(transaction, meaning)

        if subject:
            meaning.rehearse(partial(self.store.erasure.preview, subject, with_meaning))
        return with_meaning

    def _teams(self, member: Subject | None) -> Iterator[RecordCache]:
        for membership in self.store.teams.of(member) if member else ():
            if membership.role and (team := self.store.get(membership.team)):
                with self.store.read(team) as cache:
                    yield cache
