"""A value to destroy does not last through a pause. So the pause says that, and the resuming call may supply it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from langgraph.types import Interrupt

from memveil_redaction import InputError
from memveil_redaction._interface.redacting import LOOK_ALIKE, Field, rewrite

Supplied = Mapping[str, Sequence[str]]  # by type

_NOTE = "{} is not kept through this pause. The call can run only if it is supplied again on resuming."
_SHORTEST = 3


def tell_of_what_will_be_missing(pause: Any, placeholders: Sequence[str]) -> None:
    """The caller gets this very object. Its value is swapped whole, since another thread may be reading it."""
    if not placeholders or not isinstance(pause, Interrupt):
        return
    distinct = [*dict.fromkeys(placeholders)]
    note, value = _NOTE.format(", ".join(distinct)), pause.value
    if isinstance(value, str) and note not in value:
        pause.value = f"{value}\n\n{note}"
    elif isinstance(value, dict) and "memveil_missing" not in value:
        told = {"memveil_missing": [each[1:-1] for each in distinct]}
        if isinstance(requests := value.get("action_requests"), list):  # as HumanInTheLoopMiddleware has them
            pause.value = value | told | {"action_requests": [_described(each, note) for each in requests]}
        else:
            pause.value = _described(value, note) | told


def supplied_in(given: Any, to_destroy: Collection[str]) -> Supplied:
    """A run's `memory_supply`: for each type a value, or a list of them."""
    if given is None:
        return {}
    if isinstance(given, Mapping) and all(type_ in to_destroy for type_ in given):
        listed = {type_: each if isinstance(each, list | tuple) else [each] for type_, each in given.items()}
        if all(isinstance(each, str | int) and len(str(each)) >= _SHORTEST for its in listed.values() for each in its):
            return {type_: [*map(str, values)] for type_, values in listed.items()}
    raise InputError(
        f"memory_supply takes a dict with a value, or a list of them, for any of: {', '.join(to_destroy)}."
    )


def with_supplied(arguments: dict[str, Any], missing: Sequence[str], supplied: Supplied) -> dict[str, Any]:
    """Two `[CARD]` may be two cards. So a type is filled in only if it has as many values as places, in order."""
    places = Counter(missing)
    values = {each: iter(supplied[each[1:-1]]) for each in places if len(supplied.get(each[1:-1], ())) == places[each]}

    def filled(field: Field) -> Any:
        if not isinstance(field.value, str):
            return field.value
        return LOOK_ALIKE.sub(lambda found: next(values.get(found[0], iter(())), found[0]), field.value)

    whole: dict[str, Any] = rewrite(arguments, filled, ids=True)
    return whole


def _described(request: Any, note: str) -> Any:
    has_one = isinstance(request, dict) and isinstance(request.get("description"), str)
    return request | {"description": f"{request['description']}\n\n{note}"} if has_one else request
