"""FAQs over HTTP: the API for an admin's tools, then the pages that find and edit them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import Field

from faqcluster.errors import InvalidInput
from faqcluster.formats.cells import tags_text
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.text.plurals import counted
from faqcluster.web.dependencies import (
    Admin,
    Bot,
    By,
    Done,
    Exact,
    Flag,
    Limit,
    Number,
    Offset,
    PageNumber,
    Text,
    Texts,
    Visit,
    typed_lines,
    typed_tags,
)
from faqcluster.workflows.admin.faq_checks import Flaw
from faqcluster.workflows.admin.faq_editor import no_answer_warning
from faqcluster.workflows.admin.faq_history import Entry, undo_summary
from faqcluster.workflows.admin.faqs import Faq, MergePreview

api = APIRouter(prefix="/api", tags=["Administering"])
pages = APIRouter(include_in_schema=False)

_LISTED = 50
_WORDINGS_LISTED = 500
_CHANGES = 20

Which = Annotated[int | None, Query(description="A version of the FAQ, which tells apart those that had one key.")]


class Versioned(Exact):
    version: int | None = Field(None, description="The FAQ's version that you saw. If it has changed since: 409.")


class NewFaq(Exact):
    question: str
    answer: str | None = None
    key: str | None = None
    wordings: list[str] = Field([])
    tags: dict[str, str] | None = None
    follow_ups: list[str] = Field([], description="Keys of the FAQs to offer after its answer.")
    context_only: bool = Field(False, description="Serve it only when it is chosen as a follow-up.")


class FaqChanges(Versioned):
    question: str | None = None
    answer: str | None = Field(None, description="An empty one leaves the words to the host bot.")
    new_key: str | None = None
    tags: dict[str, str] | None = None
    draft: bool | None = None
    follow_ups: list[str] | None = None
    context_only: bool | None = None
    add_wordings: list[str] = Field([])
    remove_wordings: list[str] = Field([])


class Duplicates(Exact):
    duplicates: list[str] = Field(description="Keys of the FAQs to take over and remove.")
    tags: dict[str, str] | None = Field(None, description="For the result. Needed where a duplicate serves more.")
    version: list[int] | None = Field(None, description="The versions that you saw: the FAQ's, then the duplicates'.")


class Restoring(Versioned):
    new_key: str | None = Field(None, description="Needed where another FAQ has its key by now.")


class Moving(Versioned):
    wordings: list[str]
    to: str = Field(description="The key of the FAQ that gets them.")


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
def show_faq(bot: Bot, key: str, removed: bool = False, version: Which = None) -> Faq:
    return bot.faqs.show(key, removed=removed, version=version)


@api.patch("/faqs/{key:path}")
def edit_faq(bot: Bot, by: By, key: str, body: FaqChanges) -> Faq:
    return bot.faqs.edit(key, **dict(body), by=by)


@api.delete("/faqs/{key:path}")
def remove_faq(bot: Bot, by: By, key: str, version: int | None = None) -> Done:
    bot.faqs.remove(key, version=version, by=by)
    return Done()


@api.post("/faqs/{key:path}/restore")
def restore_faq(bot: Bot, by: By, key: str, body: Restoring | None = None) -> Faq:
    return bot.faqs.restore(key, **dict(body or {}), by=by)


@api.post("/faqs/{key:path}/move")
def move_wordings(bot: Bot, by: By, key: str, body: Moving) -> Faq:
    return bot.faqs.move(key, **dict(body), by=by)


@api.post("/faqs/{key:path}/preview-merge")
def preview_merge(bot: Bot, key: str, body: Duplicates) -> MergePreview:
    return bot.faqs.preview_merge(key, *body.duplicates)


@api.post("/faqs/{key:path}/merge")
def merge_faqs(bot: Bot, by: By, key: str, body: Duplicates) -> Faq:
    return bot.faqs.merge(key, *body.duplicates, tags=body.tags, version=body.version, by=by)


@api.get("/history/{key:path}")
def faq_history(
    bot: Bot, key: str, removed: bool = False, version: Which = None, limit: Limit = None, offset: Offset = 0
) -> list[Entry]:
    """Newest first. The key `oos` gives that of the counter-examples."""
    return bot.faqs.history(key, removed=removed, version=version, limit=limit or 100, offset=offset)


@api.post("/changes/{id}/undo")
def undo_change(bot: Bot, by: By, id: int, body: Versioned | None = None) -> list[Entry]:
    """Put back what an entry of a history changed."""
    return bot.faqs.undo(id, **dict(body or {}), by=by)


@api.get("/warnings")
def list_warnings(bot: Bot) -> list[Flaw]:
    return bot.insights.flaws()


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
    """Keys and titles. FAQs for different tags often have the same question."""
    found = visit.bot.faqs.list(search=typed, limit=20)
    return [(faq.key, f"{faq.question} ({tags_text(faq.tags)})" if faq.tags else faq.question) for faq in found]


def _history(visit: Visit, faq: Faq | None, page: int) -> dict[str, Any]:
    """Return one page of the history of an FAQ or, with None, of the counter-examples."""
    key, version = (faq.key, faq.version) if faq else (OUT_OF_SCOPE, None)
    found = visit.bot.faqs.history(key, version=version, limit=_CHANGES + 1, offset=(page - 1) * _CHANGES)
    return {"history": found[:_CHANGES], "history_page": page, "has_older": len(found) > _CHANGES}


def _done(visit: Visit, notice: str, faq: Faq) -> Response:
    """Go on to an FAQ's page. The address of a removed one has its version, since its key may not be its alone."""
    return visit.done(notice, "edit", key=faq.key, version=faq.removed and faq.version)


