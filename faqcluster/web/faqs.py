"""FAQs over HTTP: the API for an admin's tools, then the pages that find and edit them."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field

from faqcluster.errors import InvalidInput
from faqcluster.store.decisions import Decision
from faqcluster.text.plurals import counted
from faqcluster.web.dependencies import (
    Admin,
    Bot,
    By,
    Done,
    Exact,
    Flag,
    Limit,
    Offset,
    PageNumber,
    Text,
    Texts,
    typed_lines,
    typed_tags,
)
from faqcluster.workflows.admin.faqs import Faq

api = APIRouter(prefix="/api", tags=["Administering"])
pages = APIRouter(include_in_schema=False)

_LISTED = 50
_WORDINGS_LISTED = 500


class NewFaq(Exact):
    question: str
    answer: str | None = None
    key: str | None = None
    wordings: list[str] = Field([])
    tags: dict[str, str] | None = None


class FaqChanges(Exact):
    question: str | None = None
    answer: str | None = Field(None, description="An empty one leaves the words to the host bot.")
    new_key: str | None = None
    tags: dict[str, str] | None = None
    draft: bool | None = None
    add_wordings: list[str] = Field([])
    remove_wordings: list[str] = Field([])


class Duplicates(Exact):
    duplicates: list[str] = Field(description="Keys of the FAQs to take over and remove.")


class TextChanges(Exact):
    add: list[str] = Field([])
    remove: list[str] = Field([])


@api.get("/faqs")
def list_faqs(
    bot: Bot, search: str | None = None, removed: bool = False, limit: Limit = None, offset: Offset = 0
) -> list[Faq]:
    return bot.faqs.list(search=search, removed=removed, limit=limit, offset=offset)


@api.post("/faqs", status_code=201)
def add_faq(bot: Bot, by: By, body: NewFaq) -> Faq:
    return bot.faqs.add(**dict(body), by=by)


@api.get("/faqs/{key:path}")
def show_faq(bot: Bot, key: str, removed: bool = False) -> Faq:
    return bot.faqs.show(key, removed=removed)


@api.patch("/faqs/{key:path}")
def edit_faq(bot: Bot, by: By, key: str, body: FaqChanges) -> Faq:
    return bot.faqs.edit(key, **dict(body), by=by)


@api.delete("/faqs/{key:path}")
def remove_faq(bot: Bot, by: By, key: str) -> Done:
    bot.faqs.remove(key, by=by)
    return Done()


@api.post("/faqs/{key:path}/restore")
def restore_faq(bot: Bot, by: By, key: str) -> Faq:
    return bot.faqs.restore(key, by=by)


@api.post("/faqs/{key:path}/merge")
def merge_faqs(bot: Bot, by: By, key: str, body: Duplicates) -> Faq:
    return bot.faqs.merge(key, *body.duplicates, by=by)


@api.get("/history/{key:path}")
def faq_history(bot: Bot, key: str, removed: bool = False) -> list[Decision]:
    return bot.faqs.history(key, removed=removed)


@api.get("/counter-examples")
def list_counter_examples(bot: Bot) -> list[str]:
    return bot.faqs.counter_examples()


@api.patch("/counter-examples")
def edit_counter_examples(bot: Bot, by: By, body: TextChanges) -> list[str]:
    return bot.faqs.edit_counter_examples(**dict(body), by=by)


def _paged(items: list[Any], page: int, size: int = _LISTED) -> dict[str, Any]:
    return {"found": items[(page - 1) * size : page * size], "page": page, "has_more": len(items) > page * size}


@pages.get("/faqs")
def faqs(visit: Admin, search: str = "", removed: bool = False, page: PageNumber = 1) -> Response:
    found = visit.bot.faqs.list(search=search, removed=removed, limit=_LISTED + 1, offset=(page - 1) * _LISTED)
    paging = {"found": found[:_LISTED], "page": page, "has_more": len(found) > _LISTED}
    return visit.show("faqs", **paging, search=search, removed=removed)


@pages.get("/faq-choices")
def faq_choices(visit: Admin, typed: str = "") -> list[tuple[str, str]]:
    return [(faq.key, faq.question) for faq in visit.bot.insights.suggest(typed)]


@pages.get("/edit")
def faq(visit: Admin, key: str, removed: bool = False, page: PageNumber = 1) -> Response:
    found, history = visit.bot.faqs.show(key, removed=removed), visit.bot.faqs.history(key, removed=removed)
    return visit.show("faq", faq=found, history=history, **_paged(found.wordings, page, _WORDINGS_LISTED))


@pages.get("/new-faq")
def new_faq(visit: Admin) -> Response:
    return visit.show("faq_new")


@pages.post("/new-faq")
def add(
    visit: Admin, question: Text = "", answer: Text = "", key: Text = "", tags: Text = "", more: Text = ""
) -> Response:
    added = visit.bot.faqs.add(
        question, answer, key=key.strip() or None, wordings=typed_lines(more), tags=typed_tags(tags), by=visit.admin
    )
    return visit.done("The FAQ is live.", "edit", key=added.key)


@pages.post("/edit")
def edit(
    visit: Admin,
    remove: Texts,
    was_key: Text,
    was_question: Text = "",
    was_answer: Text = "",
    was_tags: Text = "",
    was_draft: Flag = False,
    key: Text = "",
    question: Text = "",
    answer: Text = "",
    tags: Text = "",
    draft: Flag = False,
    more: Text = "",
) -> Response:
    """Only what this admin changed is sent on, so that a colleague's change to another field stands."""
    edited = visit.bot.faqs.edit(
        was_key,
        new_key=key if key != was_key else None,
        question=question if question != was_question else None,
        answer=answer if answer != was_answer else None,
        tags=typed_tags(tags) if tags != was_tags else None,
        draft=draft if draft != was_draft else None,
        add_wordings=typed_lines(more),
        remove_wordings=remove,
        by=visit.admin,
    )
    return visit.done("Saved.", "edit", key=edited.key)


