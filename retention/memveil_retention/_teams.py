"""A team is a subject of its own. A membership is sealed under the member's key, and goes when they are erased."""

import json
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row, delete, insert, select, update

from memveil_retention._errors import Erased
from memveil_retention._keys.cipher import new_id
from memveil_retention._model.subject import Subject
from memveil_retention._records.store import RecordStore
from memveil_retention._tables.schema import members, subjects


@dataclass(frozen=True)
class Membership:
    """One who was removed has no `role`, and is still named in the team's log."""

    member: Subject
    team: str
    alias: str
    role: str | None
    user_id: str = field(repr=False)
    team_name: str = field(repr=False)


class Teams:
    def __init__(self, store: RecordStore) -> None:
        self._store = store

    def find(self, name: str) -> Subject | None:
        with self._store.keys.read() as connection:
            return self._store.keyring.find(connection, name, "team")

    def find_or_create(self, name: str) -> Subject:
        ring = self._store.keyring
        with self._store.keys.write(digest := ring.digest("team", name)) as connection:
            self._store.consent.record(connection, digest, given=True)  # opting in is for people
            return ring.find(connection, name, "team") or ring.create(connection, name, "team")

    def set_role(self, team: Subject, name: str, member: Subject, user_id: str, role: str | None) -> Membership | None:
        """Return the membership if it changed. It holds from the member's next read, in every process."""
        theirs = members.c.subject == member.id
        with self._store.keys.write(member.digest) as connection:
            if not self._store.keyring.get(connection, member.id):
                raise Erased
            old = connection.execute(select(members).where(theirs, members.c.team == team.id)).first()
            if role == (old.role if old else None):
                return None
            alias = old.alias if old else new_id()
            names = member.digest_key.for_sealing("names").seal(
                json.dumps([user_id, name]).encode(), member.place(team.id, "member")
            )
            connection.execute(delete(members).where(theirs, members.c.team == team.id))
            connection.execute(
                insert(members), {"subject": member.id, "team": team.id, "alias": alias, "role": role, "names": names}
            )
            connection.execute(update(subjects).where(subjects.c.id == member.id), {"in_a_team": True})
            self._store.audit.append(connection, "join" if role else "leave", member)
        return Membership(member, team.id, alias, role, user_id, name)

    def of(self, member: Subject) -> list[Membership]:
        if not member.in_a_team:
            return []
        with self._store.keys.read() as connection:
            rows = connection.execute(select(members).where(members.c.subject == member.id)).all()
        return sorted((_opened(row, member) for row in rows), key=lambda each: each.team_name)

    def members(self, team: Subject) -> list[Membership]:
        with self._store.keys.snapshot() as connection:
            rows = connection.execute(select(members).where(members.c.team == team.id)).all()
            return [_opened(row, each) for row in rows if (each := self._store.keyring.get(connection, row.subject))]

    def contributions(self, membership: Membership) -> list[str]:
        """The ids of the team's facts and documents that this member wrote."""
        if not (team := self._store.get(membership.team)):
            return []
        with self._store.read(team) as cache:
            theirs = (r for r in cache.live("change") if r.content.digests[:1] == (membership.alias,))
            written = (cache.records[id_].header for r in theirs for id_ in r.header.sources if id_ in cache.records)
            return list(dict.fromkeys(header.restates or header.id for header in written))


def _opened(row: Row[Any], member: Subject) -> Membership:
    names = member.digest_key.for_sealing("names").open(row.names, member.place(row.team, "member"))
    return Membership(member, row.team, row.alias, row.role, *json.loads(names))
