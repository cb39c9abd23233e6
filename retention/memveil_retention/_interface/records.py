"""Records, subjects and drafts, and the cache that they are read from. It loads no database library."""

from memveil_retention._errors import Erased, NotRemembered, OnHold, Overtaken, Unavailable
from memveil_retention._keys.cipher import Unreadable, new_id
from memveil_retention._keys.master_key import MAKE_A_KEY
from memveil_retention._model.policy import EVERY_LAYER, as_limits
from memveil_retention._model.record import STATED, Content, FactAttributes, Header, Record, Traits
from memveil_retention._model.subject import Subject
from memveil_retention._records.cache import RecordCache
from memveil_retention._records.gate import Draft, Origin, Rescrubbed

__all__ = [
    "EVERY_LAYER",
    "MAKE_A_KEY",
    "STATED",
    "Content",
    "Draft",
    "Erased",
    "FactAttributes",
    "Header",
    "NotRemembered",
    "OnHold",
    "Origin",
    "Overtaken",
    "Record",
    "RecordCache",
    "Rescrubbed",
    "Subject",
    "Traits",
    "Unavailable",
    "Unreadable",
    "as_limits",
    "new_id",
]
