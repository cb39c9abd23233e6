"""From the ids that a turn chose to the block that the model reads."""

from collections.abc import Iterable, Mapping, Sequence

from memveil.recall.block import compose
from memveil.recall.lines import Lines
from memveil.recall.mentions import names_in, other_values_in
from memveil.recall.terms import terms_in
from memveil.results import Block
from memveil.settings import Settings
from memveil_redaction.redacted import Placeholder
from memveil_retention.record import Record
from memveil_retention.shelf import Shelf

_RECENT = 20_000  # characters of the user's live messages in which a value counts as said again


def readable(shelf: Shelf, ids: Iterable[str], scope: str | None) -> list[Record]:
    """The ids grant nothing: only this user's own live entries, statements and summaries are found."""
    records = (shelf.records.get(id_) for id_ in ids)
    return [r for r in records if r and r.header.layer in ("journal", "fact", "summary") and shelf.shows(r, scope)]


def vaulted(shelf: Shelf, records: Iterable[Record], scope: str | None) -> dict[Placeholder, str]:
    """The values that the vault holds for these records' placeholders."""
    places = (
        (each, owner) for record in records for each in record.content.text.placeholders for owner in (None, scope)
    )
    kept = (shelf.vault.get(place) for place in places)
    return {record.content.placeholder: record.content.value for record in kept if record and shelf.is_live(record)}


def block(
    shelf: Shelf, ids: Mapping[str, Sequence[str]], said: Sequence[str], settings: Settings, *, hide_vault: bool = False
) -> Block:
    """`ids` are by section. `said` holds the texts of the user's live messages, oldest first."""
    sections = {name: readable(shelf, each, settings.scope) for name, each in ids.items()}
    records = [record for section in sections.values() for record in section]
    values = {} if hide_vault else vaulted(shelf, records, settings.scope)
    wanted = {each for record in records for each in record.content.text.placeholders}
    missing = {each.type for each in wanted - values.keys()}
    recent = "\n".join(said)[-_RECENT:]
    if "PERSON" in missing:
        values = names_in(recent, shelf.register) | values
    if missing - {"PERSON"}:
        values = other_values_in(recent, shelf.register, settings.redactor) | values
    lines = Lines(shelf, settings, {*terms_in(said[-1][-2000:] if said else ""), *map(str, values)})
    return compose(
        (line for name, section in sections.items() for line in lines.of(name, section)), values, settings.budget
    )
