"""What a deletion reached, and what it did not."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from memveil_redaction import InputError
from memveil_retention._keys.cipher import Key, is_signed


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """Holds no content and no user id, so it is safe to keep. It is signed with the store's Ed25519 key.

    `complete` is true only when a read-back found nothing readable of what was deleted.
    `deleted` counts records by layer, and is empty when there was nothing to delete.
    `kept` says what stays on purpose, and `reference` is the app's own for the request.
    """

    request: str
    complete: bool
    deleted: Mapping[str, int]
    at: datetime
    reached: tuple[str, ...]
    not_reached: tuple[str, ...]
    kept: tuple[str, ...]
    reference: str | None
    signature: str = field(default="", repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The receipt, ready for `json.dumps`."""
        plain: dict[str, Any] = json.loads(json.dumps(vars(self) | {"at": self.at.isoformat()}))
        return plain

    def to_json(self) -> str:
        """What `verify` and `memveil verify` read."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    @staticmethod
    def verify(receipt: str | bytes | Mapping[str, Any], public_key: str) -> bool:
        """Whether a receipt, as JSON or a dict, is just as the store with this public key signed it."""
        if not isinstance(public_key, str):
            raise InputError("public_key is a str. Pass Memory.public_key, which the report also shows.")
        try:
            fields = dict(receipt if isinstance(receipt, Mapping) else json.loads(_without_mark(receipt)))
            signed = _signed_bytes(fields)
        except (ValueError, TypeError, RecursionError):
            raise InputError("This is not a receipt. Pass the JSON that Receipt.to_json() gave.") from None
        return is_signed(signed, str(fields.get("signature")), public_key)

    def _signed(self, key: Key) -> "Receipt":
        return replace(self, signature=key.sign(_signed_bytes(self.to_dict())))


def _signed_bytes(fields: Mapping[str, Any]) -> bytes:
    unsigned = {name: value for name, value in fields.items() if name != "signature"}
    return json.dumps(unsigned, sort_keys=True, separators=(",", ":")).encode()


def _without_mark(text: str | bytes) -> str | bytes:
    return text.removeprefix("\ufeff") if isinstance(text, str) else text  # json reads the marks of bytes itself
