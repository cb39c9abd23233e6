"""A request's reference. It is kept in a receipt, which outlives its user, so nothing in it may be theirs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from memveil._text.mentions import Mention
from memveil_redaction import InputError, Ollama, Span
from memveil_redaction._interface.language import label_before, phone_spellings
from memveil_redaction._interface.redacting import MODELS, Engine, PlaceholderMap

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_LONGEST = 200
_TICKET = re.compile(r"[A-Z]{2,}[-_/#]?[\d/-]*\Z")  # what stands before the number in DSR-2026-000123456
_TOKEN = re.compile(r"[^\s,;:()\[\]<>\"'，；：（）]+")
_SHORTEST_TELLING_NUMBER = 5


def checked(store: Store, redactor: Engine, given: str | None, user: str | None, value: str | None) -> str | None:
    """`value` is what the request is to forget, if it names one."""
    if given is None:
        return None
    if not isinstance(given, str) or len(given) > _LONGEST:
        raise InputError(f"reference= takes the app's name for the request, of up to {_LONGEST} characters.")
    placeholders = (
        store.placeholders_of(subject) if user is not None and (subject := store.find(user)) else PlaceholderMap()
    )
    if _holds_an_id(store, given, user):
        held = "a user's id"
    elif value and Mention(value)(given):
        held = "what is to be forgotten"
    elif types := personal_types(redactor, given, placeholders):
        held = f"personal data ({', '.join(types)})"
    else:
        return given
    raise InputError(
        f"reference= is kept in the receipt, and this one holds {held}. Pass a ticket's number instead, such as "
        "DSR-17. Nothing was deleted."
    )


def personal_types(redactor: Engine, reference: str, placeholders: PlaceholderMap) -> list[str]:
    has_words = any(each.isalpha() and not each.isupper() for each in reference) or " " in reference
    reference = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\d)[/_-](?=[^\W\d])", " ", reference)  # as in DSR-17/DoraMarsh
    (spans,), _ = redactor.finder.find([(reference, (Ollama,) if has_words else MODELS)])
    spans = [span for span in spans if not _is_a_ticket_number(reference, span, placeholders)]
    return sorted({span.type for span in (*spans, *placeholders.find(reference))})


def _is_a_ticket_number(reference: str, span: Span, placeholders: PlaceholderMap) -> bool:
    is_known = any(placeholders.exactly("PHONE", each) for each in phone_spellings(reference[span.start : span.end]))
    if span.type not in ("PHONE", "GOVERNMENT_ID") or is_known:
        return False
    return bool(_TICKET.search(reference, 0, span.start)) and not label_before(reference, span.start).kind


def _holds_an_id(store: Store, reference: str, user: str | None) -> bool:
    """A short number may be a ticket's by chance, as the 17 in DSR-17."""
    tokens = [token.rstrip(".。") for token in _TOKEN.findall(reference)]
    if user is not None and user.strip():
        is_telling = len(user) >= (_SHORTEST_TELLING_NUMBER if user.isdigit() else 2)
        if user in tokens or (is_telling and Mention(user, is_a_name=True)(reference)):
            return True
    # Another user may be called "support" or "admin".
    return any(store.find(token) for token in tokens if not token.isalpha() and not token.isdigit())
