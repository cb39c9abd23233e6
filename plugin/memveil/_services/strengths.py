"""Whether a store holds records that a weaker redactor wrote than the app's present one."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from memveil_redaction._interface.redacting import Engine

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_BUILT_IN = "memveil's own detectors, edition 2"  # count it up when the patterns or the tagger find more
_NO_ALLOW_LIST, _ALLOW_LIST = "no allow list", "the allow list"
_MARK = "strengths"  # those that every record was written with


def strengths_of(store: Store, redactor: Engine) -> list[str]:
    """A pattern or a list is known by a digest that is too short to tell of any value in it."""

    def named(name: str, detector: object) -> str:
        settings = getattr(detector, "settings", None)
        return f"{name} ({store.keyring.digest('redactor', *settings)[:4]})" if settings else name

    finder, steps = redactor.finder, {"vault": 1, "mask": 1, "destroy": 2}
    actions = (
        f"{verb} {t}" for t, act in finder.actions.items() for verb in ("hiding", "destroying")[: steps.get(act, 0)]
    )
    allowed = named(_ALLOW_LIST, finder.allowed) if finder.allowed.settings else _NO_ALLOW_LIST
    return sorted({_BUILT_IN, allowed, *actions, *(named(each.name, each) for each in finder.detectors)})


def note_strengths(store: Store, strengths: Collection[str], *, are_everywhere: bool = False) -> None:
    """When an app opens the store, or when all of it has been scrubbed again."""
    from memveil_retention._interface.operations import read_mark, set_mark

    shared = read_mark(store.keys, _MARK)
    if not are_everywhere and any(store.subjects()):
        strengths = set(strengths) - set(lacking_in(shared or [], strengths))
    if shared != sorted(strengths):
        set_mark(store.keys, _MARK, sorted(strengths))


def lacking(store: Store) -> list[str]:
    """What the app's redactor has, and some records were written without."""
    from memveil_retention._interface.operations import read_mark, read_settings

    present = read_settings(store.keys).get("strengths", [_BUILT_IN])
    missing = lacking_in(read_mark(store.keys, _MARK) or [], present) if any(store.subjects()) else []
    return [_BUILT_IN] if _BUILT_IN in missing else missing


def lacking_in(shared: Collection[str], present: Collection[str]) -> list[str]:
    had_none = _NO_ALLOW_LIST in shared
    return [each for each in present if each not in shared and not (had_none and each.startswith(_ALLOW_LIST))]
