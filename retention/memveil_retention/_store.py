"""A whole store: its records, and the threads, teams, jobs and deletions that are built on them."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime

from memveil_redaction._errors import InputError
from memveil_retention._deletion.erasure import Erasure
from memveil_retention._deletion.external import ExternalErasures
from memveil_retention._deletion.receipts import Receipts
from memveil_retention._jobs import Jobs
from memveil_retention._keys.master_key import GivenKey, KeySource
from memveil_retention._model.policy import Retention
from memveil_retention._purging.ledgers import Ledgers
from memveil_retention._purging.purger import Purger
from memveil_retention._records.store import RecordStore, Upgrade
from memveil_retention._tables.copying import WorkingCopy
from memveil_retention._tables.location import Location, databases_at, path_at
from memveil_retention._tables.reserve import Reserve
from memveil_retention._tables.thread_rows import CallLog, CheckpointRows
from memveil_retention._tables.vectors import VectorRows
from memveil_retention._teams import Teams
from memveil_retention._threads import Threads


class Store(RecordStore):
    """One that is opened on a `WorkingCopy` has no ledger, and finishes no deletion by itself."""

    def __init__(
        self,
        location: Location | WorkingCopy,
        *,
        key: GivenKey = None,
        keystore: Location | None = None,
        ledger: Location | None = None,
        retention: Retention | Location | None = None,
        opt_in: bool = False,
        long_notes: bool = False,
        clock: Callable[[], datetime] | None = None,
        upgrade: Upgrade | None = None,
    ) -> None:
        if not isinstance(retention, Retention | str | os.PathLike | None):
            raise InputError("retention= takes a Retention, or the path of a TOML file.")
        policies = Retention.from_toml(retention) if isinstance(retention, str | os.PathLike) else retention
        policies = replace(policies or Retention(), _notes_outlast_a_short_journal=True) if long_notes else policies
        keys, blobs = location if isinstance(location, WorkingCopy) else databases_at(location, keystore)
        self.reserve = Reserve(*(() if isinstance(location, WorkingCopy) else (keys, blobs)))
        with self.reserve.lent(), ExitStack() as on_failure:
            on_failure.callback(keys.close)
            on_failure.callback(blobs.close)
            super().__init__(
                keys, blobs, KeySource(key), policies or Retention(), clock, opt_in=opt_in, upgrade=upgrade
            )
            path = None if ledger is None else path_at(ledger)
            self.ledgers = None if isinstance(location, WorkingCopy) else Ledgers(keys, self.keyring.store, path)
            self.purger = Purger(keys, self.data, self.ledgers)
            if self.ledgers:
                self.ledgers.keep_up(may_be_ahead=self.purger.was_cut_short())
                self.purger.run()
            on_failure.pop_all()
        self.vectors, self.checkpoints, self.calls = VectorRows(blobs), CheckpointRows(blobs), CallLog(blobs)
        self.threads, self.teams, self.jobs = Threads(self, self.purger), Teams(self), Jobs(self)
        self.external, self.receipts = ExternalErasures(self), Receipts(self)
        self.erasure = Erasure(self, self.purger, self.teams, self.external, self.receipts, self.reserve)

    def set_consent(self, user: str, *, given: bool) -> None:
        self.consent.set(user, given=given)
        self.purger.run(self.keyring.digest("user", user))  # which puts a refusal in the ledger

    def ping(self) -> None:
        """Raises `Unavailable`, or hangs, unless both databases would take a write."""
        for database in (self.keys, self.blobs):
            with database.write(None):
                pass

    def keep_the_ledger_up(self) -> None:
        """From time to time, since another process may have noted a deletion in a ledger of its own."""
        if self.ledgers:
            self.ledgers.keep_up()
