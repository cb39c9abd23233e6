"""A fork copies locks and connections, but not the threads that hold them."""

import os
import weakref
from collections.abc import Callable
from typing import Any


def around_forks(
    owner: Any, *, before: Callable[[Any], object] | None = None, in_child: Callable[[Any], object]
) -> None:
    """For as long as `owner` lives, call these with it at each fork."""
    _owners[owner] = before, in_child


def _call(step: int) -> None:
    for owner, steps in list(_owners.items()):
        if call := steps[step]:
            call(owner)


_owners: weakref.WeakKeyDictionary[Any, tuple[Callable[[Any], object] | None, ...]] = weakref.WeakKeyDictionary()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lambda: _call(0), after_in_child=lambda: _call(1))
