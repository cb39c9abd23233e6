"""What derives from what, and what has expired. Pure decisions over one subject's headers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta

from memveil_retention._model.policy import Policy, Retention
from memveil_retention._model.record import STATED, Header

_REMOVES = 4  # or a chain of links would keep any note for as long as its first record
_Test = Callable[[Policy, timedelta], bool]


class Lineage:
    def __init__(self, headers: Iterable[Header] = ()) -> None:
        self.headers: dict[str, Header] = {}
        self._users: defaultdict[str, set[str]] = defaultdict(set)
        self._updated: defaultdict[str, set[str]] = defaultdict(set)  # by the later record
        for header in headers:
            self.add(header)

    def add(self, header: Header) -> None:
        if header.id in self.headers:
            self.remove(header.id)
        self.headers[header.id] = header
        for used in header.uses:
            self._users[used].add(header.id)
        for later in header.updated_by:
            self._updated[later].add(header.id)

    def remove(self, id_: str) -> None:
        if header := self.headers.pop(id_, None):
            for used in header.uses:
                self._users[used].discard(id_)
            for later in header.updated_by:
                self._updated[later].discard(id_)

    def with_updated(self, header: Header) -> Iterator[Header]:
        """A record, and the earlier ones that it may change, also at a few removes. It lives as long as any of them."""
        yield header
        seen = level = {header.id}
        for _ in range(_REMOVES):
            level = {earlier for id_ in level for earlier in self._updated.get(id_, ())} - seen
            seen = seen | level
            yield from (self.headers[id_] for id_ in level)

    def with_derived(self, ids: Iterable[str]) -> set[str]:
        """These records, and all that was derived from them."""
        doomed = set(ids)
        while more := {h.id for h in self.headers.values() if h.id not in doomed and not doomed.isdisjoint(h.sources)}:
            doomed |= more
        return doomed & self.headers.keys()

    def with_unused(self, ids: Iterable[str]) -> set[str]:
        """These records, and the placeholders and vault values that nothing else uses."""
        doomed = set(ids)
        shared = (header.id for header in self.headers.values() if header.layer in ("placeholder", "vault"))
        return doomed | {id_ for id_ in shared if self._users.get(id_, set()) <= doomed}

    def is_hidden(self, header: Header, retention: Retention, now: datetime) -> bool:
        return header.hidden is not None or self._is_past(Policy.hides, header, retention, now)

    def is_overdue(self, header: Header, retention: Retention, now: datetime) -> bool:
        return self._is_past(Policy.purges, header, retention, now)

    def overdue(self, retention: Retention, now: datetime) -> set[str]:
        """Records whose grace is over. Unlike a deletion, expiry leaves what was derived from them."""
        return {id_ for id_, header in self.headers.items() if self.is_overdue(header, retention, now)}

    def _is_past(self, test: _Test, header: Header, retention: Retention, now: datetime) -> bool:
        def past(each: Header, policy: Policy) -> bool:
            if each.hidden and test(Policy(timedelta(), policy.grace), max(now - each.hidden, timedelta())):
                return True
            return test(
                policy.at_most(keep=each.ttl) if each.ttl is not None else policy, now - (each.renewed or each.at)
            )

        def stated_is_past(each: Header) -> bool:
            if past(each, retention.of(each.layer)):
                return bool(each.hidden) or all(past(h, retention.of(h.layer)) for h in self.with_updated(each))
            return False

        if header.layer in STATED:
            return stated_is_past(header)
        if header.layer != "vault":
            return header.layer != "placeholder" and past(header, retention._of_record(header))
        # A vault value lasts from its last mention, and for as long as a fact or a note that needs it.
        users = [self.headers[id_] for id_ in self._users.get(header.id, ())]
        if header.hidden or (header.renewed and not past(header, retention.vault)):
            return past(header, retention.vault)
        return all(past(user, retention.vault) and (user.layer not in STATED or stated_is_past(user)) for user in users)
