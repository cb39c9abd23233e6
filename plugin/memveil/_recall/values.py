"""The real values that a reader is shown in place of placeholders."""

import json
from collections.abc import Iterable, Mapping, Sequence

from memveil._recall.mentions import names_in, other_values_in
from memveil._settings import Settings
from memveil_redaction._redacted import Placeholder
from memveil_retention._model.record import Record
from memveil_retention._records.cache import RecordCache

_RECENT = 20_000  # characters of the user's live messages in which a value counts as said again


def vaulted(cache: RecordCache, records: Iterable[Record], scope: str | None) -> dict[Placeholder, str]:
    """The values that the vault holds for these records' placeholders."""
    places = (
        (each, owner) for record in records for each in record.content.text.placeholders for owner in (None, scope)
    )
    kept = (cache.values.vault.get(place) for place in places)
    return {record.content.placeholder: record.content.value for record in kept if record and cache.is_live(record)}


def said_again(
    cache: RecordCache, wanted: Iterable[Placeholder], said: Sequence[str], settings: Settings
) -> dict[Placeholder, str]:
    """`said` holds the texts of the user's live messages, oldest first."""
    types, recent = {each.type for each in wanted}, "\n".join(said)[-_RECENT:]
    names = names_in(recent, cache.values.placeholders) if "PERSON" in types else {}
    return names | (other_values_in(recent, cache.values.placeholders, settings.redactor) if types - {"PERSON"} else {})


def inside_json(values: Mapping[Placeholder, str]) -> dict[Placeholder, str]:
    def escaped(value: str) -> str:
        try:
            json.loads(f'"{value}"')  # it was found in JSON, and is escaped already
        except ValueError:
            return json.dumps(value)[1:-1]
        return value

    return {each: escaped(value) for each, value in values.items()}
