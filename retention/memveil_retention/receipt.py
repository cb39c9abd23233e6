"""What a deletion reached, and what it did not."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

ALWAYS_BEYOND_REACH = (
    "Earlier copies of both stores, such as a backup of the whole folder, which still open with the master key.",
    "Whatever the app keeps or sends itself: unwrapped checkpoints, logs, traces and its model's provider.",
)


@dataclass(frozen=True)
class Receipt:
    """Holds no content and no user id, so it is safe to keep.

    `complete` is true only when a read-back of both stores found nothing of what was deleted.
    `deleted` counts records by layer, and is empty when there was nothing to delete.
    """

    complete: bool
    deleted: Mapping[str, int]
    at: datetime
    not_reached: tuple[str, ...] = ALWAYS_BEYOND_REACH

    def to_dict(self) -> dict[str, Any]:
        """The receipt, ready for `json.dumps`."""
        return {
            "complete": self.complete,
            "deleted": dict(self.deleted),
            "at": self.at.isoformat(),
            "not_reached": list(self.not_reached),
        }
