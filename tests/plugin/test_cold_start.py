"""A new process opens only the entries that it needs, and finds the rest by the stored index."""

import pytest

from memveil import Redactor
from memveil_retention._model.subject import Subject
from support import Agent, facts

pytestmark = pytest.mark.both_databases

OPTIONS = {"redactor": Redactor(entity_model=None)}
WORDS = ["invoice", "kettle", "flight", "report", "garden", "printer", "budget"]


class Letters:
    def embed_query(self, text):
        return [text.count(letter) for letter in "abcdefghijklmnopqrstuvwxyz"]

    def embed_documents(self, texts):
        return [*map(self.embed_query, texts)]


@pytest.fixture
def reopen(open_memory):
    return lambda **options: open_memory(embedder=Letters(), **OPTIONS, **options)


@pytest.fixture
def warm(reopen):
    """600 entries of two agents, which fill two segments."""
    for n, scope in enumerate([None, "chef", None]):
        said = [("assistant", f"The {WORDS[at % 7]} came in week {at}.") for at in range(199)]
        (alice := reopen(scope=scope).user("alice")).record(
            [*said, ("assistant", ["zebra stripes", "okapi", "tapir"][n])], thread=n % 2
        )
    alice.remember("I am allergic to peanuts")
    alice.recall("zebra")
    return alice


@pytest.fixture
def opened(monkeypatch):
    ids, open_ = [], Subject.open

    def counted(self, header, *rest):
        ids.extend([header.id] * (header.layer == "journal"))
        return open_(self, header, *rest)

    monkeypatch.setattr(Subject, "open", counted)
    return ids


def segments(place):
    return place.query("data", "SELECT segment, sealed FROM indexes ORDER BY segment")


def test_facts_and_a_write_open_no_earlier_entry(warm, reopen, opened):
    alice = reopen().user("alice")
    assert facts(alice) == ["I am allergic to peanuts"]
    (entry,) = alice.record(["Hello"], thread="new")
    assert opened == [entry.id]
    assert len(alice.entries()) == 401
    assert len(opened) == 601


def test_a_first_turn_opens_few_entries_and_finds_what_a_warm_process_does(warm, reopen, opened):
    memory = reopen()
    assert "zebra stripes" in Agent(memory).say("Any word of zebra stripes?", user="alice")
    assert len(opened) < 200
    for query in ["zebra", "kettle in week 8", "printer"]:
        assert memory.user("alice").recall(query) == warm.recall(query)


def test_a_segment_no_longer_opens_once_any_of_its_entries_is_forgotten(warm, reopen, place):
    def usable():
        store = reopen()._store
        with store.read(store.find("alice")) as cache:
            return [entries[0].header.segment for entries, _ in cache.stored_indexes.load("terms 1")]

    store, other = warm._store, reopen().user("alice")
    subject, zebra = (
        store.find("alice"),
        next(each for each in other.recall("zebra stripes") if each.text == "zebra stripes"),
    )
    before = store.data.indexes(subject.id, "terms 1")
    assert usable() == [0, 1]
    warm.forget(zebra.id)
    assert {number for number, _ in segments(place)} == {1}
    store.data.put_indexes(subject.id, "terms 1", before)  # as from an old copy of the data store
    assert usable() == [1]
    assert "zebra stripes" not in [hit.text for hit in other.recall("zebra stripes")]
    warm.erase()
    assert segments(place) == []


def test_an_entry_that_was_altered_is_left_out_when_it_is_first_read(warm, reopen, place):
    (zebra,) = warm.recall("zebra stripes", 1)
    ((blob,),) = place.query("keys", f"SELECT blob FROM headers WHERE id = '{zebra.id}'")
    place.query("data", f"DELETE FROM blobs WHERE id = '{blob}'")
    memory = reopen()
    assert zebra.id not in [hit.id for hit in memory.user("alice").recall("zebra stripes")]
    assert memory.verify().unreadable == (zebra.id,)
