"""Reads the files in `data/names/`, whose README gives their format."""

import re
from pathlib import Path

Text = list[tuple[str, str | None]]  # its parts, each with its label. None may go or stay.
_MARK = re.compile(r"\{([PAE])\|([^{}]+)\}")
_LABELS = {"P": "PERSON", "A": "ADDRESS", "E": None}


def marked(path: Path) -> list[Text]:
    found = []
    for number, line in enumerate(path.read_text().strip().split("\n"), 1):
        parts = _MARK.split(line.replace("\\n", "\n"))
        if re.search(r"\{[PAE]\|", "".join(parts[::3])):
            raise ValueError(f"{path}:{number}: a mark is not closed, or has another inside")
        text = [(parts[0], "")]
        for mark, words, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            text += [(words, _LABELS[mark]), (after, "")]
        found.append(text)
    return found