@pages.post("/remove-faq")
def remove(visit: Admin, key: Text) -> Response:
    visit.bot.faqs.remove(key, by=visit.admin)
    return visit.done("Removed. The bot no longer gives this answer.", "edit", key=key, removed=1)


@pages.post("/restore-faq")
def restore(visit: Admin, key: Text) -> Response:
    visit.bot.faqs.restore(key, by=visit.admin)
    return visit.done("Restored.", "edit", key=key)


@pages.post("/merge-faqs")
def merge(visit: Admin, key: Text, duplicate: Text = "") -> Response:
    visit.bot.faqs.merge(key, duplicate.strip(), by=visit.admin)
    return visit.done(f"This FAQ took over the wordings of {duplicate}, which is removed.", "edit", key=key)


@pages.get("/warnings")
def warnings(visit: Admin, key: str = "", page: PageNumber = 1) -> Response:
    flaws = [flaw for flaw in visit.bot.insights.flaws() if not key or key in (flaw.faq, flaw.other)]
    return visit.show("warnings", **_paged(flaws, page), key=key, total=len(flaws))


@pages.get("/counter-examples")
def counter_examples(visit: Admin, page: PageNumber = 1) -> Response:
    return visit.show("counter_examples", **_paged(visit.bot.faqs.counter_examples()[::-1], page, _WORDINGS_LISTED))


@pages.post("/counter-examples")
def save_counter_examples(visit: Admin, remove: Texts, more: Text = "") -> Response:
    if not remove and not more.strip():
        raise InvalidInput("Write a message to add, or tick one to remove.")
    now = visit.bot.faqs.edit_counter_examples(add=typed_lines(more), remove=remove, by=visit.admin)
    return visit.done(f"Saved. The bot has {counted(len(now), 'counter-example')}.", "counter-examples")
