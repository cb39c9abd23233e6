"""Writes a document, whole or not at all."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

from memveil._progress import progress
from memveil._records.documents import ASIDE, PASSAGE, DocumentIndex, described
from memveil._results import StoredDocument
from memveil._services.documents.converting import Given, as_text, whole_characters
from memveil._services.documents.splitting import Part, Split, split
from memveil._services.forgetting.choosing import forget_replies_to
from memveil._services.forgetting.meaning import Meaning
from memveil._services.reading import origin_of
from memveil._settings import Settings
from memveil._text import LANGUAGES
from memveil._text.labels import label
from memveil_redaction import Detector, InputError, Redacted
from memveil_redaction._interface.redacting import LOOK_ALIKE, MODELS, RawText, Redaction
from memveil_retention._interface.records import Draft, Erased, Origin, Record, RecordCache, Subject, new_id
from memveil_retention._interface.store import Transaction

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_LONGEST_LINE = 200
_WORTH_A_BAR = 100_000  # characters


@dataclass(frozen=True)
class Version:
    """A document that is redacted and split, and yet to be written."""

    title: Redacted
    digest: str  # what tells its earlier version
    passages: Sequence[Redacted]
    redaction: Redaction

    def earlier(self, cache: RecordCache, scope: str | None) -> Record | None:
        documents = filter(cache.is_live, cache.index(DocumentIndex).documents.values())
        return next((r for r in documents if (r.content.digests, r.content.scope) == ((self.digest,), scope)), None)

    def drops(self, cache: RecordCache, scope: str | None) -> list[Record]:
        """The passages of the earlier version that this one lacks."""
        old, wordings = self.earlier(cache, scope), set(map(_wording, self.passages))
        earlier = cache.index(DocumentIndex).passages.get(old.id, ()) if old else ()
        return [each for each in earlier if _wording(each.content.text) not in wordings]


def prepare(
    store: Store,
    settings: Settings,
    subject: Subject,
    document: Given,
    title: str,
    *,
    context: bool,
    shows_progress: bool = True,
) -> Version:
    if not isinstance(title, str) or not 0 < len(title := " ".join(whole_characters(title).split())) <= _LONGEST_LINE:
        raise InputError(f"title= takes 1 to {_LONGEST_LINE} characters. A new version has the same one.")
    if context and not settings.llm:
        raise InputError("context=True asks a model for a line on each passage. Give Memory a model=.")
    text, known = as_text(document, settings.readers), [store.placeholders_of(subject)]
    with progress("Redacting", len(text), shown=shows_progress and len(text) > _WORTH_A_BAR) as advance:
        parts = split(title, text, settings.redactor, known, advance)
    lines = [*map(_line_for, parts.passages)]
    if context:
        lines = _with_context(lines, parts, settings, known)
    destroying = settings.redactor.acting({"mask": "keep", "vault": "keep"})
    # Nothing may tell two titles apart by a value that is destroyed, so such a title is never taken for another.
    is_plain = destroying.redact_turn([RawText(title, without=MODELS)]).texts[0].text == title
    passages = [line + label("\n") + part.text for line, part in zip(lines, parts.passages, strict=True)]
    digest = subject.digest_key.digest("title", title) if is_plain else new_id()
    return Version(parts.title, digest, passages, parts.redaction)


def write(
    store: Store,
    scope: str | None,
    subject: Subject,
    version: Version,
    also: Callable[[Transaction, str], None] = lambda *_: None,
    tags: tuple[str, ...] = (),
) -> StoredDocument:
    """One with the same title is replaced, and its id kept. `also` adds to the same transaction."""
    with store.transaction(subject) as transaction:
        cache, root = (
            transaction.cache,
            Draft(layer="document", text=version.title, kind="title", digests=(version.digest,)),
        )
        old = version.earlier(cache, scope)
        id_ = old.id if old else root.id
        earlier = list(cache.index(DocumentIndex).passages.get(id_, ()))
        # A reply names the passages that it saw, so a passage that has not changed answers for its forerunners.
        forerunners = {_wording(each.content.text): (each.id, *each.content.saw) for each in earlier}
        passages = [
            Draft(layer="document", text=each, kind=PASSAGE, sources=(id_,), saw=forerunners.get(_wording(each), ()))
            for each in version.passages
        ]
        origin = Origin(store.now(), scope=scope, tags=tags)
        transaction.gate.admit(passages if old else [root, *passages], version.redaction, origin)
        also(transaction, id_)
        if old:
            transaction.touch(old)
            transaction.soft = cache.subject.on_hold
            forget_replies_to(transaction, Meaning(), version.drops(cache, scope))
            transaction.destroy([each.id for each in earlier])
        transaction.await_consolidation()
    if old:
        store.purger.run(subject.id)
    with store.read(store.get(subject.id) or subject) as cache:
        if id_ not in cache.records:
            raise Erased
        return described(cache, cache.records[id_])


def attach(transaction: Transaction, entry: Record, version: Version) -> None:
    """A document that came in a message. It replaces none, and goes with that entry."""
    root = Draft(layer="document", text=version.title, kind="title", sources=(entry.id,), status="attached")
    passages = (replace(root, id=new_id(), text=each, kind=PASSAGE, sources=(root.id,)) for each in version.passages)
    transaction.gate.admit([root, *passages], version.redaction, origin_of(entry))
    transaction.await_consolidation()


def _line_for(part: Part) -> Redacted:
    path = reduce(lambda path, heading: path + label(" > ") + heading, part.headings)
    return path + label(ASIDE) + part.columns if part.columns else path


def _wording(passage: Redacted) -> str:
    """Its text, less its line of context and the numbers of its placeholders."""
    return LOOK_ALIKE.sub("", passage.text.partition("\n")[2]).strip()


def _with_context(
    paths: Sequence[Redacted], parts: Split, settings: Settings, known: Sequence[Detector]
) -> list[Redacted]:
    assert settings.llm
    outline, lines = "\n".join(dict.fromkeys(path.text for path in paths))[:1500], []
    with progress("Asking the model", len(paths)) as advance:
        for path, (*_, body) in zip(paths, parts.passages, strict=True):
            given = json.dumps({"outline": outline, "section": path.text, "passage": body.text}, ensure_ascii=False)
            line = settings.llm.text(
                LANGUAGES.phrases("")["context_task"],
                given,
                name="context",
                about="A line of context.",
                longest=_LONGEST_LINE,
            )
            redaction = settings.redactor.redact_turn(
                [RawText(re.sub(r"\[[A-Z_]+-\d+\]", "…", " ".join(line.split()))[:_LONGEST_LINE])], known
            )
            # A value that only the model has named gets no number.
            nameless = {each: replace(each, number=None) for each in redaction.values}
            lines.append(path + label(ASIDE) + redaction.texts[0].renumber(nameless))
            advance(1)
    return lines
