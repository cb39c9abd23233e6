"""When consolidation is worth a job. The counts live with the subject, so every process sees the same."""

from collections import Counter
from datetime import datetime

TURNS = 8
LINES = 120
RUNS_A_DAY = 5


def count_turn(counters: Counter[str], lines: int) -> None:
    counters.update(turns=1, lines=lines)


def is_due(counters: Counter[str], now: datetime) -> bool:
    return counters["turns"] >= TURNS and counters["lines"] >= LINES and _runs_today(counters, now) < RUNS_A_DAY


def count_run(counters: Counter[str], now: datetime) -> None:
    counters["runs"] = _runs_today(counters, now) + 1
    counters["day"] = now.toordinal()
    counters["turns"] = counters["lines"] = 0


def _runs_today(counters: Counter[str], now: datetime) -> int:
    return counters["runs"] if counters["day"] == now.toordinal() else 0
