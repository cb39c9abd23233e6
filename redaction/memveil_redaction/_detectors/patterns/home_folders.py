"""The user's name in the path of a home folder."""

import re
from collections.abc import Iterator

from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._span import Span

_NAME = r"[^\W\d][\w.'-]{0,63}+"
_HOME = re.compile(
    rf"""(?: (?i:(?:\b[a-z]:|/mnt/[a-z]|/cygdrive/[a-z]|(?<![\w.])/[a-z])[\\/]{{1,2}}(?:users|documents\ and\ settings))
           | (?<![\w.~}}-])(?:/var|/usr|/export|/mnt|/nfs)?/(?:home|Users) | \\(?:home|Users)
         ) [\\/]{{1,2}}
         (?P<name>{_NAME}(?:\ {_NAME}){{1,2}}(?=[\\/]\w)(?<=\w)|{_NAME})""",
    re.VERBOSE,
)
_A_FILE = re.compile(r".+\.(?:html?|php|aspx?|[jt]sx?|vue|css|py|json|png|svg)", re.IGNORECASE)


class HomeFolders:
    """Leaves accounts that every machine has, such as `ubuntu` and `Public`."""

    name = "home-folders"
    types = frozenset({"PERSON"})

    def find(self, text: str) -> Iterator[Span]:
        for match in _HOME.finditer(text):
            name = match["name"] if match["name"].istitle() else match["name"].partition(" ")[0]
            name = name.rstrip(".'-")
            if len(name) > 1 and name.lower() not in LEXICON.words("shared_accounts") and not _A_FILE.fullmatch(name):
                yield Span(match.start("name"), match.start("name") + len(name), "PERSON")
