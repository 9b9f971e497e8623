"""The guided start of a new bot, and the page that uploads a log of messages."""

from typing import Annotated, Any

from fastapi import APIRouter, File, Response, UploadFile

from faqcluster.web.dependencies import Admin, Text, Uploads, Visit, saved_uploads

pages = APIRouter(include_in_schema=False)

_DAY_FIRST = {"day": True, "month": False}


def show_steps(visit: Visit, **results: Any) -> Response:
    done = {"has_faqs": bool(visit.bot.faqs.list(limit=1)), "has_messages": bool(visit.bot.messages.list(1))}
    return visit.show("start", **done, **results)


@pages.get("/start")
def start(visit: Admin) -> Response:
    return show_steps(visit)


@pages.post("/start")
def take_step(visit: Admin, files: Annotated[list[UploadFile] | None, File()] = None, text: Text = "") -> Response:
    """Import the first FAQs, or reply to the first question."""
    if not files:
        return show_steps(visit, text=text, reply=visit.bot.ask(text, store=False))
    with saved_uploads(files) as paths:
        return show_steps(visit, imported=visit.bot.faqs.import_files(paths, by=visit.admin))


@pages.get("/logs")
def logs(visit: Admin) -> Response:
    return visit.show("logs")


@pages.post("/logs")
def upload_log(
    visit: Admin, files: Uploads, column: Text = "", timezone: Text = "", first: Text = "", customers: Text = ""
) -> Response:
    """A run follows, so that the inbox has the log's gaps without a night's wait."""
    columns = {"text": column.strip()} if column.strip() else {}
    speakers = {value: "customer" for value in customers.split(",") if value.strip()}
    with saved_uploads(files) as paths:
        report = visit.bot.messages.import_files(
            paths,
            columns=columns,
            speakers=speakers,
            timezone=timezone.strip() or None,
            day_first=_DAY_FIRST.get(first),
        )
    if report.added:
        visit.request.app.state.nightly.run_now()
    return visit.show("logs", report=report)
