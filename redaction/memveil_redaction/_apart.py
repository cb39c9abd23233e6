"""Scans a long text in a process of its own, since `re` holds the interpreter and every other turn would wait."""

from collections.abc import Sequence
from contextlib import suppress

from memveil_redaction._detectors.custom import Pattern, Values
from memveil_redaction._engine import Engine, RawText, Redaction
from memveil_redaction._span import Detector

_LONG = 100_000  # characters


def redacted_apart(engine: Engine, passages: Sequence[RawText], known: Sequence[Detector]) -> Redaction:
    """As `engine.redact_turn`. The text goes through a pipe. A model or an app's own detector keeps it here."""
    from memveil_redaction._detectors.patterns import PATTERNS

    can_go = (each in PATTERNS or isinstance(each, Pattern | Values) for each in engine.finder.detectors)
    if sum(len(each.text) for each in passages) >= _LONG and all(can_go):
        from loky import BrokenProcessPool, ProcessPoolExecutor

        # Some hosts, and any daemonic process, can't start another.
        with suppress(OSError, AssertionError, BrokenProcessPool), ProcessPoolExecutor(1) as pool:
            redaction: Redaction = pool.submit(engine.redact_turn, passages, known).result()
            return redaction
    return engine.redact_turn(passages, known)
