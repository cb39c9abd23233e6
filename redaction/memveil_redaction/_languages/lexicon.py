"""Language knowledge, read from TOML files named for their language."""

import re
import tomllib
from collections.abc import Iterable
from functools import cached_property
from importlib.resources import files
from typing import Any

LETTER = "A-Za-zÀ-ÖØ-öø-ɏΆ-ϿЀ-ӿḀ-ỿ"  # the scripts that have capitals and put spaces between words
HAN = "\u3400-\u9fff\U00020000-\U0002ebef"
WORD = re.compile(rf"[{LETTER}]+(?:(?:-|'(?![sS]\b|ll\b|d\b|ve\b|re\b|m\b))[{LETTER}]+)*")


def compile_cue(source: str) -> re.Pattern[str]:
    """Compile without regard to case, and in ASCII mode, where `\\b` holds next to a Chinese character.

    There `\\W` would match Chinese too, so it is made to mean no letter of any script.
    """
    return re.compile(source.replace(r"\W", r"(?u:\W)"), re.ASCII | re.IGNORECASE)


class Lexicon:
    """Every TOML file in a package, read as one. A new language is a new file.

    A string is a list of words, split at white space. A list holds regular expressions, in which
    `<<name>>` stands for any word or expression of the entry `name` in the same file. In a file with
    `beyond_ascii = true`, case and `\\b` hold for all letters.
    """

    def __init__(self, package: str) -> None:
        self._package = package
        self._words: dict[str, frozenset[str]] = {}
        self._patterns: dict[str, tuple[re.Pattern[str], ...]] = {}
        self._cues: dict[str, re.Pattern[str]] = {}

    @cached_property
    def _by_code(self) -> dict[str, dict[str, Any]]:
        paths = sorted(files(self._package).iterdir(), key=lambda path: path.name)
        return {path.name[:-5]: tomllib.loads(path.read_text("utf-8")) for path in paths if path.name.endswith(".toml")}

    @property
    def _languages(self) -> Iterable[dict[str, Any]]:
        return self._by_code.values()

    def code_of(self, text: str) -> str:
        """The language that a text is in: the first whose `script` it matches, else English."""
        scripts = ((code, _expand(s, each)) for code, each in self._by_code.items() for s in each.get("script", ()))
        return next((code for code, script in scripts if re.search(script, text)), "en")

    def phrases(self, text: str) -> dict[str, str]:
        """The `phrases` table of a text's language."""
        return dict(self._by_code[self.code_of(text)]["phrases"])

    def words(self, name: str) -> frozenset[str]:
        """The words of an entry, from all languages."""
        if name not in self._words:
            self._words[name] = frozenset(w for language in self._languages for w in language.get(name, "").split())
        return self._words[name]

    def groups(self, name: str) -> list[list[str]]:
        """The words of an entry, in order, each split at its equals signs."""
        return [word.split("=") for language in self._languages for word in language.get(name, "").split()]

    def lines(self, table: str) -> list[tuple[str, str]]:
        """Each line of each string in a table, after its key."""
        tables = (language.get(table, {}) for language in self._languages)
        return [(key, line) for each in tables for key, text in each.items() for line in text.strip().splitlines()]

    def patterns(self, name: str) -> tuple[re.Pattern[str], ...]:
        """Each expression of an entry on its own, for those that capture a group."""
        if name not in self._patterns:
            sources = (_expand(item, language) for language in self._languages for item in language.get(name, []))
            self._patterns[name] = tuple(map(compile_cue, sources))
        return self._patterns[name]

    def source(self, name: str) -> str:
        """One group that matches any word or expression of an entry."""
        return "(?:{})".format("|".join(_any_of(name, language) for language in self._languages if name in language))

    def cue(self, name: str, template: str = "{}") -> re.Pattern[str]:
        """`source(name)`, set into a template and compiled."""
        if (key := name + template) not in self._cues:
            self._cues[key] = compile_cue(template.replace("{}", self.source(name)))
        return self._cues[key]


def _any_of(name: str, language: dict[str, Any]) -> str:
    entry = language[name]
    if isinstance(entry, str):
        return "|".join(map(re.escape, sorted(entry.split(), key=len, reverse=True)))
    return "|".join(_expand(item, language) for item in entry)


def _expand(source: str, language: dict[str, Any]) -> str:
    source = source.replace("<<LETTER>>", LETTER).replace("<<HAN>>", HAN)
    source = re.sub(r"<<(\w+)>>", lambda match: f"(?:{_any_of(match[1], language)})", source)
    return f"(?u:{source})" if language.get("beyond_ascii") else source


LEXICON = Lexicon("memveil_redaction._languages")
