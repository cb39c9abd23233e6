"""From each character's probability to the places of values. Pure."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memveil_redaction._languages.lexicon import HAN

_GLUED = f"{HAN}\u3040-\u30ff\uac00-\ud7a3\u0e00-\u0eff"  # scripts in which a name touches the next word
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0980-\u0dff"
_UNIT = re.compile(rf"(?:[^\W\d_{_GLUED}]|[{_MARKS}])+|\d+|\S")
_INNER = re.compile(rf"[^\W_](?:.*(?:[^\W_]|[{_MARKS}\u0e31-\u0e4e]))?", re.DOTALL)


def runs_in(
    text: str, odds: NDArray[Any], sure: float, likely: float = 0.22, *, over_lines: bool = False
) -> Iterator[tuple[int, int, float]]:
    """Each run of likely words with a sure one in it, and how sure that is. A word goes whole."""
    if not len(odds) or odds.max() < sure:
        return
    starts, ends = np.array([unit.span() for unit in _UNIT.finditer(text)]).T
    totals = np.concatenate([[0], np.cumsum(odds, dtype=np.float64)])
    means = (totals[ends] - totals[starts]) / (ends - starts)
    runs: list[list[int]] = []
    for at in np.flatnonzero(means >= min(likely, sure)).tolist():
        if runs and runs[-1][-1] == at - 1 and (over_lines or not re.search("[\n\t]", text[ends[at - 1] : starts[at]])):
            runs[-1].append(at)
        else:
            runs.append([at])
    for run in runs:
        if means[run].max() >= sure and (inner := _INNER.search(text, starts[run[0]], ends[run[-1]])):
            yield *inner.span(), float(means[run].max())
