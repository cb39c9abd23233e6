"""From a reading's tokens to the words of each fact and note. Pure."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from memveil._models.embedding import Column
from memveil._text.words import terms_with_meaning
from memveil._understanding.learned.reading import FACT, NOT_MEANT, Reading, Stretch

# `training/thresholds.py` shows what these take and leave, on a writer whose work was not trained on.
SURE_OF_A_FACT = 0.45
ENOUGH_FOR_A_NOTE = 0.12
_ENOUGH_BESIDE_ANOTHER = 0.02  # who tells one thing of themselves often tells two
_ENOUGH_WITH_A_PLACEHOLDER = 0.35  # any errand that names someone looks a little like a note
_SURE_OF_A_FACT_OF_SAFETY = 0.3  # it would be missed most
_SURE_OF_A_PIECE = 0.8
_ENOUGH_FOR_A_NOTE_THAT_LEANS = 0.5
_NOT_PART_OF_IT = 0.2
_LONGEST_FACT = 400  # characters
_LONGEST_NOTE = 320
_BREAK = re.compile(r"[,;，；：\n]|:(?!\d)|(?<=\s)[-–—](?=\s)")
_EDGE = " \t\n,;:.!?，；：。！？、-–—*•·"


def statements_in(reading: Reading) -> list[Stretch]:
    """Each run of words that tells one lasting thing. It is never cut out of the middle of a phrase."""
    sentence_starts, found = {each.first for each in reading.sentences()}, list[Stretch]()
    edges = sorted({0, len(reading.tokens), *sentence_starts, *_clause_starts(reading)})
    for clause in (Stretch(*each) for each in pairwise(edges)):
        for piece in _pieces(reading, clause):
            goes_on = bool(found) and piece.first - found[-1].stop <= 1 and not _is_new(reading, found[-1], piece)
            if piece.first in sentence_starts and goes_on:  # only a list or a procedure goes past a sentence's end
                goes_on = reading.begins(piece.first) < 0.1
            found[-1:] = [Stretch(found[-1].first, piece.stop)] if goes_on else [*found[-1:], piece]
    return found


def is_a_fact(reading: Reading, statement: Stretch, others: Sequence[Stretch]) -> bool:
    """It must also read alone. A piece of a clause seldom does, unless another statement is the rest."""
    (start, end), flags, sureness = reading.place(statement), reading.flags(statement), reading.grade(statement, FACT)
    least = 0 if flags["name"] > 0.7 else _SURE_OF_A_FACT_OF_SAFETY if flags["safety"] > 0.7 else SURE_OF_A_FACT
    before, after = reading.text[:start].rstrip(" "), reading.text[trimmed(reading.text, start, end)[1] :].lstrip(" ")
    opens = not before or before[-1] in _EDGE or reading.begins(statement.first) > (0.1 if sureness > 0.97 else 0.5)
    closes = not after or after[0] in _EDGE or any(0 <= each.first - statement.stop <= 2 for each in others)
    is_whole = opens and (closes or sureness > _SURE_OF_A_PIECE) and statement.stop - statement.first > 1
    return is_whole and sureness >= least and end - start <= _LONGEST_FACT and flags["leans"] < 0.5


def notes_in(reading: Reading, facts: Sequence[Stretch]) -> Iterator[tuple[Stretch, Stretch]]:
    """Whole sentences that may tell more than the facts do, each with the words in it that do so."""
    kept = reading.kept.copy()
    for each in facts:
        kept[max(each.first - 1, 0) : each.stop + 1] = 0
    sentences, notes = [*_short_sentences(reading)], list[tuple[Stretch, Stretch]]()
    found = [(each, *_strongest(kept, each)) for each in sentences]
    is_telling = bool(facts) or any(strength > 0.5 for _, strength, _ in found)
    for before, (sentence, strength, words) in zip([None, *sentences], found, strict=False):
        flags, text = reading.flags(words), reading.text[slice(*reading.place(sentence))]
        least = _ENOUGH_WITH_A_PLACEHOLDER if "[" in text else ENOUGH_FOR_A_NOTE
        if is_telling and text[-1] not in "?？" and not any(sentence.first <= e.first < sentence.stop for e in facts):
            least = _ENOUGH_BESIDE_ANOTHER
        if strength < (_ENOUGH_FOR_A_NOTE_THAT_LEANS if flags["leans"] > 0.5 else least):
            continue
        joined = Stretch(notes[-1][0].first, sentence.stop) if notes and notes[-1][0].stop == sentence.first else None
        if joined and _length(reading, joined) <= _LONGEST_NOTE:
            notes[-1] = joined, Stretch(notes[-1][1].first, words.stop)
        elif not joined and before and _needs(reading, before, sentence, flags, facts):
            notes.append((Stretch(before.first, sentence.stop), words))
        else:
            notes.append((sentence, words))
    yield from notes


def corrects(reading: Reading) -> bool:
    """Whether a short message may correct the one before it. It is then kept whole, since its value may be anywhere."""
    leans, change = reading.flags(reading.whole)["leans"], reading.message_flags(reading.whole)["change"]
    return len(reading.text) <= _LONGEST_NOTE // 2 and change > 0.5 and leans > (0.1 if change > 0.9 else 0.3)


def _needs(
    reading: Reading, before: Stretch, sentence: Stretch, flags: Mapping[str, float], facts: Sequence[Stretch]
) -> bool:
    """Whether a note takes in the sentence before it, as "Is there squid in it? It makes me ill" must."""
    is_free = not any(before.first <= each.first < before.stop for each in facts)
    fits = _length(reading, Stretch(before.first, sentence.stop)) <= _LONGEST_NOTE * 2 // 3
    return is_free and fits and (flags["safety"] > 0.5 or flags["leans"] > 0.2)


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Without the marks and spaces at its edges."""
    words = text[start:end]
    return start + len(words) - len(words.lstrip(_EDGE)), start + len(words.rstrip(_EDGE))