@pages.get("/edit")
def faq(
    visit: Admin,
    key: str,
    removed: bool = False,
    version: int | None = None,
    page: PageNumber = 1,
    history: PageNumber = 1,
) -> Response:
    found = visit.bot.faqs.show(key, removed=removed, version=version)
    wordings = _paged(found.wordings, page, _WORDINGS_LISTED)
    follow_ups = [visit.bot.faqs.show(each) for each in found.follow_ups]
    return visit.show("faq", faq=found, follow_ups=follow_ups, **wordings, **_history(visit, found, history))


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
    return _done(visit, "The FAQ is live.", added)


@pages.post("/edit")
def edit(
    visit: Admin,
    version: Number,
    remove: Texts,
    was_key: Text,
    was_question: Text = "",
    was_answer: Text = "",
    was_tags: Text = "",
    was_draft: Flag = False,
    was_context_only: Flag = False,
    was_follow_ups: Text = "",
    key: Text = "",
    question: Text = "",
    answer: Text = "",
    tags: Text = "",
    draft: Flag = False,
    context_only: Flag = False,
    follow_ups: Text = "",
    follow_up: Text = "",
    more: Text = "",
) -> Response:
    """Only what this admin changed is sent on. So saving again after a refusal keeps a colleague's other changes."""
    faqs, leads_on = visit.bot.faqs, typed_lines(f"{follow_ups}\n{follow_up}")
    changes: dict[str, Any] = {
        "new_key": key if key != was_key else None,
        "question": question if question != was_question else None,
        "answer": answer if answer != was_answer else None,
        "tags": typed_tags(tags) if tags != was_tags else None,
        "draft": draft if draft != was_draft else None,
        "context_only": context_only if context_only != was_context_only else None,
        "follow_ups": [*map(faqs.pick, leads_on)] if leads_on != typed_lines(was_follow_ups) else None,
    }
    edited = faqs.edit(
        was_key, **changes, add_wordings=typed_lines(more), remove_wordings=remove, version=version, by=visit.admin
    )
    if edited.version == version:
        return _done(visit, "Nothing was changed.", edited)
    is_cleared = changes["answer"] is not None and not edited.answer
    return _done(visit, f"Saved. {no_answer_warning(edited.key)}" if is_cleared else "Saved.", edited)


@pages.post("/remove-faq")
def remove(visit: Admin, key: Text, version: Number) -> Response:
    visit.bot.faqs.remove(key, version=version, by=visit.admin)
    return _done(visit, "Removed. The bot no longer gives this answer.", visit.bot.faqs.show(key, version=version))


