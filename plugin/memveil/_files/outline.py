"""Takes Markdown apart into blocks, each with the headings, parent items and labels that give it its meaning."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memveil_redaction._interface.language import type_of

_UNSEEN = re.compile(
    r"\A---\n[a-z_][\w-]*:.*\n(?>(?:[\w-]+:|[ \t#-]).*\n|\n)*?---\n"  # front matter
    r"|(?<!\\)<!--(?s:.*?)-->"
)
# Markdown takes only a plain space after a list's mark or a heading's, and a word processor may put another there.
_ODD_SPACE = re.compile(r"^[^\S\n]*(?:[-*+]|\d{1,9}[.)]|#{1,6})[^\S\n]", re.MULTILINE)
_RULER = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+")
_TITLE = re.compile(r"[^.!。！:：]{1,40}")
_COLONS = (":", "：")
_LONGEST_LABEL = 200
_LIST = 10  # what a list's depth is counted from, so that it is below every heading


@dataclass(frozen=True)
class Block:
    line: int
    text: str
    depth: int  # a heading's is from 1 to 6
    headings: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def is_a_heading(self) -> bool:
        return self.depth < _LIST - 2


def blocks(text: str) -> Iterator[Block]:
    """A heading or a label comes as a block of its own only if nothing stands under it."""
    text = _ODD_SPACE.sub(lambda spaced: re.sub(r"[^\S\t]", " ", spaced[0]), text)
    found = list(_flat(_UNSEEN.sub(lambda unseen: "\n" * unseen[0].count("\n"), text)))
    above: list[Block] = []
    carried: list[Block] = []
    for block, following in zip_longest(found, found[1:]):
        above = [each for each in above if each.depth < block.depth]
        headings = tuple(each.text for each in above if each.is_a_heading)
        labels = tuple(each.text for each in [*above, *carried] if not each.is_a_heading)
        is_a_parent = bool(following) and following.depth > block.depth
        opens_a_list = block.depth < _LIST and following and following.depth > _LIST and _TITLE.fullmatch(block.text)
        is_a_label = block.is_a_heading or block.text.endswith(_COLONS) or opens_a_list
        # "- Password:" may have its value in the next item.
        goes_on = following and not is_a_parent and not following.is_a_heading and _names_a_secret(block.text)
        carried = [block] if goes_on else []
        if not (is_a_parent and is_a_label and len(block.text) <= _LONGEST_LABEL) and not goes_on:
            yield replace(block, headings=headings, labels=labels)
        if is_a_parent and (is_a_label or block.depth > _LIST or _names_a_secret(block.text)):
            above.append(replace(block, text=block.text[-_LONGEST_LABEL:]))


def labelled(labels: Sequence[str], text: str) -> str:
    """As in "Allergies: peanuts". What stands under a secret's name is quoted, so that all of it is taken as one."""
    labels = [label.rstrip(":： ") for label in labels if label.strip(":： ")]
    for at, label in enumerate(labels):
        if name := next(filter(_names_a_secret, (label, label.removesuffix("s"))), None):
            lines = ": ".join([*labels[at + 1 :], text]).split("\n")
            return ": ".join([*labels[:at], "\n".join(f'{name}: "{line}"' for line in lines)])
    return ": ".join([*labels, text])


def _names_a_secret(text: str) -> bool:
    words = text.rstrip(":： ").split()
    if not 0 < len(words) <= 3 or any(":" in word for word in words) or words[-1].lower() == "pass":
        return False
    is_a_sentence = len(words) == 3 and not text.endswith(_COLONS)
    return not is_a_sentence and type_of(" ".join(words[-2:])) == "SECRET"


def _flat(text: str) -> Iterator[Block]:
    tokens = MarkdownIt("commonmark", {"html": False}).disable("reference").parse(text)
    nesting, is_awaited = 0, False
    for before, token in zip([None, *tokens], tokens, strict=False):
        nesting += token.nesting if token.type.startswith("list_item") else 0
        if token.type not in ("inline", "fence", "code_block") or not token.map:
            continue
        line, whole = token.map[0] + 1, _plain(token.children) if token.children else token.content.rstrip("\n")
        if before and before.type == "heading_open":
            yield Block(line, whole, int(before.tag[1]))
            is_awaited = False
        elif nesting or token.level > 1 or token.type != "inline" or "-----BEGIN" in whole:
            yield Block(line, whole, _LIST + nesting)
            is_awaited = False
        else:
            # Outside a list, people write one note to a line. A label holds for its paragraph, or else the next.
            for number, each in _rows(whole.split("\n"), line):
                is_a_label = each.endswith(_COLONS)
                yield Block(number, each, _LIST - 1 if is_awaited and not is_a_label else _LIST - 2)
                is_awaited = is_awaited or is_a_label
            is_awaited = whole.endswith(_COLONS)


def _rows(lines: Sequence[str], first: int) -> Iterator[tuple[int, str]]:
    """The lines, with a table's rows written as "heading: cell; heading: cell".

    markdown-it's tables would drop the cells beyond a row's headings, and take no table that lacks a ruler.
    """
    headings: list[str] = []
    for number, (line, following) in enumerate(zip_longest(lines, lines[1:], fillvalue=""), first):
        cells = [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]
        is_a_pair = len(cells) == 2 and type_of(cells[0]) and any(map(str.isdigit, cells[1]))
        if _RULER.fullmatch(following) and not is_a_pair:
            headings = cells
        elif _RULER.fullmatch(line):
            continue
        elif line.startswith("|") or (headings and "|" in line):
            yield number, _row(headings, cells)
        else:
            yield number, line


def _row(headings: Sequence[str], cells: Sequence[str]) -> str:
    parts: list[str] = []
    for before, heading, cell in zip_longest(["", *cells[:-1]], headings[: len(cells)], cells, fillvalue=""):
        if cell and before and not type_of(heading) and (not heading or type_of(before) or _names_a_secret(before)):
            parts[-1] += ": " + labelled([before], cell).partition(": ")[2] if _names_a_secret(before) else f": {cell}"
        elif cell:
            parts.append(labelled([heading], cell))
    return "; ".join(parts)


def _plain(children: Sequence[Token]) -> str:
    """Less its emphasis, but with its links' addresses, and with the marks in a*b*c and __init__."""
    parts, closers = [""], []
    for token in children:
        if token.type == "link_open":
            closers.append("" if token.markup == "autolink" else f" ({token.attrs['href']})")
        elif token.nesting > 0:
            is_literal = token.markup == "__" or re.match(r"[A-Za-z0-9]", parts[-1][-1:])
            closers.append(token.markup if is_literal else "")
            parts.append(closers[-1])
        elif token.nesting < 0:
            parts.append(closers.pop())
        elif token.type == "image":
            parts.append(f"{token.content} ({token.attrs['src']})")
        else:
            parts.append("\n" if token.type.endswith("break") else token.content)
    return "".join(parts)
