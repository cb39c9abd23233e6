"""The audit log's tail on a server, and its retention."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select

from memveil import Policy, Retention
from memveil_retention._subjects import audit
from memveil_retention._tables.schema import keyring

A_MONTH = Retention(audit=Policy(timedelta(30), grace=timedelta()), sweep_every=None)


@pytest.fixture
def memory(open_memory, monkeypatch):
    monkeypatch.setattr(audit, "_TAIL_SECONDS", 3600)
    return open_memory(background=False, retention=A_MONTH, embedder=False)


def write(user):
    return user.record([("assistant", "Hello")])


def rows(place, table):
    return [event for (event,) in place.query("keys", f"SELECT event FROM {table} ORDER BY at")]


@pytest.mark.postgresql
def test_a_write_waits_for_no_shared_row_and_a_deletion_is_chained_at_once(memory, alice, place, clock):
    with ThreadPoolExecutor(1) as pool, memory._store.keys.write(None) as connection:
        connection.execute(select(keyring).with_for_update())
        (entry,) = pool.submit(write, alice).result(20)
    assert (rows(place, "audit"), rows(place, "audit_tail")) == (["create"], ["write"])
    clock.advance(seconds=1)
    alice.forget(entry.id)
    assert (sorted(rows(place, "audit")), rows(place, "audit_tail")) == (["create", "forget", "write"], [])
    assert memory.verify().sound


@pytest.mark.postgresql
def test_writers_chain_the_tail_when_it_is_due(memory, alice, place, monkeypatch):
    write(alice)
    monkeypatch.setattr(audit, "_TAIL_SECONDS", 0)
    write(alice)
    assert rows(place, "audit_tail") == []


@pytest.mark.postgresql
def test_an_edit_in_the_tail_shows(memory, alice, place):
    write(alice)
    place.query("keys", "UPDATE audit_tail SET counts = '{}'")
    assert memory.verify().audit_breaks_at == 2


@pytest.mark.both_databases
@pytest.mark.parametrize(
    ("damage", "at"),
    [(None, None), ("DELETE FROM audit WHERE number = 4", 4), ("UPDATE keyring SET audit_floor = NULL", 1)],
)
def test_old_events_expire_and_the_chain_is_still_verified(memory, alice, place, clock, damage, at):
    for days in (0, 20, 0, 20):
        write(alice)
        clock.advance(days=days)
    list(memory.audit())
    assert memory.sweep() == {"audit": 3}
    assert [event.number for event in memory.audit()] == [4, 5]
    if damage:
        place.query("keys", damage)
    assert memory.verify().audit_breaks_at == at


def test_by_default_and_under_a_legal_hold_no_event_expires(open_memory, memory, alice, clock):
    alice.legal_hold()
    clock.advance(days=4000)
    assert memory.sweep() == {}
    alice.release_hold()
    clock.advance(days=4000)
    assert open_memory().sweep() == {}
    assert memory.sweep() == {"audit": 3}
    write(alice)
    assert memory.verify().sound


def test_expiry_hides_no_edit(memory, alice, place, clock):
    write(alice)
    place.query("keys", "UPDATE audit SET counts = '{}' WHERE number = 2")
    clock.advance(days=31)
    memory.sweep()
    assert memory.verify().audit_breaks_at == 2
