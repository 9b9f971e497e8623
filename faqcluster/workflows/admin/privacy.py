"""Erasing senders, and purging messages by age. Nothing else ever deletes a message."""

import re
from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import filterfalse
from typing import Any

from sqlalchemy import Connection

from faqcluster.errors import FaqClusterError, InvalidInput, TooLarge, Unavailable
from faqcluster.limits import BATCH_MESSAGES
from faqcluster.records import Progress
from faqcluster.store import embeddings, erasure, examples, faqs, messages, proposals, upkeep
from faqcluster.store.database import Database
from faqcluster.store.statements import chunks
from faqcluster.text.fingerprints import text_id
from faqcluster.text.keywords import public_words
from faqcluster.text.normalising import normalise
from faqcluster.workflows.admin.faq_editor import admin_wordings, new_key
from faqcluster.workflows.admin.faq_history import ERASED
from faqcluster.workflows.workspace import Workspace

_BATCH = 2_000
_KEY_FIELDS = {"key", "merged", "merged_into"}
"""Where history holds keys. The last two do so in the entries of release 0.1.0."""


@dataclass(slots=True)
class Forgotten:
    messages: int = 0
    wordings: int = 0
    questions: list[str] = field(default_factory=list)
    """Keys of FAQs whose public question is this sender's words. Reword them and erase again, if those must go too."""


def forget(workspace: Workspace, senders: Sequence[str]) -> Forgotten:
    """Erase these senders' messages, and their words wherever else those are held.

    It is safe to repeat and to kill: every text goes in one transaction, and a repeat does all the rest again.
    """
    if not senders or not all(senders):
        raise InvalidInput("Name the sender to erase, by the id that the bot or the log gave them.")
    if len(senders) > BATCH_MESSAGES:
        raise TooLarge(f"A batch may have {BATCH_MESSAGES:,} senders, and this has {len(senders):,}.")
    db, hashes = workspace.db, [hashed for sender in senders if (hashed := workspace.intake.sender(sender))]
    with db.alone("run", wait=True):  # a run would write back what it has read
        with db.writing(messages=True) as connection:
            forgotten = _erase(connection, hashes)
        _delete_unneeded_vectors(db)
        try:
            _scrub(db)
        finally:
            with suppress(FaqClusterError):  # without a model here, the next bot that needs the matcher fits it
                workspace.catalog_changed(wordings=True)
    return forgotten


def _erase(connection: Connection, senders: Collection[int]) -> Forgotten:
    theirs = erasure.texts_of(connection, senders)
    forgotten = Forgotten(erasure.delete_messages_of(connection, senders))
    borrowed = erasure.in_wordings(connection, theirs) | erasure.in_history(connection, theirs)
    faqs.credit_authors(connection, borrowed)  # those who said the same later
    theirs_alone = theirs - erasure.said_by_others(connection, theirs, senders)
    authored = erasure.authored(connection, theirs_alone)

    rows, public, changed = {faq.id: faq for faq in faqs.load_all(connection)}, set(), set()
    for faq_id, wording in erasure.borrowed_wordings(connection, theirs_alone):
        faq = rows.get(faq_id)
        if faq and not faq.removed and text_id(faq.question) == wording:
            public.add(wording)
            forgotten.questions.append(faq.key)
            continue
        faqs.remove_wordings(connection, faq_id, [wording])
        forgotten.wordings += 1
        changed.add(faq_id)
    erasure.delete_authors(connection, senders, except_of=public)

    gone = theirs_alone - erasure.in_wordings(connection, theirs_alone)
    examples.delete(connection, "text_id", gone)  # a labelled file names no senders
    erasure.remember_erased(connection, "text", gone & authored)
    _erase_history(connection, gone)
    proposals.delete_directions(connection, erasure.proposals_with(connection, theirs_alone))
    for proposal_id in erasure.proposals_with(connection, theirs):
        _refresh_proposal(connection, proposal_id)
    embeddings.delete_matchers(connection)  # an outdated one can hold a wording that was withdrawn earlier
    if changed:
        faqs.announce(connection, changed)
    return forgotten


