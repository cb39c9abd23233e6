"""What happens to a value of each type."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from memveil_redaction._errors import InputError

Action = Literal["keep", "vault", "mask", "destroy"]
ACTIONS: tuple[Action, ...] = get_args(Action)  # from the mildest to the strictest

DEFAULTS: Mapping[str, Action] = {
    "SECRET": "destroy",
    "CARD": "destroy",
    "BANK_ACCOUNT": "destroy",
    "GOVERNMENT_ID": "destroy",
    "PERSON": "mask",
    "EMAIL": "mask",
    "PHONE": "mask",
    "ADDRESS": "mask",
    "IP": "mask",
    "BIRTH_DATE": "mask",
    "COORDINATES": "mask",
    "PLATE": "mask",
}


def actions_for(types: Iterable[str], chosen: Mapping[str, Action]) -> dict[str, Action]:
    """Lay an app's choices over the defaults. A type of the app's own is masked unless it says otherwise."""
    actions: dict[str, Action] = {**dict.fromkeys(types, "mask"), **DEFAULTS}
    for name in actions:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Z][A-Z0-9_]{0,39}", name):
            raise InputError(f"{name!r} can't name a type. Use up to 40 capitals, digits and _, as in 'STAFF_ID'.")
    for name, action in chosen.items():
        if name not in actions:
            raise InputError(f"No detector finds the type {name!r}. The types are: {', '.join(sorted(actions))}.")
        if action not in ACTIONS:
            raise InputError(f"{action!r} is not an action. For {name}, choose one of: {', '.join(ACTIONS)}.")
    return actions | dict(chosen)
