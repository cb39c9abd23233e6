"""From what was stated to the draft of a statement, whoever found it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memveil._facts.extract import BINDING, Claim, normalise_punctuation
from memveil._languages import CUES
from memveil._languages.dates import end_of_validity
from memveil._settings import Settings
from memveil_retention._model.record import FactAttributes
from memveil_retention._records.gate import Draft


def draft_of(
    claim: Claim, sources: Sequence[str], at: datetime, settings: Settings, attributes: FactAttributes | None = None
) -> Draft | None:
    """None if the app has chosen to drop what it is about."""
    attributes = attributes or FactAttributes(quote=claim.quote)
    if (handling := settings.handling(claim.text.text)) == "drop":
        return None
    said = normalise_punctuation((attributes.quote or claim.text).text)
    # "I moved this week" lasts, and "I'm in Rome this week" does not.
    is_done = claim.kind not in BINDING and (CUES.cue("happened").search(said) or CUES.cue("change").search(said))
    if not attributes.until and not attributes.by_agent and not is_done:
        attributes = replace(attributes, until=end_of_validity(said, at))
    return Draft(
        layer="fact",
        text=claim.text,
        kind=claim.kind,
        sources=tuple(sources),
        keep=claim.keep if settings.keep_requested else frozenset(),
        attributes=attributes,
        status="pending" if handling == "ask" else None,
    )