def _erase_history(connection: Connection, gone: Collection[int]) -> None:
    """Erase these texts where they were once an FAQ's question, with the keys that were made from them.

    A key that is still in use is remembered, so that the first erasure after it has been changed takes it too.
    """
    erasure.delete_from_history(connection, gone)
    rows, history = faqs.load_all(connection), erasure.history(connection)
    everything = [[detail for _, detail in history], [asdict(faq) for faq in rows]]
    questions = {text for text in _values(everything, {"question"}) if text_id(text) in gone}
    stems = {new_key(question, ()) for question in questions}
    keys = set(_values(everything, _KEY_FIELDS))
    erasure.remember_erased(connection, "key", (key for key in keys if {key, re.sub(r"_\d+$", "", key)} & stems))
    old_keys = erasure.erased_keys(connection, keys)

    def without(value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {name: inner if name == "tags" else without(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [without(inner, name) for inner in value]
        return (
            ERASED if value in (questions if name == "question" else old_keys if name in _KEY_FIELDS else ()) else value
        )

    for id, detail in history:
        if without(detail) != detail:
            erasure.rewrite_history(connection, id, without(detail))
    for faq in rows:
        kept = {"imported": without(faq.imported), "struck": [id for id in faq.struck if id not in gone]}
        if faq.removed and faq.key in old_keys:
            kept["key"] = f"erased_{faq.id}"
        if faq.removed and faq.question in questions:  # it is no longer public
            kept["question"] = ERASED
            faqs.add_wordings(connection, admin_wordings(faq.id, [ERASED]))
        if any(value != getattr(faq, name) for name, value in kept.items()):
            faqs.update(connection, faq.id, **kept)


def _values(value: Any, names: Collection[str], name: str = "") -> Iterator[str]:
    """Yield the texts that stand under these names, at any depth of lists and dictionaries."""
    if isinstance(value, dict):
        for inner_name, inner in value.items():
            yield from _values(inner, names, inner_name)
    elif isinstance(value, list):
        for inner in value:
            yield from _values(inner, names, name)
    elif isinstance(value, str) and name in names:
        yield value


def _refresh_proposal(connection: Connection, id: int) -> None:
    """Describe a proposal by the messages that it has left. One that was decided keeps its counts."""
    from faqcluster.workflows.nightly.backlog import Backlog
    from faqcluster.workflows.nightly.tracking import NO_MESSAGES

    erasure.delete_lost_members(connection, id)
    proposal, members = proposals.get(connection, id), proposals.load_members(connection, id)
    said = {word for member in members for word in public_words(normalise(member.text))}
    left = Backlog(messages.questions(connection, proposal.since, proposal.until, [each.text_id for each in members]))
    now = proposals.last_sent(connection, proposal.until)
    figures = left.figures(left.rows_of(left.text_ids), proposal.strength, now)
    proposals.update(
        connection,
        id,
        title=" ".join(members[0].text.split()) if members else ERASED,
        keywords=[keyword for keyword in proposal.keywords if said.issuperset(public_words(keyword))],
        **(figures if proposal.status in ("open", "lapsed") else {"tag_counts": figures["tag_counts"]}),
    )
    if proposal.status == "open" and not left.messages:
        proposals.revise(connection, id, status="lapsed", reason=NO_MESSAGES)


def purge(db: Database, older_than: timedelta | float, progress: Progress) -> int:
    """Delete old messages at an owner's request, and give an SQLite file's space back. Returns their number."""
    with db.alone("run", wait=True):
        purged = delete_old(db, older_than, progress)
        _scrub(db)
    return purged


def delete_old(db: Database, older_than: timedelta | float, progress: Progress) -> int:
    """Delete messages older than an age, or a number of days, and count them. The caller holds the run lock."""
    try:
        age = older_than if isinstance(older_than, timedelta) else timedelta(older_than)
        cutoff = datetime.now(UTC) - age
    except (OverflowError, ValueError):
        raise InvalidInput("That age is out of range. Give a number of days, such as 90.") from None
    if age < timedelta(0):
        raise InvalidInput("An age cannot be negative. Give a number of days, such as 90.")
    with db.reading() as connection:
        numbers = erasure.numbers_before(connection, cutoff)
    if numbers:
        from faqcluster.workflows.nightly.dismissals import keep_centres

        keep_centres(db)
    purged = 0
    for start in range(0, len(numbers), _BATCH):
        with db.writing(messages=True) as connection:
            purged += (deleted := erasure.delete_old_messages(connection, cutoff, numbers[start : start + _BATCH]))
        progress("Deleting old messages", purged, None)
        if deleted:
            db.give_way()

    with db.reading() as connection:
        outdated = examples.outdated(connection, cutoff)
    for ids in chunks(outdated, _BATCH):
        with db.writing(messages=True) as connection:
            examples.purge(connection, ids)
        db.give_way()
    if purged or outdated:
        with db.writing() as connection:
            embeddings.delete_matchers(connection)

    with db.reading() as connection:
        thinned = erasure.proposals_with_lost_members(connection)
    for some in chunks(thinned, 10):
        with db.writing() as connection:
            for proposal_id in some:
                _refresh_proposal(connection, proposal_id)
        db.give_way()
    _delete_unneeded_vectors(db)
    return purged


def _delete_unneeded_vectors(db: Database) -> None:
    with db.reading() as connection:
        answers = set(map(text_id, embeddings.answer_openings(faqs.load_served(connection))))
        text_ids = array("q", filterfalse(answers.__contains__, erasure.unneeded_vectors(connection)))
    for some in chunks(text_ids, _BATCH):
        with db.writing(messages=True) as connection:
            erasure.delete_vectors(connection, some)
        db.give_way()


def _scrub(db: Database) -> None:
    """Remove the bytes of deleted rows from the database's files."""
    if not upkeep.scrub(db):
        raise Unavailable(
            f"The rows are deleted, but a long read of {db} keeps their bytes in its files. "
            "Run this again when that has ended."
        )
