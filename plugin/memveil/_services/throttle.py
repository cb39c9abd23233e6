"""When consolidation is worth a job. The counts live with the subject, so every process sees the same."""

from collections import Counter
from datetime import datetime

from memveil._settings import Throttle


def count_turn(counters: Counter[str], lines: int) -> None:
    counters.update(turns=1, lines=lines)


def is_due(throttle: Throttle, counters: Counter[str]) -> bool:
    return counters["turns"] >= max(throttle.turns, 1) and counters["lines"] >= throttle.lines


def may_run(throttle: Throttle, counters: Counter[str], now: datetime) -> bool:
    return _runs_today(counters, now) < throttle.runs_a_day


def count_run(counters: Counter[str], now: datetime, covered: Counter[str]) -> None:
    """`covered` are the counters as the run found them. Turns that came while it ran still count."""
    counters["runs"] = _runs_today(counters, now) + 1
    counters["day"] = now.toordinal()
    for name in ("turns", "lines"):
        counters[name] = max(counters[name] - covered[name], 0)


def _runs_today(counters: Counter[str], now: datetime) -> int:
    return counters["runs"] if counters["day"] == now.toordinal() else 0
