"""How long each layer is kept."""

import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from memveil_redaction import InputError

if TYPE_CHECKING:
    from memveil_retention._model.record import Header

LAYERS = ("thread", "journal", "summary", "fact", "vault", "item", "document", "card")
EVERY_LAYER = (*LAYERS[:3], "note", *LAYERS[3:])  # notes have no policy of their own
_TABLES = (*LAYERS, "audit")
_SPANS = ("keep", "grace", "max_age")
_USUAL_JOURNAL = timedelta(days=90)
_UNITS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "year": 365}
_SPAN = re.compile(rf"(\d{{1,6}}(?:\.\d+)?) ?({'|'.join(_UNITS)})s?")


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

    def at_most(self, **limits: timedelta | None) -> "Policy":
        """The stricter of each span and its limit."""
        shorter = {
            n: span
            for n, span in limits.items()
            if span is not None and (getattr(self, n) is None or span < getattr(self, n))
        }
        return replace(self, **shorter) if shorter else self

    def hides(self, age: timedelta) -> bool:
        return self.keep is not None and age >= self.keep

    def purges(self, age: timedelta) -> bool:
        return self.keep is not None and age - self.grace >= self.keep


@dataclass(frozen=True, kw_only=True)
class Retention:
    """A policy for each layer, and how often the sweep runs by itself; None is never.

        Retention(journal=Policy(keep=timedelta(days=30)))

    A fact's age counts from when it was last stated, and a vault value's from its last mention.
    A vault value also stays for as long as a fact needs it. A thread's age counts from its last use, and that
    of an item, a document or a card from when it was last put. A summary never outlasts its oldest source.
    Notes live by the policy of facts, but no longer than a journal that is kept for less than 90 days.
    `audit` is for the audit log, whose chain can still be verified once its oldest events are gone.
    """

    thread: Policy = Policy(timedelta(days=30))
    journal: Policy = Policy(_USUAL_JOURNAL)
    summary: Policy = Policy(None)
    fact: Policy = Policy(timedelta(days=365))
    vault: Policy = Policy(timedelta(days=30))
    item: Policy = Policy(timedelta(days=365))
    document: Policy = Policy(timedelta(days=365))
    card: Policy = Policy(timedelta(days=365))
    audit: Policy = Policy(None)
    sweep_every: timedelta | None = timedelta(hours=1)
    _notes_outlast_a_short_journal: bool = field(default=False, repr=False)  # set by Memory(notes=True)

    def __post_init__(self) -> None:
        _check({layer: getattr(self, layer) for layer in _TABLES}, _TABLES)
        if self.sweep_every is not None and (
            not isinstance(self.sweep_every, timedelta) or self.sweep_every <= timedelta()
        ):
            raise InputError("sweep_every= takes a timedelta above zero, or None.")

    def of(self, layer: str) -> Policy:
        """The policy in force for a layer."""
        if layer == "summary":
            return self.journal.at_most(keep=self.summary.keep, grace=self.summary.grace)
        is_short = self.journal.keep is not None and self.journal.keep < _USUAL_JOURNAL
        if layer == "note" and is_short and not self._notes_outlast_a_short_journal:
            return self.fact.at_most(keep=self.journal.keep, grace=self.journal.grace)
        return cast(Policy, getattr(self, "fact" if layer in ("change", "note") else layer))

    def _of_record(self, header: "Header") -> Policy:
        """An attachment never outlasts its entry."""
        policy = self.of(header.layer).at_most(keep=header.ttl) if header.ttl is not None else self.of(header.layer)
        return (
            policy.at_most(keep=self.journal.keep, grace=self.journal.grace) if header.status == "attached" else policy
        )

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> "Retention":
        """Read a table for each layer, such as `[journal]` with `keep = "30 days"`. The rest keep their defaults."""
        try:
            raw = Path(path).read_bytes()
            # As JSON's own reader does, tell UTF-8 and UTF-16 apart, with or without a byte order mark.
            text = raw.decode(json.detect_encoding(raw), errors="replace")
            tables = tomllib.loads(
                re.sub(r"\r\n?", "\n", text).replace("\xa0", " ").translate(str.maketrans("“”", '""')).rstrip("\x1a")
            )
        except (OSError, tomllib.TOMLDecodeError) as error:
            raise InputError(f"The policy file {path} can't be read: {error}. Correct it.") from None
        if not tables:
            raise InputError(
                f"The policy file {path} sets nothing. Add a table, or leave retention= out for the defaults."
            )
        chosen: dict[str, Any] = {}
        for name, table in tables.items():
            if name == "sweep_every":
                chosen[name] = _span(table, f"{path}: {name}")
            elif name in _TABLES and isinstance(table, dict) and table.keys() <= set(_SPANS):
                spans: dict[str, Any] = {key: _span(value, f"{path}: {name}.{key}") for key, value in table.items()}
                chosen[name] = replace(getattr(cls, name), **spans)
            else:
                raise InputError(
                    f"{path}: {name} is not understood. The tables are {', '.join(_TABLES)}; "
                    f"their keys are {', '.join(_SPANS)}."
                )
        return cls(**chosen)

    def _dump(self) -> dict[str, Any]:
        policies = {layer: [*map(_seconds, vars(getattr(self, layer)).values())] for layer in _TABLES}
        return policies | {"sweep_every": _seconds(self.sweep_every), "notes": self._notes_outlast_a_short_journal}

    @classmethod
    def _load(cls, dumped: Mapping[str, Any]) -> "Retention":
        policies = {layer: Policy(*map(_timedelta, dumped[layer])) for layer in _TABLES if layer in dumped}
        every, notes = _timedelta(dumped["sweep_every"]), dumped.get("notes", False)
        return cls(**policies, sweep_every=every, _notes_outlast_a_short_journal=notes)

    def within(self, limits: str) -> "Retention":
        """These policies, made no looser than one user's `as_limits`."""
        if not limits:
            return self
        seconds: dict[str, dict[str, float]] = json.loads(limits)
        spans = {layer: {name: timedelta(seconds=span) for name, span in own.items()} for layer, own in seconds.items()}
        return replace(self, **{layer: getattr(self, layer).at_most(**own) for layer, own in spans.items()})


