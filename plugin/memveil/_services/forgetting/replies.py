"""Which of the assistant's and its tools' entries give away what is being forgotten."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from memveil._records.journal import Conversations, conversation_of
from memveil._services.forgetting.meaning import Meaning
from memveil._text.terms import terms_of
from memveil_retention._interface.records import STATED, Record, RecordCache

# How near to small talk an entry must be to count as that. What the user said gets the benefit of the doubt.
_PROBABLY, _SURELY = 0.5, 0.75
_SMALL_TALK = {"assistant": _PROBABLY, "user": _SURELY}
_LONGEST_SMALL_TALK = 120
_LONGEST_WAIT = timedelta(minutes=10)  # between two of the user's messages that one reply answers


class Topics:
    """What some records say, and whether another text says much of what one of them does."""

    def __init__(self, records: Sequence[Record], meaning: Meaning) -> None:
        self._all = [record for record in records if record.header.layer not in ("summary", "placeholder")]
        self._meaning = meaning
        # The same passages in a document's earlier versions.
        self.forerunners = {id_ for each in self._all if each.header.layer == "document" for id_ in each.content.saw}

    def are_repeated_in(self, reply: str, terms: Sequence[str], saw: Collection[str], *, saw_all: bool = False) -> bool:
        """`saw` holds the ids that were in the reply's prompt. With `saw_all`, it may have learned of any otherwise."""
        repeats = self.share_words_with(terms, None if saw_all else saw) or self._share_meaning_with(reply, saw)
        return repeats and not (len(reply) <= _LONGEST_SMALL_TALK and self._meaning.is_small_talk(reply, _SURELY))

    def share_words_with(self, words: Sequence[str], saw: Collection[str] | None = None) -> bool:
        """With `saw`, a forgotten reply counts only if it is among those. An app may give everyone the same one."""
        terms = set(words)
        return any(
            len(topic & terms) >= min(enough, len(topic) / 2, len(terms) / 2)
            and (saw is None or record.id in saw or not is_a_reply(record))
            and not self._is_small_talk(record)
            for term in terms
            for record, topic, enough in self._with_term.get(term, ())
        )

    def _share_meaning_with(self, text: str, saw: Collection[str]) -> bool:
        """Only what the user stated or said counts. Of that, only what the reply saw, where that is known."""
        stated = [each for each in self._all if each.header.layer in STATED or each.content.kind == "user"]
        seen = [each for each in stated if any(id_ in saw for id_ in (each.id, *each.header.sources))] or stated
        return self._meaning.repeats(text, [each.content.text.text for each in seen if not self._is_small_talk(each)])

    @cached_property
    def _with_term(self) -> dict[str, list[tuple[Record, set[str], int]]]:
        found = defaultdict(list)
        for record in self._all:
            topic, is_a_passage = set(terms_of(record.content.text)), record.header.layer == "document"
            for term in topic:  # any reply shares a few words with some passage of a long document
                found[term].append((record, topic, max(len(topic) // 8 * is_a_passage, 3)))
        return found

    def _is_small_talk(self, record: Record) -> bool:
        text, nearness = record.content.text, _SMALL_TALK.get(record.content.kind)
        if not nearness or text.placeholders or len(text.text) > _LONGEST_SMALL_TALK:
            return False
        return self._meaning.is_small_talk(text.text, nearness)


def answers_to(cache: RecordCache, entries: Collection[str]) -> Iterator[str]:
    """The replies in the turns of these entries, whatever their words."""
    conversations = cache.index(Conversations)
    for entry in filter(None, map(cache.records.get, entries)):
        if entry.header.layer == "journal" and entry.content.kind in ("user", "relayed"):
            step, is_answered = 1, False
            while later := conversations.beside(entry, step):
                if is_a_reply(later):
                    is_answered = True
                    yield later.id
                elif is_answered or later.header.at - entry.header.at > _LONGEST_WAIT:
                    break
                step += 1


def replies_repeating(cache: RecordCache, topics: Topics, gone: Collection[str]) -> Iterator[str]:
    """The replies that could see one of `gone`, and share the words or the meaning of a topic."""
    seen, found = {*gone, *topics.forerunners}, set[str]()
    threads: set[Hashable] = set()  # in which it has come up, so that any later reply there could see it
    for entry in cache.index(Conversations).entries:
        if entry.id not in seen and is_a_reply(entry):
            text, saw = entry.content.text, set(entry.content.saw)
            is_downstream = conversation_of(entry) in threads or not found.isdisjoint(saw)
            could_see = is_downstream or not seen.isdisjoint(saw)
            if could_see and topics.are_repeated_in(text.text, terms_of(text), saw, saw_all=is_downstream):
                seen.add(entry.id)
                found.add(entry.id)
                yield entry.id
        if entry.id in seen:
            threads.add(conversation_of(entry))


def is_a_reply(record: Record) -> bool:
    return record.header.layer == "journal" and record.content.kind in ("assistant", "tool")
