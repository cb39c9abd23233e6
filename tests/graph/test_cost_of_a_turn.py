"""What a warm turn asks of the databases and the redactor."""

import pytest
from sqlalchemy import event

from memveil import InputError
from memveil._services.forgetting.deletion import Selection
from memveil_redaction._engine import Engine
from support import Agent


@pytest.fixture
def statements(memory):
    seen = []
    for database in (memory._store.keys, memory._store.blobs):
        event.listen(
            database._engine, "before_cursor_execute", lambda _c, _k, sql, *_: seen.append(" ".join(sql.split()))
        )
    return seen


@pytest.fixture
def memory(open_memory):
    return open_memory(background=False, embedder=False)


@pytest.mark.parametrize("has_a_checkpointer", [False, True])
def test_a_turn_redacts_once_and_commits_once(memory, statements, monkeypatch, has_a_checkpointer):
    agent = Agent(memory, memory.checkpointer() if has_a_checkpointer else None)
    agent.say("I prefer aisle seats.", thread="t")
    agent.say("Find me a flight.", thread="t")
    passes, redact = [], Engine.redact_turn
    monkeypatch.setattr(Engine, "redact_turn", lambda *given: passes.append(given) or redact(*given))
    statements.clear()
    assert "aisle" in agent.say("And a hotel?", thread="t")
    assert sum(engine is memory._settings.redactor for engine, *_ in passes) == 1  # a checkpointer's runs no model
    assert sum(each.startswith("SELECT subjects.") for each in statements) <= 3  # in inject, prompt and the commit
    assert sum(each.startswith("SELECT threads.") for each in statements) <= 2
    assert sum(each.startswith("UPDATE subjects") for each in statements) == 1


def test_a_bad_argument_and_a_preview_leave_the_cache_as_it_is(memory, alice, statements):
    alice.record(["I prefer aisle seats."])
    alice.facts()
    statements.clear()
    with pytest.raises(InputError):
        alice.pin("no such fact")
    alice._deletion.preview(alice._subject(), Selection(mentioning="aisle"))
    assert len(alice.facts()) == 1
    assert not any("FROM blobs" in each for each in statements)
    memory._store.caches.clear()  # the control
    alice.facts()
    assert any("FROM blobs" in each for each in statements)
