"""Random histories, against a plain model of what should be readable."""

import os
import tempfile
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from memveil import Memory, Policy, Redactor, Retention, Throttle
from support import Clock

KEEP, GRACE = {"journal": timedelta(10), "fact": timedelta(20)}, timedelta(5)
USERS = st.sampled_from(["alice", "bob"])


@dataclass
class Row:
    user: str
    layer: str
    entry: str
    text: str
    since: datetime
    hidden: datetime | None = None

    def is_past(self, now, grace=timedelta()):
        return now - self.since >= KEEP[self.layer] + grace or (self.hidden is not None and now - self.hidden >= grace)


class Histories(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.clock, self.folder, self.rows, self.said = Clock(), tempfile.TemporaryDirectory(), [], 0
        retention = Retention(**{layer: Policy(keep, GRACE) for layer, keep in KEEP.items()}, sweep_every=None)
        options = {
            "key": os.urandom(32),
            "clock": self.clock,
            "throttle": Throttle(idle=None),
            "retention": retention,
            "notes": False,
            "ledger": f"{self.folder.name}/ledger",
        }
        # One writes and the other reads, as two processes would.
        self.writer, self.reader = (Memory(location, redactor=Redactor(entity_model=None), **options) for _ in "ab")

    def teardown(self):
        self.writer.close()
        self.reader.close()
        self.folder.cleanup()

    def entries(self):
        return [row for row in self.rows if row.layer == "journal"]

    @rule(user=USERS, topic=st.sampled_from(["jazz", "tea", None]))
    def record(self, user, topic):
        self.said += 1
        text = f"I love {topic}. What is 2 + {self.said}?" if topic else f"What is 2 + {self.said}?"
        (entry,) = self.writer.user(user).record([text])
        self.rows.append(Row(user, "journal", entry.id, text, self.clock()))
        if topic:
            self.rows.append(Row(user, "fact", entry.id, f"I love {topic}", self.clock()))

    @rule(user=USERS)
    def consolidate(self, user):
        self.writer.user(user).consolidate()

    @precondition(entries)
    @rule(data=st.data(), soft=st.booleans())
    def forget(self, data, soft):
        entry = data.draw(st.sampled_from(self.entries()))
        self.writer.user(entry.user).forget(entry.entry, soft=soft)
        for row in [row for row in self.rows if row.entry == entry.entry]:
            row.hidden = row.hidden or self.clock()
            if not soft:
                self.rows.remove(row)

    @rule(user=USERS)
    def restore(self, user):
        self.writer.user(user).restore()
        for row in self.rows:
            if row.user == user and row.is_past(self.clock()) and not row.is_past(self.clock(), GRACE):
                row.hidden = None
                row.since = self.clock() if row.is_past(self.clock()) else row.since

    @rule()
    def sweep(self):
        left = [row for row in self.rows if not row.is_past(self.clock(), GRACE)]
        assert sum(self.writer.sweep().values()) == len(self.rows) - len(left)
        self.rows = left

    @rule(user=USERS)
    def erase(self, user):
        assert self.writer.user(user).erase().complete
        self.rows = [row for row in self.rows if row.user != user]

    @rule(hours=st.sampled_from([25, 97, 241]))
    def time_passes(self, hours):
        self.clock.advance(hours=hours)

    @invariant()
    def both_read_the_same(self):
        for user in ["alice", "bob"]:
            live = [row for row in self.rows if row.user == user and not row.is_past(self.clock())]
            read = self.reader.user(user)
            assert {hit.text for hit in read.recall("What is 2 + 2?", 1000)} == {
                row.text for row in live if row.layer == "journal"
            }
            sources = {(fact.text, source) for fact in read.facts() for source in fact.sources}
            assert sources == {(row.text, row.entry) for row in live if row.layer == "fact"}


@pytest.mark.both_databases
def test_histories(place):
    runs = settings(settings.get_profile("quick"), max_examples=12, stateful_step_count=30)
    run_state_machine_as_test(lambda: Histories(place.another().location), settings=runs)
