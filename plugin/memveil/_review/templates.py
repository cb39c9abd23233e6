"""Renders the pages. Everything that is put in one is escaped."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from memveil._records.documents import PASSAGE
from memveil._text import LANGUAGES
from memveil_retention._interface.records import Record


def render(name: str, **values: Any) -> str:
    return _environment().get_template(name).render(**values).encode(errors="replace").decode()


@cache
def _environment() -> Environment:
    loader = PackageLoader("memveil._review", "pages")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"day": _day, "clock": _clock, "number": "{:,}".format, "language": _language, "noun": noun}
    return environment


def noun(record: Record) -> str:
    return PASSAGE if record.content.kind == PASSAGE else record.header.layer


def _day(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d}" if moment else "never"


def _clock(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%H:%M}"


def _language(text: str) -> str:
    """So that a browser picks Chinese forms of the characters, and breaks lines as Chinese does."""
    return LANGUAGES.code_of(text)
