"""Forgetting one thing destroys the key of each thread that held it. This puts back the rest of those conversations."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from langchain_core.messages import BaseMessage

from memveil._records.messages import files_in, is_a_summary, role_of, text_of, to_json
from memveil._services.checkpoints import Checkpoints, PlainConversation
from memveil._services.forgetting.meaning import Meaning
from memveil._services.forgetting.replies import Topics, is_a_reply
from memveil._text.mentions import unescaped
from memveil._text.terms import terms_in, terms_of
from memveil_retention import StoreError
from memveil_retention._interface.records import Erased, Record, RecordCache, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Choose, Outcome, Store, Transaction

KEPT = "The other turns of {} conversation(s), under new keys. Their earlier checkpoints are destroyed."


class RestOfTheConversations:
    """A turn is kept only if all its messages still stand in the journal, uncut, and none has the forgotten words.

    `holds` tells the value that is forgotten, where the request names one. A crash in between leaves a thread wiped.
    """

    def __init__(
        self, store: Store, checkpoints: Checkpoints, subject: Subject, holds: Callable[[str], bool] | None
    ) -> None:
        self._store = store
        self._subject = store.get(subject.id) or subject
        self._holds = holds
        self._conversations = checkpoints.plain_conversations(subject)
        self._outcome: Outcome | None = None
        self.count = 0

    def around(self, choose: Choose) -> Choose:
        def watched(transaction: Transaction) -> None:
            choose(transaction)
            standing, self._outcome = transaction.thread_ids(), transaction.outcome()
            taken = (each for each in self._conversations if transaction.takes_thread(each.thread.name))
            self._conversations = [each for each in taken if each.thread.id in standing]

        return watched

    def put_back(self) -> list[str]:
        """Unless another deletion has come before or since, which these copies would have missed."""
        store, deletions = self._store, self._subject.deletions + 1
        with suppress(Erased, StoreError):
            subject = store.get(self._subject.id)
            for each in self._conversations if subject and self._outcome else ():
                assert subject and self._outcome
                with store.read(subject) as cache:
                    kept = [*self._kept(each, cache, self._outcome)]
                if kept and not store.threads.find(each.thread.name):
                    old = each.thread
                    new = store.threads.create(old.name, subject, old.kind, deletions=deletions, as_old_as=old)
                    each.restart(new, kept)
                    self.count += 1
        return [KEPT.format(self.count)] * bool(self.count)

    def _kept(self, conversation: PlainConversation, cache: RecordCache, outcome: Outcome) -> Iterator[BaseMessage]:
        messages, thread = conversation.messages, conversation.thread.name
        mark = cache.subject.thread_mark(thread)
        entries = {each.header.mark: each for each in cache.records.values() if each.header.thread == mark}
        scopes = {each.content.scope for each in entries.values()}
        topics = Topics([each for each in outcome.destroyed if not is_a_reply(each)], Meaning())

        def entries_of(message: BaseMessage) -> list[Record]:
            marks = (cache.subject.message_mark(scope, thread, message.id or "") for scope in scopes)
            return [entries[each] for each in marks if each in entries and entries[each].id not in outcome.left_of]

        def tells(message: BaseMessage) -> bool:
            words = unescaped(f"{text_of(message)} {to_json([c['args'] for c in getattr(message, 'tool_calls', ())])}")
            if files_in(message):  # which may hold anything
                return True
            if self._holds:
                return self._holds(to_json(message))
            masked = (term for entry in entries_of(message) for term in terms_of(entry.content.text))
            return topics.share_words_with([*terms_in(words), *masked])

        # Only an instruction at the very start can't be the app's summary of what was said.
        instruction = [each for each in messages[:1] if role_of(each) == "system" and not is_a_summary(each)]
        said = messages[len(instruction) :]
        first = min((e for e in entries.values() if e.header.layer == "journal"), key=lambda e: e.order, default=None)
        is_whole = not instruction or any(first in entries_of(each) for each in said)
        if is_whole and not any(map(tells, instruction)) and not any(role_of(each) == "system" for each in said):
            turns = [turn for turn in _turns(said) if all(entries_of(each) and not tells(each) for each in turn)]
            yield from (*instruction * bool(turns), *(each for turn in turns for each in turn))


def _turns(messages: Sequence[BaseMessage]) -> list[list[BaseMessage]]:
    """So that no question loses its answer, and no tool call its result."""
    turns: list[list[BaseMessage]] = []
    for message in messages:
        if not turns or (message.type == "human" and turns[-1][-1].type != "human"):
            turns.append([])
        turns[-1].append(message)
    return turns