@pages.post("/restore-faq")
def restore(visit: Admin, key: Text, version: Number, new_key: Text = "") -> Response:
    restored = visit.bot.faqs.restore(key, new_key=new_key.strip() or None, version=version, by=visit.admin)
    return _done(visit, "Restored.", restored)


@pages.post("/undo-change")
def undo(visit: Admin, change: Number, key: Text = "", version: Annotated[int | None, Form()] = None) -> Response:
    """Without a key, the change is one to the counter-examples."""
    notice = undo_summary(visit.bot.faqs.undo(change, version=version, by=visit.admin))
    if not key:
        return visit.done(notice, "counter-examples")
    return _done(visit, notice, visit.bot.faqs.show(key, version=version))


@pages.post("/choose-duplicate")
def choose_duplicate(visit: Admin, key: Text, duplicate: Text = "") -> Response:
    preview = visit.bot.faqs.preview_merge(key, visit.bot.faqs.pick(duplicate))
    return visit.done("Nothing is merged yet.", "merge-faqs", key=key, duplicate=preview.duplicates[0].key)


@pages.get("/merge-faqs")
def merge_preview(visit: Admin, key: str, duplicate: str) -> Response:
    return visit.show("faq_merge", preview=visit.bot.faqs.preview_merge(key, duplicate))


@pages.post("/merge-faqs")
def merge(
    visit: Admin, key: Text, duplicate: Text, version: Number, duplicate_version: Number, scope: Text = ""
) -> Response:
    """`scope` has the tags that the admin chose for the result, as JSON, if the preview asked."""
    tags = typed_tags(scope) if scope else None
    kept = visit.bot.faqs.merge(key, duplicate, tags=tags, version=[version, duplicate_version], by=visit.admin)
    return _done(visit, f"This FAQ took over from {duplicate}, which is removed. Its history can undo that.", kept)


@pages.get("/warnings")
def warnings(visit: Admin, key: str = "", page: PageNumber = 1) -> Response:
    flaws = [flaw for flaw in visit.bot.insights.flaws() if not key or key in (flaw.faq, flaw.other)]
    thin = [] if key else [flaw.faq for flaw in flaws if flaw.kind == "thin"]
    listed = [flaw for flaw in flaws if key or flaw.kind != "thin"]
    return visit.show("warnings", **_paged(listed, page), key=key, total=len(listed), thin=thin)


@pages.post("/mend")
def mend(
    visit: Admin,
    action: Annotated[Literal["move", "remove", "add", "allow"], Form()],
    key: Text,
    version: Number,
    wording: Text,
    other: Text = "",
    counter_example: Text = "",
    back: Text = "",
) -> Response:
    """Act on one wording of a warning or of the history, and go back to the FAQ `back` or to all the warnings."""
    if action == "move":
        visit.bot.faqs.move(key, [wording], other, version=version, by=visit.admin)
        notice = f"Moved the wording from {key} to {other}."
    elif action == "remove":
        visit.bot.faqs.edit(key, remove_wordings=[wording], version=version, by=visit.admin)
        notice = f"Removed the wording from {key}."
    elif action == "add":
        visit.bot.faqs.edit(key, add_wordings=[wording], version=version, by=visit.admin)
        notice = "The wording is back."
    else:
        visit.bot.faqs.edit_counter_examples(remove=[counter_example], by=visit.admin)
        notice = "Removed the counter-example."
    return visit.done(notice, "edit" if back else "warnings", key=back)


@pages.get("/counter-examples")
def counter_examples(visit: Admin, page: PageNumber = 1, history: PageNumber = 1) -> Response:
    texts = _paged(visit.bot.faqs.counter_examples()[::-1], page, _WORDINGS_LISTED)
    return visit.show("counter_examples", **texts, **_history(visit, None, history))


@pages.post("/counter-examples")
def save_counter_examples(visit: Admin, remove: Texts, more: Text = "") -> Response:
    if not remove and not more.strip():
        raise InvalidInput("Write a message to add, or tick one to remove.")
    now = visit.bot.faqs.edit_counter_examples(add=typed_lines(more), remove=remove, by=visit.admin)
    return visit.done(f"Saved. The bot has {counted(len(now), 'counter-example')}.", "counter-examples")
