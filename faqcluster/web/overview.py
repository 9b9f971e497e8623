"""Statistics and nightly runs over HTTP: the API, then the Overview page."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import dropwhile
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from faqcluster.plots.charts import bars, lines
from faqcluster.store.runs import Run
from faqcluster.web.dependencies import Admin, Bot, Done, TagFilter, typed_tags
from faqcluster.workflows.admin.overview import Day, Overview
from faqcluster.workflows.admin.trends import midnight

api = APIRouter(prefix="/api", tags=["Administering"])
pages = APIRouter(include_in_schema=False)


@api.get("/stats")
def stats(bot: Bot, tags: TagFilter, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Overview:
    return bot.insights.overview(days, tags=tags)


@api.get("/runs")
def list_runs(bot: Bot) -> list[Run]:
    return bot.runs()


@api.post("/runs", status_code=202)
def start_run(request: Request) -> Done:
    """Start the nightly job in the background, unless this server has a run going."""
    request.app.state.nightly.run_now()
    return Done()


@pages.get("/overview")
def overview(visit: Admin, days: int = 30, tags: str = "") -> Response:
    running, found = is_running(visit), visit.bot.insights.overview(days, tags=typed_tags(tags))
    since, before = midnight(found.days[0].day), midnight(found.days[-1].day + timedelta(1))
    return visit.show(
        "overview",
        overview=found,
        days=days,
        tags=tags,
        period={"since": since.isoformat(), "before": before.isoformat(), "only_questions": 1, "tags": tags},
        **_charts(found.days),
        running=running,
        daily_at=visit.request.app.state.nightly.at,
    )


def _charts(period: Sequence[Day]) -> dict[str, Any]:
    """The days before the first message are left out, down to a week, so that a new bot's first days fill a chart."""
    days = [*dropwhile(lambda day: day.share_answered is None, period[:-7]), *period[-7:]]
    names = [f"{day.day.day} {day.day:%b}" for day in days]
    outcomes = {
        "Answered": [day.answered for day in days],
        "Asked back": [day.clarified for day in days],
        "Handed over": [day.handed_over for day in days],
    }
    shares = {"Answered": [None if day.share_answered is None else round(100 * day.share_answered) for day in days]}
    return {
        "charted": days,
        "chart": bars(names, outcomes, "Outcomes by day"),
        "share_chart": lines(names, shares, "Share answered by day", "", "% of messages", from_zero=True, height=220),
    }


@pages.get("/running")
def is_running(visit: Admin) -> bool:
    """The server's own process is asked first, since a run that is still starting has no record."""
    return visit.request.app.state.nightly.running or visit.bot.insights.run_status().running


@pages.post("/run")
def run(visit: Admin) -> Response:
    visit.request.app.state.nightly.run_now()
    return visit.done("A run has started. The bot goes on answering meanwhile.", "overview")
