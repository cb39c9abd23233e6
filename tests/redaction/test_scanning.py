"""The quick scan finds exactly what the pattern does."""

import pytest

import examples
from marked import marked
from memveil_redaction._detectors.patterns import keys, labels
from memveil_redaction._languages.lexicon import LEXICON
from memveil_redaction._languages.scanning import _automaton, matches
from memveil_redaction._normalise import Normalised

CUES = ["password", "code", "credentials", "password_change", "password_attempt", "password_after"]
TELLING = """My PIN: 1234, PassWord=x1, the 6-digit code, WLAN-Passwort, ПАРОЛЬ, şifre ıban İBAN, abc12 是我的密码
I changed my password to hunter2, it is my password. login: kim/pw1 {"api_key": "abc123"} <token>abc</token>"""


@pytest.fixture(scope="module")
def text():
    lines = (
        "".join(words for words, _ in line) for path in examples.files("names", held_out=True) for line in marked(path)
    )
    return Normalised("\n".join([TELLING, TELLING.upper(), *lines])).text


def test_it_finds_the_same_matches(text):
    patterns = [labels._labels(), keys._TELLS, *keys._CARRIERS, *map(LEXICON.cue, CUES)]
    found = [[each.span() for each in matches(pattern, text)] for pattern in patterns]
    assert found == [[each.span() for each in pattern.finditer(text)] for pattern in patterns]
    assert sum(map(bool, found)) >= 10


def test_every_language_keeps_the_cues_that_run_on_all_text_quick():
    """A cue that may begin with any character would have its whole entry tried at each one."""
    assert all(_automaton(pattern) is not None for pattern in [labels._labels(), *map(LEXICON.cue, CUES)])
