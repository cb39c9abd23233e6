"""Deletion on request: destroy the keys in one transaction, clear the rows that they opened, read back, and sign."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from typing import Concatenate, ParamSpec

from memveil_redaction._runtime.tracing import observed
from memveil_retention._deletion.external import ExternalErasures
from memveil_retention._deletion.receipts import ReceiptDraft, Receipts
from memveil_retention._errors import Erased, OnHold, Overtaken
from memveil_retention._model.receipt import Receipt
from memveil_retention._model.subject import Subject
from memveil_retention._purging.purger import NOT_CLEARED, Purger
from memveil_retention._records.store import RecordStore
from memveil_retention._records.transaction import Outcome, Transaction
from memveil_retention._tables.key_store import SubjectRows
from memveil_retention._tables.reserve import Reserve
from memveil_retention._teams import Teams

Choose = Callable[[Transaction], None]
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


Arguments = ParamSpec("Arguments")


def _a_deletion(
    method: Callable[Concatenate["Erasure", Arguments], Receipt],
) -> Callable[Concatenate["Erasure", Arguments], Receipt]:
    """It has a span, and the room that is reserved on the disk."""

    @wraps(method)
    def delete(self: "Erasure", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Receipt:
        with observed("erasure") as counts, self._reserve.lent():
            receipt = method(self, *args, **kwargs)
            counts.update(records=sum(receipt.deleted.values()), complete=receipt.complete)
            return receipt

    return delete


class Erasure:
    """`user` is the id of the subject's user, where the request names one."""

    def __init__(
        self,
        store: RecordStore,
        purger: Purger,
        teams: Teams,
        external: ExternalErasures,
        receipts: Receipts,
        reserve: Reserve,
    ) -> None:
        self._store = store
        self._purger = purger
        self._teams = teams
        self._external = external
        self._receipts = receipts
        self._reserve = reserve

    @_a_deletion
    def forget(
        self,
        subject: Subject | None,
        user: str | None,
        choose: Choose,
        *,
        soft: bool = False,
        reference: str | None = None,
        afterwards: Afterwards = tuple,
        keeps: Afterwards = tuple,
    ) -> Receipt:
        """Let `choose` delete some of a subject's records. `keeps` runs last, and says what it has put back."""
        draft = ReceiptDraft("hide" if soft else "forget", reference)
        if subject:
            try:
                with suppress(Erased):
                    self._forget(draft, subject, choose, soft=soft)
            except OnHold:
                return self._refuse(draft, subject)
        draft.left(*afterwards())
        draft.kept += keeps()
        return self._close(draft, user)

    def forget_a_part(self, subject: Subject, choose: Choose) -> ReceiptDraft | None:
        """One subject's share of a request that spans many. None if they are under a legal hold."""
        draft = ReceiptDraft("forget", None)
        try:
            with suppress(Erased), self._reserve.lent():
                self._forget(draft, subject, choose, soft=False)
        except OnHold:
            self._store.audit.log("forget refused", subject)
            return None
        return draft

    @_a_deletion
    def sign(self, draft: ReceiptDraft) -> Receipt:
        """The one receipt of such a request."""
        self._store.audit.log("forget a third party", None, draft.deleted)
        return self._close(draft, None, always_kept=True)

    @_a_deletion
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
        store, draft = self._store, ReceiptDraft("erase", reference)
        digest = subject.digest if subject else None if user is None else store.keyring.digest("user", user)
        with_teams = self._with_teams(subject) if subject else []
        with store.keys.write(digest) as connection:
            current = store.keyring.get(connection, subject.id) if subject else None
            if unchanged and current and subject and current.version != subject.version:
                raise Overtaken
            if digest and store.consent.after_erasure(connection, digest, stop=stop):
                draft.kept.append(_MARKER)
            if not (current and current.on_hold):
                draft.deleted = SubjectRows(connection, current).erase() if current else Counter()
                owed = {} if is_a_team else self._external.queue(connection, user)
                # The event has no alias, since the receipt would tie that to the user.
                store.audit.append(connection, "erase", None, draft.deleted)
        if current and current.on_hold:
            return self._refuse(draft, current)
        draft.kept += with_teams
        if stop and digest:
            self._clear(draft, digest)  # which puts the refusal in the ledger
        if subject:
            self._clear(draft, subject.id)
            draft.complete &= self._is_gone(subject)
        draft.left(*afterwards())
        self._erase_externally(draft, owed, _UNNAMED if user is None else _RETRIED)
        return self._close(draft, user, always_kept=bool(current))

    def preview(self, subject: Subject, choose: Choose) -> Outcome:
        """What `forget` would do."""
        outcome = Outcome([], [], set(), [], {})
        self._open_the_journal(subject)
        with suppress(Erased), self._store.transaction(subject) as transaction:
            choose(transaction)
            outcome = transaction.outcome()
            raise Erased  # so that nothing is committed
        return outcome

    def _forget(self, draft: ReceiptDraft, subject: Subject, choose: Choose, *, soft: bool) -> None:
        store = self._store
        self._open_the_journal(subject)
        with store.transaction(subject, draft.request) as transaction:
            if transaction.cache.subject.on_hold:
                raise OnHold
            transaction.soft = soft
            choose(transaction)
        draft.deleted = transaction.counts
        draft.complete &= transaction.remains.is_complete
        draft.not_reached += transaction.remains.not_reached
        draft.kept += transaction.remains.kept
        if soft:
            draft.complete &= not transaction.counts
            draft.kept.append(_RESTORABLE)
            return
        self._clear(draft, subject.id)
        with store.keys.read() as connection:
            keys = SubjectRows(connection, subject).ids() & {header.id for header in transaction.destroyed}
        draft.complete &= not keys and not store.data.fetch(subject.id, (header.blob for header in transaction.retired))

    def _open_the_journal(self, subject: Subject) -> None:
        """Before other writers are made to wait."""
        with self._store.read(subject) as cache:
            cache.open_all()

    def _clear(self, draft: ReceiptDraft, owner: str) -> None:
        """Sealed checkpoints that are out of reach have no key, so they are only named."""
        self._store.caches.drop(owner)
        notes = self._purger.run(owner)
        draft.complete &= NOT_CLEARED not in notes
        draft.not_reached += notes

    def _is_gone(self, subject: Subject) -> bool:
        store = self._store
        with store.keys.read() as connection:
            rows = SubjectRows(connection, subject)
            keys = store.keyring.get(connection, subject.id) or rows.ids() or rows.threads()
        return not keys and not store.data.holds_any(subject.id)

    def _with_teams(self, member: Subject) -> list[str]:
        teams = self._teams
        written = ((each.team_name, teams.contributions(each)) for each in teams.of(member))
        return [_WITH_THE_TEAM.format(len(ids), name, ", ".join(ids)) for name, ids in written if ids]

    def _erase_externally(self, draft: ReceiptDraft, owed: Mapping[str, str], remedy: str) -> None:
        done = self._external.run(owed) if owed else set()
        draft.reached += [_APP_STORE.format(name) for id_, name in owed.items() if id_ in done]
        draft.left(*(_APP_STORE.format(name) + remedy for id_, name in owed.items() if id_ not in done))

    def _refuse(self, draft: ReceiptDraft, subject: Subject) -> Receipt:
        self._store.audit.log(f"{draft.request} refused", subject)
        draft.complete, draft.reached, draft.kept = False, [], [_ON_HOLD, *draft.kept]
        return self._close(draft, None)

    def _close(self, draft: ReceiptDraft, user: str | None, *, always_kept: bool = False) -> Receipt:
        """Threads in clear are always named. They leave the request undone only if one is this user's.

        So is a pooled memory, which leaves it undone if end users may have written to it.
        """
        if savers := [saver for saver in self._purger.savers if saver.has_unadopted(None)]:
            draft.not_reached.append(_UNADOPTED)
            draft.complete &= user is None or not any(saver.has_unadopted(user) for saver in savers)
        if pooled := self._store.key_owners.pooled():
            draft.not_reached.append(_POOLED)
            draft.complete &= user is None or not any(each.is_mixed and each.identity != user for each in pooled)
        return self._receipts.issue(draft, always_kept=always_kept)
