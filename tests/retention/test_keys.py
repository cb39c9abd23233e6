"""Deletion destroys keys."""

import dataclasses
import shutil
from collections import Counter

import pytest

from memveil import Redacted, Redactor, StoreError
from memveil_retention.data_store import DataStore
from memveil_retention.gate import Gate
from memveil_retention.key_store import SubjectRows
from memveil_retention.record import Content
from support import journal, query


def failing(*_, **__):
    raise StoreError("The disk is full.")


def test_an_old_copy_of_the_data_store_revives_nothing(open_memory, folder, tmp_path):
    with open_memory() as memory:
        memory.user("bob").record(["three"])
        gone, _ = memory.user("alice").record(["one", "two"])
    shutil.copy(folder / "data.db", tmp_path / "old.db")
    with open_memory() as memory:
        memory.user("alice").forget(gone.id)
    shutil.copy(tmp_path / "old.db", folder / "data.db")
    assert [journal(open_memory().user(user)) for user in ["alice", "bob"]] == [["two"], ["three"]]


def test_a_deletion_is_seen_at_once_by_another_instance(open_memory):
    here, there = open_memory().user("alice"), open_memory().user("alice")
    (entry,) = here.record(["The kiln cracked"])
    assert there.recall("kiln")
    here.forget(entry.id)
    assert there.recall("kiln") == []


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("data.db", "UPDATE blobs SET sealed = zeroblob(80) WHERE rowid = 1"),
        ("data.db", "UPDATE blobs SET sealed = (SELECT sealed FROM blobs WHERE rowid = 2) WHERE rowid = 1"),
        ("keys/keys.db", "UPDATE headers SET layer = 'fact' WHERE rowid = 1"),
    ],
)
def test_an_altered_record_is_reported_and_the_rest_is_read(open_memory, folder, caplog, file, damage):
    altered, _ = open_memory().user("alice").record(["one", "two"])
    query(folder / file, damage)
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
    alice, open_memory, folder, monkeypatch
):
    alice.record(["one"])
    with monkeypatch.context() as broken:
        broken.setattr(DataStore, "clear_all", failing)
        receipt = alice.erase()
    assert not receipt.complete
    assert "data store" in receipt.not_reached[0]
    open_memory()
    assert query(folder / "data.db", "SELECT count(*) FROM blobs") == [(0,)]


def test_only_the_redactors_output_passes_the_gate():
    with pytest.raises(TypeError, match="redactor"):
        Redacted(("raw text",))
    with pytest.raises(TypeError, match="redactor"):
        dataclasses.replace(Redactor(entity_model=None).redact("Hello"), parts=("raw text",))
    with pytest.raises(TypeError, match="redactor"):
        Gate(None, Counter())._seal(None, Content(text="raw text"))
