"""Whose each row of an export is. An export may hold many users, and one must never get another's."""

from collections.abc import Sequence

from memveil._files.imported import Imported
from memveil._text import LANGUAGES
from memveil_redaction import InputError


def belonging_to(notes: Sequence[Imported], owner: str, position: int | None, *, is_named: bool) -> list[Imported]:
    """`position` is the user's place in a namespace. A row that names its user needs none."""
    if owner == "*":
        return list(notes)
    namespaces = {note.namespace for note in notes if note.namespace and note.owner is None}
    at = _position_of(owner, namespaces) if position is None else position

    def owner_of(note: Imported) -> str | None:
        if note.owner is not None or not note.namespace:
            return note.owner
        return note.namespace[at] if at is not None and at < len(note.namespace) else ""

    owners = set(map(owner_of, notes)) - {None}
    if owner not in owners and (owners or is_named):
        raise InputError(
            "This user is not among those that the export names. Name their id in it with --from-user, "
            "or pass --from-user '*' if all of it is theirs. Nothing was imported."
        )
    return [note for note in notes if owner_of(note) in (owner, None)]


def _position_of(owner: str, namespaces: set[tuple[str, ...]]) -> int | None:
    """Only if nothing else in their namespaces could be a user, as 12 could in ("memories", "7", "12")."""
    theirs = [each for each in namespaces if owner in each]
    positions = {each.index(owner) for each in theirs}
    others = {part.casefold() for each in theirs for at, part in enumerate(each) if at != each.index(owner)}
    if len(positions) > 1 or not others <= LANGUAGES.words("namespace_labels"):
        raise InputError(
            "It is not clear which part of this export's namespaces is the user. Give its position, counted from 0, "
            'with --user-position: 2 for ("memories", organisation, user). Nothing was imported.'
        )
    return min(positions, default=None)
