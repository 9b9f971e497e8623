"""The API for an admin's tools: FAQs, proposals, messages and figures. Changes are recorded under the key's name."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from faqcluster.bot import FaqBot
from faqcluster.store.decisions import Decision
from faqcluster.store.runs import Run
from faqcluster.web.api_asking import Done
from faqcluster.workflows.admin.browsing import MessagePage
from faqcluster.workflows.admin.faqs import Faq
from faqcluster.workflows.admin.overview import Overview
from faqcluster.workflows.admin.proposal_edits import Preview
from faqcluster.workflows.admin.proposals import Approval, Proposal, ShownProposal

router = APIRouter(prefix="/api", tags=["Administering"])


async def _bot(request: Request) -> FaqBot:
    return request.app.state.bot


async def _name(request: Request) -> str:
    return request.state.caller.name


Bot = Annotated[FaqBot, Depends(_bot)]
By = Annotated[str, Depends(_name)]
Limit = Annotated[int | None, Query(ge=1, le=1_000_000)]
Offset = Annotated[int, Query(ge=0, le=1_000_000)]


class Exact(BaseModel):
    """A misspelt field is an error, and not a change that silently fails to happen."""

    model_config = ConfigDict(extra="forbid")


class NewFaq(Exact):
    question: str
    answer: str | None = None
    key: str | None = None
    wordings: list[str] = []
    tags: dict[str, str] | None = None


class FaqChanges(Exact):
    question: str | None = None
    answer: str | None = Field(None, description="An empty one leaves the words to the host bot.")
    new_key: str | None = None
    tags: dict[str, str] | None = None
    draft: bool | None = None
    add_wordings: list[str] = []
    remove_wordings: list[str] = []


class Duplicates(Exact):
    duplicates: list[str] = Field(description="Keys of the FAQs to take over and remove.")


class TextChanges(Exact):
    add: list[str] = []
    remove: list[str] = []


class Draft(Exact):
    key: str | None = Field(None, description="Of the FAQ to add to, or for the new one.")
    question: str | None = None
    tags: dict[str, str] | None = None
    only: list[str] = Field([], description="Ids of the messages to keep.")
    without: list[str] = Field([], description="Ids of the messages to leave out.")


class Approving(Draft):
    answer: str | None = None


class Others(Exact):
    others: list[int]


class Correction(Exact):
    faq: str | None = Field(description="The key of the FAQ that should answer it; null for none.")


@router.get("/faqs")
def list_faqs(
    bot: Bot, search: str | None = None, removed: bool = False, limit: Limit = None, offset: Offset = 0
) -> list[Faq]:
    return bot.faqs.list(search=search, removed=removed, limit=limit, offset=offset)


@router.post("/faqs", status_code=201)
def add_faq(bot: Bot, by: By, body: NewFaq) -> Faq:
    return bot.faqs.add(**dict(body), by=by)


@router.get("/faqs/{key:path}")
def show_faq(bot: Bot, key: str, removed: bool = False) -> Faq:
    return bot.faqs.show(key, removed=removed)


@router.patch("/faqs/{key:path}")
def edit_faq(bot: Bot, by: By, key: str, body: FaqChanges) -> Faq:
    return bot.faqs.edit(key, **dict(body), by=by)


@router.delete("/faqs/{key:path}")
def remove_faq(bot: Bot, by: By, key: str) -> Done:
    bot.faqs.remove(key, by=by)
    return Done()


@router.post("/faqs/{key:path}/restore")
def restore_faq(bot: Bot, by: By, key: str) -> Faq:
    return bot.faqs.restore(key, by=by)


@router.post("/faqs/{key:path}/merge")
def merge_faqs(bot: Bot, by: By, key: str, body: Duplicates) -> Faq:
    return bot.faqs.merge(key, *body.duplicates, by=by)


@router.get("/history/{key:path}")
def faq_history(bot: Bot, key: str, removed: bool = False) -> list[Decision]:
    return bot.faqs.history(key, removed=removed)


@router.get("/counter-examples")
def list_counter_examples(bot: Bot) -> list[str]:
    return bot.faqs.counter_examples()


@router.patch("/counter-examples")
def edit_counter_examples(bot: Bot, by: By, body: TextChanges) -> list[str]:
    return bot.faqs.edit_counter_examples(**dict(body), by=by)


@router.get("/proposals")
def list_proposals(
    bot: Bot, status: Literal["open", "approved", "dismissed"] = "open", limit: Limit = None, offset: Offset = 0
) -> list[Proposal]:
    """Most valuable first."""
    return bot.proposals.list(status, limit, offset)


@router.get("/proposals/{id}")
def show_proposal(bot: Bot, id: int) -> ShownProposal:
    return bot.proposals.show(id)


@router.post("/proposals/{id}/preview")
def preview_proposal(bot: Bot, id: int, body: Draft | None = None) -> Preview:
    """What the bot would do with stored messages after this approval."""
    return bot.proposals.preview(id, **dict(body or {}))


@router.post("/proposals/{id}/approve")
def approve_proposal(bot: Bot, by: By, id: int, body: Approving | None = None) -> Approval:
    """With an answer or a new key, make an FAQ. Otherwise add to the FAQ `key`, or to the one that it extends."""
    return bot.proposals.approve(id, **dict(body or {}), by=by)


@router.post("/proposals/{id}/dismiss")
def dismiss_proposal(bot: Bot, by: By, id: int) -> Done:
    bot.proposals.dismiss(id, by=by)
    return Done()


@router.post("/proposals/{id}/undo")
def undo_proposal(bot: Bot, by: By, id: int) -> Proposal:
    return bot.proposals.undo(id, by=by)


@router.post("/proposals/{id}/merge")
def merge_proposals(bot: Bot, by: By, id: int, body: Others) -> Proposal:
    return bot.proposals.merge(id, *body.others, by=by)


@router.post("/proposals/{id}/split")
def split_proposal(bot: Bot, by: By, id: int) -> list[Proposal]:
    return bot.proposals.split(id, by=by)


@router.get("/messages")
def list_messages(
    bot: Bot,
    search: str | None = None,
    outcome: Literal["answer", "clarify", "handoff"] | None = None,
    faq: str | None = None,
    feedback: Literal["helpful", "unhelpful", "chose", "none"] | None = None,
    since: AwareDatetime | None = None,
    before: AwareDatetime | None = None,
    after: Annotated[str | None, Query(description="The value of `older` from the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
) -> MessagePage:
    """Newest first. Go on until `older` is null: a search can have an empty page before its end."""
    return bot.insights.messages(
        limit, after, search=search, outcome=outcome, faq=faq, feedback=feedback, since=since, before=before
    )


@router.post("/messages/{id}/correct")
def correct_message(bot: Bot, by: By, id: str, body: Correction) -> Done:
    bot.messages.correct(id, body.faq, by=by)
    return Done()


@router.get("/stats")
def stats(bot: Bot, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Overview:
    return bot.insights.overview(days)


@router.get("/runs")
def list_runs(bot: Bot) -> list[Run]:
    return bot.runs()


@router.post("/runs", status_code=202)
def start_run(request: Request) -> Done:
    """Start the nightly job in the background, unless this server has a run going."""
    request.app.state.nightly.run_now()
    return Done()
