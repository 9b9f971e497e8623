"""Statistics and nightly runs over HTTP: the API, then the Overview page."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from faqcluster.plots.charts import bars
from faqcluster.store.runs import Run
from faqcluster.web.dependencies import Admin, Bot, Done
from faqcluster.workflows.admin.overview import Overview

api = APIRouter(prefix="/api", tags=["Administering"])
pages = APIRouter(include_in_schema=False)


@api.get("/stats")
def stats(bot: Bot, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Overview:
    return bot.insights.overview(days)


@api.get("/runs")
def list_runs(bot: Bot) -> list[Run]:
    return bot.runs()


@api.post("/runs", status_code=202)
def start_run(request: Request) -> Done:
    """Start the nightly job in the background, unless this server has a run going."""
    request.app.state.nightly.run_now()
    return Done()


@pages.get("/overview")
def overview(visit: Admin, days: int = 30) -> Response:
    nightly = visit.request.app.state.nightly
    is_starting = nightly.running  # asked first: a run that ends in between must not look dead or absent
    found = visit.bot.insights.overview(days)
    series = {
        "Answered": [day.answered for day in found.days],
        "Asked back": [day.clarified for day in found.days],
        "Handed over": [day.handed_over for day in found.days],
    }
    chart = bars([f"{day.day.day} {day.day:%b}" for day in found.days], series, "Outcomes by day")
    running = is_starting or found.runs.running
    return visit.show("overview", overview=found, days=days, chart=chart, running=running, daily_at=nightly.at)


@pages.post("/run")
def run(visit: Admin) -> Response:
    visit.request.app.state.nightly.run_now()
    return visit.done("A run has started. The bot goes on answering meanwhile.", "overview")
