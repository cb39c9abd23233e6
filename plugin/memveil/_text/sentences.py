"""Where sentences and clauses begin and end."""

import re
from collections.abc import Iterator

# A full stop ends none inside a word or a number, nor after a title or an initial such as "Dr." or "U.S.".
_SENTENCE = re.compile(
    r"(?:[^.!?。！？\n]|\.(?=\w)|!(?=\d)|(?<=\b[A-Z][a-z])\.|(?<=\bMrs)\.|(?<=\.\w)\.)+(?P<end>[.!?。！？]?)"
)
_CLAUSE = re.compile(r"[^,;，；]+")


def sentences(text: str, *, with_marks: bool = False, longest: int | None = None) -> Iterator[tuple[int, int]]:
    """Without the mark that ends each, unless asked. One of more than `longest` characters comes in parts."""
    for found in _SENTENCE.finditer(text):
        start, end = found.start(), found.end() if with_marks else found.start("end")
        step = longest or end - start
        yield from ((at, min(at + step, end)) for at in range(start, end, step))


def clauses(text: str) -> list[str]:
    return [clause for start, end in sentences(text) for clause in _CLAUSE.findall(text, start, end)]


def last_sentence(text: str) -> str:
    """With its mark, if it has one yet."""
    return next(
        (text[start:end] for start, end in reversed([*sentences(text, with_marks=True)]) if end == len(text)), ""
    )
