"""What a deletion leaves that may still tell of what was forgotten, for its preview and its receipt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from memveil._services.forgetting.choosing import WRITTEN
from memveil._services.forgetting.meaning import Meaning
from memveil._services.forgetting.mentions import Mentions
from memveil._services.forgetting.replies import Topics, is_a_reply
from memveil._text.mentions import unescaped
from memveil._text.terms import terms_in
from memveil_retention._interface.records import Record

if TYPE_CHECKING:
    from memveil_retention._interface.store import Transaction

_PARAPHRASE = "A far paraphrase or translation in a later reply, which is not recognised and may remain."
_UNREAD = "The meaning of {} clause(s) of replies, which were compared by their words alone."
_POSSIBLE = (
    "{} record(s) that possibly mention the value, as by a shared surname or another form of a word. The preview lists "
    "them; forget each by its id."
)
_SAME_WORDS = "{} that hold(s) the same words. Forget each by its id, or with mentioning=."
_NOUNS = {"item": "item(s)", "card": "card(s)", "fact": "team fact(s)"}


def note_paraphrases(transaction: Transaction, meaning: Meaning) -> None:
    if transaction.outcome().touches_a_record:
        transaction.remains.not_reached.append(_PARAPHRASE)
    if meaning.unread:
        transaction.remains.not_reached.append(_UNREAD.format(len(meaning.unread)))


def note_possible_mentions(transaction: Transaction, mentions: Mentions) -> None:
    """One that is likely leaves the request incomplete. A namesake does not."""
    left = [each for each in _left(transaction) if each.header.layer not in ("summary", "change")]
    likely = {each.id for each in left if mentions.likely_holds(each)}
    if possible := [each for each in left if each.id in likely or mentions.may_hold(each)]:
        transaction.remains.possible += possible
        transaction.remains.kept.append(_POSSIBLE.format(len(possible)))
        transaction.remains.is_complete &= not likely


def note_the_same_words(transaction: Transaction, meaning: Meaning, of_teams: Sequence[Record]) -> None:
    """Items, cards and teams' facts are not derived from what the user said, so lineage does not reach them."""
    topics = Topics([each for each in transaction.outcome().destroyed if not is_a_reply(each)], meaning)
    own = (each for each in _left(transaction) if each.header.layer in ("item", "card"))
    note_kept(transaction, [*own, *of_teams], lambda record: topics.share_words_with(_words_of(record)))


def note_kept(
    transaction: Transaction, records: Iterable[Record], has_the_words: Callable[[Record], bool] = bool
) -> None:
    versions = {(each.header.layer, each.header.restates or each.id) for each in records if has_the_words(each)}
    for layer, count in sorted(Counter(layer for layer, _ in versions).items()):
        transaction.remains.kept.append(_SAME_WORDS.format(f"{count} {_NOUNS[layer]}"))


def _left(transaction: Transaction) -> list[Record]:
    outcome = transaction.outcome()
    gone = {each.id for each in (*outcome.destroyed, *outcome.revised)}
    return [each for each in transaction.cache.records.values() if each.header.layer in WRITTEN and each.id not in gone]


def _words_of(record: Record) -> list[str]:
    """Without placeholders, since a team numbers its own."""
    return [term for term in terms_in(unescaped(record.content.text.text)) if term[0] != "["]
