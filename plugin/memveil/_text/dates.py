"""The span of time that a text names: "last week", "上个月", "until Friday", "3 May 2023"."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from memveil._text import LANGUAGES
from memveil._text.numerals import number_in
from memveil_redaction._interface.language import chinese

_DAY = timedelta(days=1)


class Period(NamedTuple):
    start: datetime
    end: datetime
    place: tuple[int, int] = (0, 0)  # of its words in the text
    is_on_calendar: bool = False  # named by its month or year, and not from the moment of speaking


def period_in(text: str, now: datetime, *, ahead: bool = False) -> Period | None:
    """In the time zone of `now`. A bare "Friday" or "March" is the last one, or with `ahead` the next."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    text = text if text.isascii() else chinese.simplified(text)
    for pattern in LANGUAGES.patterns("dates"):
        if match := pattern.search(text):
            try:
                words = {name: word.lower() for name, word in match.groupdict().items() if word}
                return _period(words, today, ahead)._replace(place=match.span())
            except (ValueError, OverflowError):  # such as 31 February
                continue
    return None


def end_of_validity(text: str, now: datetime) -> datetime | None:
    """When a rule ends that is given for a time only."""
    if not (limit := LANGUAGES.cue("temporary").search(text) or LANGUAGES.cue("lasts_for").search(text)):
        return None
    period = period_in(limit[0], now, ahead=True)
    return max(period.end, now + _DAY / 2) if period else now + _DAY


def _period(words: Mapping[str, str], today: datetime, ahead: bool) -> Period:
    unit = _table("date_units").get(words.get("unit", ""), "day")
    said = {name: _number(word) for name, word in words.items() if name != "unit"}
    if "month" in said or "year" in said:
        return _on_calendar(said, today, ahead)
    if "day" in said:  # of this month, or else of the one beside it
        is_passed_over = said["day"] < today.day if ahead else said["day"] > today.day
        month = _around(today, "month", is_passed_over * (1 if ahead else -1)).start
        return _around(month.replace(day=said["day"]), "day", 0)
    if "count" in said:
        way = said.get("way", 1 if ahead else -1)
        other = today + way * said["count"] * _DAY * {"day": 1, "week": 7, "month": 30, "year": 365}[unit]
        return Period(min(today, other), max(today, other) + _DAY)
    if "weekday" in said or "weekday_from_1" in said:
        days = said.get("weekday", said.get("weekday_from_1", 0) - 1) - today.weekday()
        shift = said.get("shift")
        return _around(today, "day", days + 7 * shift if shift is not None else days % 7 if ahead else -(-days % 7))
    return _around(today, unit, said.get("shift", said.get("days", -said.get("ago", 0))))


def _on_calendar(said: Mapping[str, int], today: datetime, ahead: bool) -> Period:
    unit = "day" if "day" in said else "month" if "month" in said else "year"
    start = today.replace(year=said.get("year", today.year), month=said.get("month", 1), day=said.get("day", 1))
    if "year" not in said and (_around(start, unit, 0).end <= today if ahead else start > today):
        start = start.replace(year=start.year + (1 if ahead else -1))
    return _around(start, unit, 0)._replace(is_on_calendar=True)


def _around(day: datetime, unit: str, shift: int) -> Period:
    def start(shift: int) -> datetime:
        if unit in ("day", "week"):
            return day + _DAY * (shift if unit == "day" else 7 * shift - day.weekday())
        months = 12 * day.year + (day.month - 1 + shift if unit == "month" else 12 * shift)
        return day.replace(year=months // 12, month=months % 12 + 1, day=1)

    return Period(start(shift), start(shift + 1))


def _number(word: str) -> int:
    words = _table("date_words")
    if (number := number_in(word)) is not None:
        return number
    return int(words.get(word) or words.get(word[:3], ""))


@cache
def _table(name: str) -> dict[str, str]:
    return {group[0]: group[1] for group in LANGUAGES.groups(name)}
