"""Deletion on request: destroy the keys in one transaction, clear the rows that they opened, read back, and sign."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from memveil_retention._change import Change, Outcome
from memveil_retention._deletion.clearing import NOT_CLEARED
from memveil_retention._deletion.receipt import Receipt
from memveil_retention._deletion.receipts import Account
from memveil_retention._errors import Erased, OnHold, Overtaken
from memveil_retention._subject import Subject
from memveil_retention._tables.key_store import SubjectRows

if TYPE_CHECKING:
    from memveil_retention._store import Store

Choose = Callable[[Change], None]
Afterwards = Callable[[], Sequence[str]]  # runs once the keys are gone, and says what it could not reach

_UNADOPTED = "Threads from before the saver was wrapped, which are in clear. Adopt them, and delete again."
_POOLED = (
    "The pooled memory of a LangGraph server's API key, which may hold any user's words. `memveil doctor` says how to "
    "erase it."
)
_APP_STORE = "The app's store {!r}."
_RETRIED = " It is tried again at each sweep, and the user's id stays sealed for that until it succeeds."
_UNNAMED = " This request named no user id to give it. Erase the user by id."
_ON_HOLD = "Everything: the user is under a legal hold, so nothing was deleted."
_MARKER = "A marker that this user is not to be remembered: a keyed digest of their id, with no content."
_WITH_THE_TEAM = "{} fact(s) or document(s) that they wrote for the team {!r}, no longer under their name: {}."
_RESTORABLE = "What was deleted is hidden, and can be restored until its grace ends. A sweep then destroys it."


class Erasure:
    """`user` is the id of the subject's user, where the request names one."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def forget(
        self,
        subject: Subject | None,
        user: str | None,
        choose: Choose,
        *,
        soft: bool = False,
        reference: str | None = None,
        afterwards: Afterwards = tuple,
    ) -> Receipt:
        """Let `choose` delete some of a subject's records."""
        account = Account("hide" if soft else "forget", reference)
        if subject:
            try:
                with suppress(Erased):
                    self._forget(account, subject, choose, soft=soft)
            except OnHold:
                return self._refuse(account, subject)
        account.left(*afterwards())
        return self._close(account, user)

    def erase(
        self,
        subject: Subject | None,
        user: str | None,
        *,
        stop: bool = False,
        reference: str | None = None,
        unchanged: bool = False,
        is_a_team: bool = False,
        afterwards: Afterwards = tuple,
    ) -> Receipt:
        """Destroy a subject's mapping and every key. With `unchanged`, raise `Overtaken` if it was written to since."""
        store, account = self._store, Account("erase", reference)
        digest = subject.digest if subject else None if user is None else store.keyring.digest("user", user)
        with_teams = self._with_teams(subject) if subject else []
        with store.keys.write(digest) as connection:
            current = store.keyring.get(connection, subject.id) if subject else None
            if unchanged and current and subject and current.version != subject.version:
                raise Overtaken
            if digest and store.consent.after_erasure(connection, digest, stop=stop):
                account.kept.append(_MARKER)
            if not (current and current.on_hold):
                account.deleted = SubjectRows(connection, current).erase() if current else Counter()
                errands = {} if is_a_team else store.errands.queue(connection, user)
                store.audit.append(
                    connection, "erase", None, account.deleted
                )  # an alias would be unmasked by its receipt
        if current and current.on_hold:
            return self._refuse(account, current)
        account.kept += with_teams
        if stop and digest:
            self._clear(account, digest)  # which puts the refusal in the ledger
        if subject:
            self._clear(account, subject.id)
            account.complete &= self._is_gone(subject)
        account.left(*afterwards())
        self._run_errands(account, errands, _UNNAMED if user is None else _RETRIED)
        return self._close(account, user, always_kept=bool(current))

    def preview(self, subject: Subject, choose: Choose) -> Outcome:
        """What `forget` would do."""
        outcome = Outcome([], [], 0, [])
        with suppress(Erased), self._store.change(subject) as change:
            choose(change)
            outcome = change.outcome()
            raise Erased  # so that nothing is committed
        return outcome

    def _forget(self, account: Account, subject: Subject, choose: Choose, *, soft: bool) -> None:
        store = self._store
        with store.change(subject, account.request) as change:
            if change.shelf.subject.on_hold:
                raise OnHold
            change.soft = soft
            choose(change)
        account.deleted = change.counts
        account.complete &= change.remains.is_complete
        account.not_reached += change.remains.not_reached
        account.kept += change.remains.kept
        if soft:
            account.complete &= not change.counts
            account.kept.append(_RESTORABLE)
            return
        self._clear(account, subject.id)
        with store.keys.read() as connection:
            keys = SubjectRows(connection, subject).ids() & {header.id for header in change.destroyed}
        account.complete &= not keys and not store.data.fetch(subject.id, (header.blob for header in change.retired))

    def _clear(self, account: Account, owner: str) -> None:
        """Sealed checkpoints that are out of reach have no key, so they are only named."""
        self._store.cache.drop(owner)
        notes = self._store.clearing.run(owner)
        account.complete &= NOT_CLEARED not in notes
        account.not_reached += notes

    def _is_gone(self, subject: Subject) -> bool:
        store = self._store
        with store.keys.read() as connection:
            keys = store.keyring.get(connection, subject.id) or SubjectRows(connection, subject).ids()
        return not keys and not store.threads.all(subject) and not store.data.holds_any(subject.id)

    def _with_teams(self, member: Subject) -> list[str]:
        teams = self._store.teams
        written = ((each.team_name, teams.contributions(each)) for each in teams.of(member))
        return [_WITH_THE_TEAM.format(len(ids), name, ", ".join(ids)) for name, ids in written if ids]

    def _run_errands(self, account: Account, errands: Mapping[str, str], remedy: str) -> None:
        done = self._store.errands.run(errands) if errands else set()
        account.reached += [_APP_STORE.format(name) for id_, name in errands.items() if id_ in done]
        account.left(*(_APP_STORE.format(name) + remedy for id_, name in errands.items() if id_ not in done))

    def _refuse(self, account: Account, subject: Subject) -> Receipt:
        self._store.audit.log(f"{account.request} refused", subject)
        account.complete, account.reached, account.kept = False, [], [_ON_HOLD, *account.kept]
        return self._close(account, None)

    def _close(self, account: Account, user: str | None, *, always_kept: bool = False) -> Receipt:
        """Threads in clear are always named. They leave the request undone only if one is this user's.

        So is a pooled memory, which leaves it undone if end users may have written to it.
        """
        if savers := [saver for saver in self._store.clearing.savers if saver.has_unadopted(None)]:
            account.not_reached.append(_UNADOPTED)
            account.complete &= user is None or not any(saver.has_unadopted(user) for saver in savers)
        if pooled := self._store.key_owners.pooled():
            account.not_reached.append(_POOLED)
            account.complete &= user is None or not any(each.is_mixed and each.identity != user for each in pooled)
        return self._store.receipts.issue(account, always_kept=always_kept)
