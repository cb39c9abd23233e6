"""Deletion destroys keys."""

import dataclasses
from collections import Counter

import pytest

from memveil import Redacted, Redactor, StoreError
from memveil_retention._model.record import Content
from memveil_retention._records.gate import Gate
from memveil_retention._tables.data_store import DataStore
from memveil_retention._tables.key_store import SubjectRows
from support import journal

pytestmark = pytest.mark.both_databases


def failing(*_, **__):
    raise StoreError("The disk is full.")


def test_an_old_copy_of_the_data_store_revives_nothing(open_memory, place):
    with open_memory() as memory:
        memory.user("bob").record(["three"])
        gone, _ = memory.user("alice").record(["one", "two"])
    place.query("data", "CREATE TABLE old AS SELECT * FROM blobs")
    with open_memory() as memory:
        memory.user("alice").forget(gone.id)
    place.query("data", "DELETE FROM blobs")
    place.query("data", "INSERT INTO blobs SELECT * FROM old")
    assert [journal(open_memory().user(user)) for user in ["alice", "bob"]] == [["two"], ["three"]]


def test_a_deletion_is_seen_at_once_by_another_instance(open_memory):
    here, there = open_memory().user("alice"), open_memory().user("alice")
    (entry,) = here.record(["The kiln cracked"])
    assert there.recall("kiln")
    here.forget(entry.id)
    assert there.recall("kiln") == []


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("data", "UPDATE blobs SET sealed = substr(sealed, 2) WHERE id = '{0}'"),
        ("data", "UPDATE blobs SET sealed = (SELECT sealed FROM blobs WHERE id = '{1}') WHERE id = '{0}'"),
        ("keys", "UPDATE headers SET layer = 'fact' WHERE blob = '{0}'"),
    ],
)
def test_an_altered_record_is_reported_and_the_rest_is_read(open_memory, place, caplog, part, damage):
    altered, _ = open_memory(embedder=False).user("alice").record(["one", "two"])
    place.query(
        part, damage.format(*(blob for (blob,) in place.query("keys", "SELECT blob FROM headers ORDER BY position")))
    )
    alice = open_memory().user("alice")
    assert (journal(alice), alice.facts()) == (["two"], [])
    assert altered.id in caplog.text
    assert open_memory().verify().unreadable == (altered.id,)


def test_a_write_that_fails_halfway_leaves_no_trace(alice, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(SubjectRows, "advance", failing)
        with pytest.raises(StoreError):
            alice.record(["Always write to a@example.com"])
    assert not any(alice.export().values())
    assert alice.record(["b@example.com or a@example.com"])[0].text == "[EMAIL_1] or [EMAIL_2]"


def test_an_erasure_that_cannot_clear_its_rows_says_so_and_ends_at_the_next_start(
    alice, open_memory, place, monkeypatch
):
    alice.record(["one"])
    with monkeypatch.context() as broken:
        broken.setattr(DataStore, "clear_all", failing)
        receipt = alice.erase()
    assert not receipt.complete
    assert "data store" in receipt.not_reached[0]
    open_memory()
    assert place.query("data", "SELECT count(*) FROM blobs") == [(0,)]


def test_only_the_redactors_output_passes_the_gate():
    with pytest.raises(TypeError, match="redactor"):
        Redacted(("raw text",))
    with pytest.raises(TypeError, match="redactor"):
        dataclasses.replace(Redactor(entity_model=None).redact("Hello"), parts=("raw text",))
    with pytest.raises(TypeError, match="redactor"):
        Gate(None, Counter())._seal(None, Content(text="raw text"))
