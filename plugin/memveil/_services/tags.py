"""Tags: the app's own labels for what it stores, such as a project. They are sealed with each record."""

from collections.abc import Iterable

from memveil._arguments import strings
from memveil_redaction import InputError
from memveil_redaction._interface.redacting import Engine

_MOST, _LONGEST = 20, 100


def checked_tags(given: Iterable[str] | None, redactor: Engine | None = None) -> tuple[str, ...]:
    """With a `redactor` they are to be stored. They are never redacted, so one with personal data is refused."""
    tags = () if given is None else tuple(sorted(set(strings(given, "tags="))))
    if len(tags) > _MOST or not all(tag.strip() and len(tag) <= _LONGEST for tag in tags):
        raise InputError(f"tags= takes up to {_MOST} labels of 1 to {_LONGEST} characters, as in ['project-x'].")
    if redactor and (types := {span.type for tag in tags for span in redactor.find_without_models(tag)}):
        raise InputError(f"A tag holds personal data ({', '.join(sorted(types))}). Use a label or an id instead.")
    return tags
