"""From what was stated to the draft of a statement, whoever found it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memveil.dates import end_of_validity
from memveil.facts.extract import Claim, narrow
from memveil.settings import Settings
from memveil_retention.gate import Draft
from memveil_retention.record import Particulars

_MAY_BE_TEMPORARY = ("constraint", "rule", "preference", "note")


def draft_of(
    claim: Claim, sources: Sequence[str], at: datetime, settings: Settings, particulars: Particulars | None = None
) -> Draft | None:
    """None if the app has chosen to drop what it is about."""
    particulars = particulars or Particulars()
    if (handling := settings.handling(claim.text.text)) == "drop":
        return None
    if not particulars.until and not particulars.by_agent and claim.kind in _MAY_BE_TEMPORARY:
        said = particulars.quote or claim.text
        particulars = replace(particulars, until=end_of_validity(narrow(said.text), at))
    return Draft(
        layer="fact",
        text=claim.text,
        kind=claim.kind,
        sources=tuple(sources),
        keep=claim.keep if settings.keep_requested else frozenset(),
        particulars=particulars,
        status="pending" if handling == "ask" else None,
    )
