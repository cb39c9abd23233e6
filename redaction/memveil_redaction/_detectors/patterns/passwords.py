"""Passwords, PINs and one-time codes that are stated in words. Talk about a password that gives none stays."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from memveil_redaction._detectors.patterns.keys import only_refers
from memveil_redaction._languages.lexicon import HAN, LETTER, LEXICON
from memveil_redaction._languages.scanning import matches
from memveil_redaction._span import Span

_QUOTED = re.compile(r"""(["'`])([^\n]{1,200}?)\1(?![A-Za-z0-9])|[「『【《«„] ?([^\n]{1,200}?) ?[」』】》»"]""")
_TOKEN = re.compile(rf"(?>[!-+\--~{LETTER}£€¥§]|,(?=[!-~])){{1,256}}+")
_WORDS = re.compile(rf"[{LETTER}]+(?: [{LETTER}0-9]+){{0,23}}")
_HAN_RUN = re.compile(rf"[{HAN}A-Za-z0-9]{{2,24}}+")
_CODE = re.compile(
    r"(?:\d(?:[ -]?\d){2,9}|(?=[A-Za-z-]{0,9}\d)(?=[\d-]{0,9}[A-Za-z])[A-Za-z0-9-]{4,14})(?![A-Za-z0-9])"
)
_ANSWER = re.compile(r"[^\n.!?]{0,40}\?\s{1,3}(?:it'?s |it is )?(?=\S{4,64}\s{0,3}\Z)", re.IGNORECASE)
_WORD_LIST = re.compile(r"(?: is| are)?[:\s\"]{1,4}([a-z]{3,8}(?:,?\s[a-z]{3,8}\b){11,23})")
_NEXT_CODE = re.compile(r", ?| and |\n")
_LIST = re.compile(r"""["']?\s{0,3}[:=]\s{0,3}\[((?>\s{0,40}(["'])[^\n]{0,200}?\2,?){1,50}+)""")
_ELEMENT = re.compile(r">([^<\n]{3,4096}+)</")
_CLOSING_TAG = re.compile(r"</\w{1,6}>")
_NEAR = 80  # characters between the word "password" and what was tried as one
_GAP = re.compile(r"[ ,]{0,2}")


class Passwords:
    name = "passwords"
    types = frozenset({"SECRET"})

    def find(self, text: str) -> Iterator[Span]:
        places = [*_passwords(text), *_logins(text), *_codes(text)]
        for start, end in places:
            if not only_refers(text, start, end) and not LEXICON.cue("count_after").match(text, end):
                yield Span(start, end, "SECRET")


def _passwords(text: str) -> Iterator[tuple[int, int]]:
    labels = list(matches(LEXICON.cue("password"), text))
    for label in labels:
        if element := _ELEMENT.match(text, label.end()):
            yield element.span(1)
            continue
        end = tag.end() if (tag := _CLOSING_TAG.match(text, label.end())) else label.end()
        links = [link for cue in LEXICON.patterns("password_link") if (link := cue.match(text, end))]
        for link in links:
            yield from _stated(text, link.end())
        if listed := _LIST.match(text, label.end()):
            yield from (item.span(2) for item in _QUOTED.finditer(text, *listed.span(1)) if item[2])
        # With no "is" or colon to announce it, a value must not look like a word.
        if not links and (gap := _ANSWER.match(text, label.end()) or _GAP.match(text, label.end())):
            yield from _unlike_a_word(text, gap.end())
    if labels:
        for change in matches(LEXICON.cue("password_change"), text):
            yield from _stated(text, change.end())
            if change["old"]:
                yield change.span("old")
        for attempt in matches(LEXICON.cue("password_attempt"), text):
            if _is_near(labels, attempt.start()) and _could_be_typed(_token(text, attempt.end())):
                yield from _unlike_a_word(text, attempt.end())
        for after in matches(LEXICON.cue("password_after"), text):
            if token := re.search(r"[!-~]+\Z", text[max(after.start() - 64, 0) : after.start()]):
                yield from _unlike_a_word(text, after.start() - len(token[0]))


def _logins(text: str) -> Iterator[tuple[int, int]]:
    for login in matches(LEXICON.cue("credentials"), text):
        yield from _stated(text, login.end())
    for label in matches(LEXICON.cue("word_list_secret"), text):
        if words := _WORD_LIST.match(text, label.end()):
            yield words.span(1)


def _codes(text: str) -> Iterator[tuple[int, int]]:
    for label in matches(LEXICON.cue("code"), text):
        for cue in LEXICON.patterns("code_link"):
            for link in (cue.match(text, label.end()), re.compile(r"[^\d\n。!,. ]{0,8}").match(text, label.end())):
                while link and (code := _CODE.match(text, link.end())):
                    yield code.span()
                    link = _NEXT_CODE.match(text, code.end()) if label[0].endswith("s") else None
    for match in LEXICON.cue("code_after", r"(?<!\d)(\d{4,8}){}").finditer(text):
        yield match.span(1)


def _is_near(labels: Sequence[re.Match[str]], at: int) -> bool:
    index = bisect_left(labels, at - _NEAR, key=lambda label: label.end())
    return index < len(labels) and labels[index].start() <= at + _NEAR


def _could_be_typed(value: str) -> bool:
    """Not an address, a version or a product such as 1Password or Windows11."""
    word = value.strip("'\"")
    is_other = re.fullmatch(r"[\w.+-]+@[\w-]+\.[\w.]+|[vV]?[\d.]+\.\d+|[a-z0-9./-]+\.[a-z]{2,}\S*", word)
    return len(word) >= 6 and not is_other and not LEXICON.cue("not_a_password").fullmatch(word)


def _token(text: str, start: int) -> str:
    token = _TOKEN.match(text, start)
    value = token[0].rstrip(".,;:\"'") if token else ""
    return value.removesuffix(")") if "(" not in value else value


def _unlike_a_word(text: str, start: int) -> Iterator[tuple[int, int]]:
    start += text[start : start + 1] in ("'", '"')
    value = _token(text, start)
    if len(value) >= 4 and re.search(r"\d|[A-Za-z][@#$%^&*!]+[A-Za-z]", value) and "://" not in value:
        yield start, start + len(value)


def _stated(text: str, start: int) -> Iterator[tuple[int, int]]:
    if quoted := _QUOTED.match(text, start):
        yield quoted.span(quoted.lastindex or 0)
    elif value := _token(text, start):
        word = value.rstrip("!?").lower()
        if re.fullmatch(rf"[{LETTER}]+(?:['-][{LETTER}]+)?", word) and not re.search("[a-z][A-Z]", value):
            yield from _phrase(text, start, value)
        elif len(value) >= 3 and any(map(str.isalnum, value)) and not re.fullmatch(r"\d{1,2}[-+]\d{0,2}", value):
            yield start, start + len(value)
    elif (run := _HAN_RUN.match(text, start)) and not LEXICON.cue("password_talk_cue").search(run[0]):
        yield run.span()


def _phrase(text: str, start: int, first: str) -> Iterator[tuple[int, int]]:
    """Plain words: "sunshine" and "correct horse battery staple" are passwords, and "too weak" is not."""
    run = _WORDS.match(text, start)
    words = [first] if not run or len(run[0]) <= len(first) else run[0].split()
    size = next((index for index, word in enumerate(words) if _ends_a_phrase(_plain(word))), len(words))
    talk = [_is_talk(_plain(word)) and not word.istitle() for word in words[:size]]
    if talk and (not talk[0] or (size >= 4 and sum(talk) == 1)):
        yield start, start + len(" ".join(words[:size]))


def _ends_a_phrase(word: str) -> bool:
    return word in LEXICON.words("function_words") or word in LEXICON.words("password_stop")


def _plain(word: str) -> str:
    return word.rstrip("!?").lower()


def _is_talk(word: str) -> bool:
    return word in LEXICON.words("password_talk") or bool(
        re.fullmatch(r"[a-z-]{2,}(?:ed|ing|ly|able|ible|ous|ive)", word)
    )
