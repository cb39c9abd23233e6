"""How long each layer is kept."""

from dataclasses import dataclass, fields, replace
from datetime import timedelta

from memveil_redaction import InputError


@dataclass(frozen=True)
class Policy:
    """A record is hidden from every read once it is older than `keep`, and purged by a sweep `grace` later.

    `keep=None` means no expiry. Expiry is computed on each read, so a changed policy applies to what is stored.
    `max_age` is for threads: it ends one that is in constant use.
    """

    keep: timedelta | None
    grace: timedelta = timedelta(days=7)
    max_age: timedelta | None = None

    def __post_init__(self) -> None:
        for span in (self.grace, *(span for span in (self.keep, self.max_age) if span is not None)):
            if not isinstance(span, timedelta) or span < timedelta():
                raise InputError("A policy takes timedeltas of zero or more, as in Policy(keep=timedelta(days=30)).")

    def at_most(self, keep: timedelta | None) -> "Policy":
        return self if keep is None or (self.keep is not None and self.keep <= keep) else replace(self, keep=keep)

    def hides(self, age: timedelta) -> bool:
        return self.keep is not None and age >= self.keep

    def purges(self, age: timedelta) -> bool:
        return self.keep is not None and age - self.grace >= self.keep


@dataclass(frozen=True, kw_only=True)
class Retention:
    """A policy for each layer.

        Retention(journal=Policy(keep=timedelta(days=30)))

    A fact's age counts from when it was last stated, and a vault value's from its last mention.
    A vault value also stays for as long as a fact needs it. A thread's age counts from its last use, and that
    of an item of `Memory.store` from when it was last put.
    """

    journal: Policy = Policy(timedelta(days=90))
    fact: Policy = Policy(timedelta(days=365))
    vault: Policy = Policy(timedelta(days=30))
    thread: Policy = Policy(timedelta(days=30))
    item: Policy = Policy(timedelta(days=365))

    def __post_init__(self) -> None:
        for layer, policy in self.by_layer().items():
            if not isinstance(policy, Policy):
                raise InputError(f"Retention takes a Policy for each layer, as in {layer}=Policy(keep=timedelta(30)).")

    def by_layer(self) -> dict[str, Policy]:
        return {layer.name: getattr(self, layer.name) for layer in fields(self)}