def not_meant(reading: Reading) -> Iterator[tuple[int, int]]:
    """The places of what is supposed, quoted or pasted."""
    for token, grade in zip(reading.tokens, reading.grades[:, NOT_MEANT], strict=True):
        yield from [(token.start, token.end)] * bool(grade > 0.5)


def _pieces(reading: Reading, clause: Stretch) -> Iterator[Stretch]:
    """Words of the clause are left out only if they surely are no part of it, so that a "not" is never lost."""
    inside = [at for at in range(*clause) if reading.kept[at] > 0.5]
    if not inside:
        return
    first, stop = inside[0], inside[-1] + 1
    while first > clause.first and (reading.kept[first - 1] > _NOT_PART_OF_IT or _is_inside_a_word(reading, first)):
        first -= 1
    while stop < clause.stop and (reading.kept[stop] > _NOT_PART_OF_IT or _is_inside_a_word(reading, stop)):
        stop += 1
    for at in range(first + 2, stop - 1):
        may_begin = at - first > 1 and reading.begins(at) > 0.6 and not _is_inside_a_word(reading, at)
        if may_begin and terms_with_meaning(reading.text[slice(*reading.place(Stretch(first, at)))]):
            yield Stretch(
                first, max(each for each in range(first, at) if each == first or reading.kept[each] > 0.5) + 1
            )
            first = at
    yield Stretch(first, stop)


def _is_new(reading: Reading, earlier: Stretch, later: Stretch) -> bool:
    """In "my son is five, and allergic to eggs" the second half needs the first."""
    if min(reading.flags(each)["other"] for each in (earlier, later)) > 0.5:
        return reading.begins(later.first) > 0.9
    return reading.begins(later.first) > 0.4


def _is_inside_a_word(reading: Reading, token: int) -> bool:
    """Also inside a placeholder. Scripts that put no spaces between words have none."""
    before, after = reading.tokens[token - 1], reading.tokens[token]
    joint = reading.text[after.start - 1 : after.start + 1]
    return after.start < before.end or bool(re.fullmatch(r"(?:(?![\u3040-\u9fff])[\w'’-]){2}", joint))


def _clause_starts(reading: Reading) -> Iterator[int]:
    for found in _BREAK.finditer(reading.text):
        yield reading.stretch(found.end(), found.end()).first


def _short_sentences(reading: Reading) -> Iterator[Stretch]:
    """One that is too long for a note comes in parts, cut at clauses where it has any, and else at words."""
    starts = set(_clause_starts(reading))
    for first, stop in reading.sentences():
        while first + 1 < stop and _length(reading, Stretch(first, stop)) > _LONGEST_NOTE:
            fits = max(reading.stretch(0, reading.tokens[first].start + _LONGEST_NOTE - 30).stop, first + 1)
            places = range(min(fits, stop - 1), first, -1)
            between_words = next((at for at in places if not _is_inside_a_word(reading, at)), places[0])
            cut = next((at for at in places if at in starts), between_words)
            yield Stretch(first, cut)
            first = cut
        yield Stretch(first, stop)


def _strongest(kept: Column, sentence: Stretch) -> tuple[float, Stretch]:
    """The mean of its likeliest three tokens, and the stretch of all that are about as likely."""
    own = kept[slice(*sentence)]
    likely = np.flatnonzero(own >= own.max() / 2) + sentence.first
    return float(np.sort(own)[-3:].mean()), Stretch(int(likely[0]), int(likely[-1]) + 1)


def _length(reading: Reading, of: Stretch) -> int:
    start, end = reading.place(of)
    return end - start
