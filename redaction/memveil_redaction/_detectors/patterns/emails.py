"""E-mail addresses, written or spelled out. Not Presidio's recognizer, which fetches a list of suffixes."""

import re
from collections.abc import Iterator
from functools import cache

from memveil_redaction._languages.lexicon import HAN, LETTER, LEXICON, compile_cue
from memveil_redaction._span import Span

_LABEL = rf"[{LETTER}0-9][{LETTER}0-9-]{{0,62}}+"
_DOMAIN = re.compile(rf"@(?:{_LABEL}[.。](?=[{LETTER}0-9])){{1,8}}(?:xn--[a-z0-9]{{2,20}}|[{LETTER}]{{2,24}})")
_LOCAL_BACKWARDS = re.compile(rf"[{LETTER}0-9_+.-](?:[{LETTER}0-9_%+.-]|'(?=[A-Za-z])){{0,127}}|[{HAN}]{{1,4}}")
_URL_PASSWORD = re.compile(r"://[^\s/:]*:(?!\d+/)\S*\Z")
# A remote of git, a file, a unit of systemd, a package with its version, and a cipher of SSH
_NOT_MAIL = re.compile(
    r"git@.*|.*\.(?:png|jpe?g|webp|gif|svg|js|json|css|conf|log|tgz|service|socket|timer|mount|target|slice|scope|path|device)"
    r"|.*@v?\d+\.\d+[.-].*|.*\d.*@(?:openssh\.com|libssh\.org)",
    re.IGNORECASE,
)
_SUFFIX = r"(?:com|org|net|edu|gov|info|biz|io|co|me|ai|dev|app|uk|cn|de|fr|ca|au|jp|nl|es|it|ch|se|in|ru|br|hk|tw|sg|eu|us|nz|ie)"
_PROVIDER = re.compile(r"gmail|outlook|hotmail|yahoo|icloud|proton|foxmail|\bqq\b|\b163\b|\b126\b", re.IGNORECASE)
_MISTYPED = re.compile(
    rf"(?<![\w.-])[\w.-]{{2,64}}+(?:#|@(?=\w+,))(?:{_PROVIDER.pattern})[.,]{_SUFFIX}\b|[{HAN}\w]{{1,4}}@[{HAN}]{{2,12}}\.(?:{_SUFFIX}\b|中国)",
    re.IGNORECASE | re.ASCII,
)


@cache
def _spelled_out() -> re.Pattern[str]:
    def spoken(word: str) -> str:
        word = LEXICON.source(word)
        return rf" ?[\[({{<] ?{word} ?[\])}}>] ?| {word} | ?(?=[{HAN}]){word} ?"

    dot, word = rf"(?:{spoken('spoken_dot')}|\.)", r"[a-z0-9_+-]{1,40}+"
    return compile_cue(
        rf"(?<![\w.+-])(?P<local>{word}(?:{dot}{word}){{0,4}})(?P<at>{spoken('spoken_at')}| ?@ ?)"
        rf"(?P<domain>(?:{word}{dot}){{1,4}}{_SUFFIX})\b"
    )


class Emails:
    """Each search starts at an "@" and looks a bounded way around it."""

    name = "emails"
    types = frozenset({"EMAIL"})

    def find(self, text: str) -> Iterator[Span]:
        for domain in _DOMAIN.finditer(text):
            if local := _LOCAL_BACKWARDS.match(text[max(domain.start() - 128, 0) : domain.start()][::-1]):
                start = domain.start() - len(local[0].rstrip(".-"))
                in_url = _URL_PASSWORD.search(text, max(start - 128, 0), start)
                if start < domain.start() and not in_url and not _NOT_MAIL.fullmatch(text, start, domain.end()):
                    yield Span(start, domain.end(), "EMAIL")
        yield from (Span(*match.span(), "EMAIL") for match in _MISTYPED.finditer(text))
        if re.search(rf"(?i)(?<![a-z]){_SUFFIX}(?![a-z])", text):
            yield from (Span(*match.span(), "EMAIL") for match in _spelled_out().finditer(text) if _is_mail(match))


def _is_mail(match: re.Match[str]) -> bool:
    if match["at"] == "@":
        return " " in match[0] or not match[0].isascii()  # the plain form was judged above
    if not re.fullmatch(r" [A-Za-z]+ ", match["at"]):
        return True
    # "at" is an everyday word: "I work at example.com", "look at the dot com boom".
    if {match["local"].lower(), match["domain"].split()[0].lower()} & LEXICON.words("function_words"):
        return False
    announced = LEXICON.cue("mail_before").search(match.string, max(match.start() - 30, 0), match.start())
    if not announced and match["local"].lower() in LEXICON.words("point_at"):
        return False
    return bool(
        " " in match["domain"] or announced or (_PROVIDER.match(match["domain"]) and not match["local"].isalpha())
    )