def as_limits(policies: Mapping[str, Policy], earlier: str) -> str:
    """One user's policies, laid over their earlier ones, as the key store keeps them. None at all clears them."""
    _check(policies, LAYERS)
    seconds = {
        layer: {n: _seconds(span) for n, span in vars(p).items() if span is not None} for layer, p in policies.items()
    }
    return json.dumps(json.loads(earlier or "{}") | seconds) if seconds else ""


def _seconds(span: timedelta | None) -> float | None:
    return None if span is None else min(span, timedelta(timedelta.max.days)).total_seconds()


def _timedelta(seconds: float | None) -> Any:
    return None if seconds is None else timedelta(seconds=seconds)


def _check(policies: Mapping[str, Policy], names: Sequence[str]) -> None:
    for layer, policy in policies.items():
        if layer not in names or not isinstance(policy, Policy):
            raise InputError(f"Give a Policy to any of {', '.join(names)}, as in journal=Policy(keep=timedelta(30)).")
        if policy.max_age is not None and layer != "thread":
            raise InputError(f"Only a thread's Policy has a max_age. For {layer}, set keep.")


def _span(value: object, where: str) -> timedelta | None:
    text = value.strip().lower() if isinstance(value, str) else ""
    if text in ("forever", "never"):
        return None
    if not (match := _SPAN.fullmatch(text)):
        raise InputError(
            f'{where} is not a span of time. Write it as "30 days", or as "forever". The units are {", ".join(_UNITS)}.'
        )
    return timedelta(days=float(match[1]) * _UNITS[match[2]])


NO_EXPIRY = Retention(**dict.fromkeys(LAYERS, Policy(None, timedelta.max)))  # type: ignore[arg-type]
