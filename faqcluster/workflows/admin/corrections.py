"""Correcting a reply: the message becomes a wording of the FAQ that should have answered it."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from time import time

from faqcluster.errors import Conflict, InvalidInput, NotFound
from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.store import examples, faqs, messages
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.store.messages import MessageRow
from faqcluster.text.fingerprints import text_id
from faqcluster.text.normalising import bare_form, normalise, storable
from faqcluster.workflows.admin.faq_editor import check_serves, editing, encode_ahead
from faqcluster.workflows.serving.intake import BLANK_ID, Query, comparable
from faqcluster.workflows.workspace import Workspace


@dataclass(slots=True)
class Corrected:
    id: str
    faq: str | None
    moved_from: list[str]
    """The keys of the other FAQs that had this wording until now."""
    obstacle: str | None
    """Why the bot still replies otherwise to this message; None if the correction has taken effect."""

    def __str__(self) -> str:
        moved = f" It is no longer a wording of {', '.join(self.moved_from)}." if self.moved_from else ""
        return (self.obstacle or f"Learnt: {self.faq or 'no FAQ'} answers this.") + moved


def correct(workspace: Workspace, id: str, key: str | None, by: str | None) -> Corrected:
    """Raises `Conflict`, and changes nothing, where it is clear beforehand that the correction cannot take effect."""
    with workspace.db.reading() as connection:
        row = messages.find(connection, storable(id))
    if not row:
        raise NotFound("There is no such message.", hint="See: faqcluster messages list")
    if row["text_id"] == BLANK_ID:
        raise InvalidInput("That message is blank or too long, so it cannot be a wording. Choose another.")
    encode_ahead(workspace, [row["text"]])
    tags, twins = json.loads(row["tags"]), _twins(workspace, row["text"])
    with editing(workspace, by) as editor:
        target = faqs.by_id(editor.connection, NO_FAQ_ID) if key is None else editor.get(key)
        check_serves(target, tags)
        holders = (faqs.by_id(editor.connection, faq_id) for faq_id in twins)
        rivals = [faq for faq in holders if _competes(faq, target, tags)]
        for rival in rivals:
            if rival.id and text_id(rival.question) in twins[rival.id]:
                raise Conflict(
                    f"This message is word for word the question of the FAQ '{rival.key}', which therefore answers it. "
                    "Reword that question first, or merge or remove that FAQ."
                )
        entry = editor.change(target, "correct", add=[Wording(target.id, row["text"], row["text_id"], "message")])
        for rival in rivals:
            struck = {"struck": sorted({*rival.struck, *twins[rival.id]})}  # so that no import brings them back
            removal = editor.change(rival, "correct", struck, remove=twins[rival.id], part_of=entry)
            entry = entry or removal
        labels = [each for each in examples.of_texts(editor.connection, [row["text"]]) if each.tags == row["tags"]]
        contrary = [each.id for each in labels if (each.faq_id == target.id) != each.fits]
        examples.take_back(editor.connection, contrary, examples.ADMIN_KINDS)
        if messages.find(editor.connection, row["id"]):  # It may have been erased meanwhile.
            examples.save(editor.connection, [examples.of_message(row, target.id, True, examples.CORRECTION, time())])
    workspace.examples_changed()
    obstacle = obstacles(workspace, [(row, key and target.key, True)]).get(row["id"])
    return Corrected(row["id"], key, [rival.key for rival in rivals if rival.id], obstacle)


def _twins(workspace: Workspace, text: str) -> dict[int, set[int]]:
    """The text ids of the wordings that equal this text but for their punctuation, by FAQ id."""
    form, found = bare_form(text), defaultdict(set)
    with workspace.db.reading() as connection:
        for wording in faqs.served_wordings(connection):
            if bare_form(wording.text) == form:
                found[wording.faq_id].add(wording.text_id)
    return found


def _competes(faq: FaqRow, target: FaqRow, tags: Tags) -> bool:
    """Whether this FAQ would still claim a message with these tags. One of a wider scope yields by itself."""
    scope = comparable(faq.tags).items()
    is_wider = faq.id != NO_FAQ_ID and scope < comparable(target.tags).items()
    return faq.id != target.id and scope <= tags.items() and not is_wider


def obstacles(workspace: Workspace, taught: Sequence[tuple[MessageRow, str | None, bool]]) -> dict[str, str]:
    """Say, by message id, why the bot still replies otherwise than it was taught.

    Each message comes with an FAQ's key, or None for no FAQ, and whether that fits it.
    """
    from faqcluster.workflows.serving.replying import is_exact, respond

    snapshot, found = workspace.refresher.current(), {}
    queries = [Query(row["text"], normalise(row["text"]), json.loads(row["tags"])) for row, _, _ in taught]
    responses = respond(snapshot, queries, snapshot.embedder.vectors([query.form for query in queries]))
    for (row, key, fits), (reply, act) in zip(taught, responses, strict=True):
        if ((None if act else reply.faq) == key) == fits:
            continue
        if not reply.faq or act:
            why = f"the bot still replies otherwise: {reply.reason}."
        elif not fits:
            why = f"the FAQ '{reply.faq}' still answers this. To stop that, say which FAQ is right, or that none is."
        elif key is None and is_exact(reply) and not reply.more:
            why = (
                f"the FAQ '{reply.faq}' still answers this, because it is word for word that FAQ's question or one of "
                "its wordings. To stop that, reword the question or remove the wording."
            )
        else:
            why = f"the FAQ '{reply.faq}' still answers this: {reply.reason}."
        found[row["id"]] = f"Saved, but {why}"
    return found
