"""What the redactor knows of languages, labels and the spellings of a value."""

from memveil_redaction._detectors.patterns.columns import type_of
from memveil_redaction._detectors.patterns.keys import Keys, is_stand_in
from memveil_redaction._detectors.patterns.labels import label_before
from memveil_redaction._languages import chinese
from memveil_redaction._languages.lexicon import HAN, LEXICON, Lexicon
from memveil_redaction._normalise import Normalised
from memveil_redaction._placeholder_map import name_parts
from memveil_redaction._spellings import (
    address_forms,
    address_spellings,
    aliases,
    folded,
    national_numbers,
    phone_spellings,
    without_titles,
)

__all__ = [
    "HAN",
    "LEXICON",
    "Keys",
    "Lexicon",
    "Normalised",
    "address_forms",
    "address_spellings",
    "aliases",
    "chinese",
    "folded",
    "is_stand_in",
    "label_before",
    "name_parts",
    "national_numbers",
    "phone_spellings",
    "type_of",
    "without_titles",
]
