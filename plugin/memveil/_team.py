"""One team's memory."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from memveil._arguments import check_moment, identifier
from memveil._owner import MemoryOwner
from memveil._records.facts.index import FactIndex, current_facts, pending_facts
from memveil._results import Fact, StoredDocument, TeamChange
from memveil._services import curating, team_log
from memveil._services.export import export
from memveil._services.forgetting.deletion import Selection
from memveil._services.statements import write_fact
from memveil._text.mentions import Mention
from memveil._text.words import is_in_the_first_person
from memveil._user import User
from memveil_redaction import InputError
from memveil_retention import Receipt, StoreError
from memveil_retention._interface.records import Erased, FactAttributes, Record, Subject

if TYPE_CHECKING:
    from memveil._recall.recall import Recall
    from memveil_retention._interface.store import Transaction

_TAG = "TEAM_"

Member = str | User


class AccessError(InputError):
    """This user may not do that in this team. Nothing was changed."""


class Team(MemoryOwner):
    """Made only by `Memory.team`. Its members' prompts inherit its facts and documents, and nobody else's do.

        qa = memory.team("qa")
        qa.add("alice", role="writer")
        qa.remember("Releases freeze on Thursdays", by="alice", why="Agreed in the retro")

    The app decides who is a member. Nothing of a member's own ever comes here by itself.
    """

    def add(self, user: Member, role: Literal["reader", "writer"] = "reader") -> None:
        """Add a member, or change their role."""
        if role not in ("reader", "writer"):
            raise InputError("role= takes 'reader' or 'writer'.")
        self._set_role(self._store.teams.find_or_create(self._id), self._store.find_or_create(_id_of(user)), user, role)

    def remove(self, user: Member) -> None:
        """It holds from their next read, even in the middle of a turn."""
        if (team := self._subject()) and (member := self._store.find(_id_of(user))):
            self._set_role(team, member, user, None)

    def members(self) -> dict[str, str]:
        """Each user's id with their role."""
        members = self._store.teams.members(team) if (team := self._subject()) else []
        return {each.user_id: each.role for each in members if each.role}

    def remember(self, text: str, *, by: Member, why: str = "", until: datetime | None = None) -> Fact:
        """Store a fact, which ends at `until` if that is given. `by` must be a writer."""
        return self._write_fact(text, "remember", by, why, until=until)

    def edit(self, fact_id: str, text: str, *, by: Member, why: str = "") -> Fact:
        """Give a fact a new version. `by` must be a writer."""
        return self._write_fact(text, "edit", by, why, replaces=str(fact_id))

    def propose(self, text: str, *, by: Member, why: str = "") -> Fact:
        """Any member may. It waits in `facts(pending=True)` for a writer to `approve` or `forget` it."""
        return self._write_fact(text, "propose", by, why)

    def approve(self, fact_id: str, *, by: Member, why: str = "") -> None:
        """A writer lets a proposal in."""
        with self._writing("approve", by, why) as (team, log), self._store.transaction(team, "confirm") as transaction:
            curating.confirm(transaction, fact := curating.known_fact(transaction.cache, fact_id, self._settings.scope))
            if fact.holds.record.header.status == "pending" and not is_in_the_first_person(fact.text.text):
                # From now on it merges like any other.
                transaction.update_headers([fact.holds.id], restates=None, agrees=None)
            log(transaction, fact.holds.id)

    def add_document(
        self,
        document: str | bytes | os.PathLike[str],
        *,
        title: str,
        by: Member | None = None,
        why: str = "",
        context: bool = False,
    ) -> StoredDocument:
        """As `User.add_document`. `by` must be a writer; without it, the app itself adds it."""
        from memveil._services.documents import adding

        if by is None:
            self._store.teams.find_or_create(self._id)
        with self._writing("add document", by, why) as (team, log):
            version = adding.prepare(self._store, self._settings, team, document, title, context=context)
            with self._cache() as cache:
                dropped = version.drops(cache, self._settings.scope) if cache else []
            for_members = self._for_members(team, dropped)
            written = adding.write(self._store, self._settings.scope, team, version, log)
            for_members()
            return self._marked(written)

    def facts(self, *, pending: bool = False) -> list[Fact]:
        """The current facts, oldest first; or with `pending`, the proposals."""
        with self._cache() as cache:
            facts = (pending_facts if pending else current_facts)(cache, self._settings.scope) if cache else []
            return [replace(each.fact, text=self._tagged(each.fact.text)) for each in facts]

    def changes(self) -> list[TeamChange]:
        """Who did what, when and why, oldest first. A change goes when what it is about is forgotten."""
        names = (
            {each.alias: each.user_id for each in self._store.teams.members(team)} if (team := self._subject()) else {}
        )
        with self._cache() as cache:
            changes = team_log.read(cache, names) if cache else []
        return [replace(each, what=self._tagged(each.what), why=self._tagged(each.why)) for each in changes]

    def export(self) -> dict[str, list[dict[str, Any]]]:
        """All that the team keeps, ready for `json.dumps`."""
        with self._cache() as cache:
            layers = export(cache)
        return layers | {"change": [vars(each) | {"when": each.when.isoformat()} for each in self.changes()]}

    def forget(
        self,
        record_id: str | None = None,
        *,
        mentioning: str | None = None,
        by: Member | None = None,
        why: str = "",
        reference: str | None = None,
    ) -> Receipt:
        """Destroy a fact, a document or all that mentions a value, and the members' replies that repeat it."""
        if isinstance(record_id, str) == (isinstance(mentioning, str) and bool(mentioning.strip())):
            raise InputError("forget() takes a record's .id, or mentioning=. To delete everything, call erase().")
        if mentioning and Mention(mentioning)(str(why)):
            raise InputError("why= is kept in the team's log, and it holds what is to be forgotten. Leave that out.")
        choose = self._deletion.choice(None, Selection(record_id, mentioning=mentioning))
        reference = self._deletion.reference(reference, value=mentioning)
        if by is None and not self._subject():
            return self._store.erasure.forget(None, None, choose, reference=reference)
        with self._writing("forget", by, why) as (team, log):

            def choose_and_log(transaction: Transaction) -> None:
                choose(transaction)
                if transaction.destroyed:
                    log(transaction, "")

            for_members = self._for_members(team, self._store.erasure.preview(team, choose).destroyed)
            return self._store.erasure.forget(team, None, choose_and_log, reference=reference, afterwards=for_members)

    def erase(self, *, reference: str | None = None) -> Receipt:
        """Delete the team and all that it keeps, with the members' replies that repeat it."""
        reference, team = self._deletion.reference(reference), self._subject()
        with self._cache() as cache:
            records = [*cache.records.values()] if cache else []
        for_members = self._for_members(team, [each for each in records if each.header.layer in ("fact", "document")])
        return self._store.erasure.erase(team, None, reference=reference, is_a_team=True, afterwards=for_members)

    def _subject(self) -> Subject | None:
        return self._store.teams.find(self._id)

    def _recall(self, subject: Subject) -> Recall:
        from memveil._recall.recall import Recall, Source

        return Recall(self._store, self._settings, Source(subject, self._id, _TAG))

    def _tagged(self, text: str) -> str:
        return re.sub(r"\[(?=[A-Z][A-Z0-9_]*_\d+\])(?!TEAM)", f"[{_TAG}", text)

    def _set_role(self, team: Subject, member: Subject, user: Member, role: str | None) -> None:
        with _unless_erased():
            if membership := self._store.teams.set_role(team, self._id, member, _id_of(user), role):
                with self._store.transaction(team, "membership") as transaction:
                    team_log.note_membership(transaction, membership, self._store.now())

    def _write_fact(
        self,
        text: str,
        action: str,
        by: Member,
        why: str,
        *,
        until: datetime | None = None,
        replaces: str | None = None,
    ) -> Fact:
        check_moment(until, "until")
        with self._writing(action, _id_of(by), why) as (team, log):
            options: dict[str, Any] = {
                "pending": action == "propose",
                # Rejecting a proposal must leave a like fact standing, and one member's "my" is not another's.
                "apart": action == "propose" or is_in_the_first_person(str(text)),
                "replacing": replaces,
                "attributes": FactAttributes(until=until),
                "also": log,
            }
            statement = write_fact(self._store, self._settings, team, text, **options)
            with self._cache() as cache:
                if cache and (merged := cache.index(FactIndex).find(statement.id)):
                    return replace(merged.fact, text=self._tagged(merged.fact.text))
            raise Erased

    @contextmanager
    def _writing(
        self, action: str, by: Member | None, why: str
    ) -> Iterator[tuple[Subject, Callable[[Transaction, str], None]]]:
        """Access is checked at once, and again when the change is logged, in its own transaction."""
        team = self._subject()
        check = partial(self._alias_of, by, team, ("reader", "writer") if action == "propose" else ("writer",))
        check()
        if not team:
            raise StoreError("The team was deleted meanwhile, so nothing was stored.")
        reason = team_log.redact(self._store, self._settings, team, why)
        with _unless_erased():
            yield (
                team,
                lambda transaction, about: team_log.note(
                    transaction, action, check(), about, reason, self._store.now()
                ),
            )
        self._worker.embed(team)

    def _alias_of(self, user: Member | None, team: Subject | None, roles: Sequence[str]) -> str:
        if user is None:
            return ""
        theirs = self._store.teams.of(member) if team and (member := self._store.find(_id_of(user))) else []
        if not (membership := next((each for each in theirs if team and each.team == team.id and each.role), None)):
            raise AccessError("This user is not in the team. Add them with team.add(user) first.")
        if membership.role not in roles:
            raise AccessError("This user is a reader. They may propose(), or be made a writer with team.add().")
        return membership.alias

    def _for_members(self, team: Subject | None, doomed: Sequence[Record]) -> Callable[[], list[str]]:
        """Forget the members' replies that repeat some records, and return a function that does it again.

        It is done before the records go, so that a request which is cut short can be made again; and after, for the
        turns that came in between.
        """
        members = [each.member for each in self._store.teams.members(team)] if team and doomed else []
        (forget := partial(self._deletion.forget_replies, members, doomed))()
        return forget


def _id_of(user: Member) -> str:
    return user._id if isinstance(user, User) else identifier(user, "user")


@contextmanager
def _unless_erased() -> Iterator[None]:
    try:
        yield
    except Erased:
        raise StoreError("The team or the user was deleted meanwhile, so nothing was stored.") from None
