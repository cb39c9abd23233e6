"""The real values that the model is shown in place of placeholders."""

import json
from collections.abc import Iterable, Mapping

from memveil_redaction._interface.redacting import Placeholder
from memveil_retention._interface.records import Record, RecordCache


def vaulted(cache: RecordCache, records: Iterable[Record], scope: str | None) -> dict[Placeholder, str]:
    """The values that the vault holds for these records' placeholders."""
    places = (
        (each, owner) for record in records for each in record.content.text.placeholders for owner in (None, scope)
    )
    kept = (cache.values.vault.get(place) for place in places)
    return {record.content.placeholder: record.content.value for record in kept if record and cache.is_live(record)}


def inside_json(values: Mapping[Placeholder, str]) -> dict[Placeholder, str]:
    def escaped(value: str) -> str:
        try:
            json.loads(f'"{value}"')  # it was found in JSON, and is escaped already
        except ValueError:
            return json.dumps(value)[1:-1]
        return value

    return {each: escaped(value) for each, value in values.items()}
