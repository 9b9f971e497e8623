"""The overview, the map, and a proposal's tree."""

from statistics import median

from fastapi import APIRouter, Response
from markupsafe import Markup

from faqcluster.plots.charts import bars
from faqcluster.plots.dendrogram import dendrogram
from faqcluster.plots.scatter import Mark, scatter
from faqcluster.web.rendering import address
from faqcluster.web.visits import Admin, Visit

router = APIRouter(include_in_schema=False)


@router.get("/overview")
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


@router.post("/run")
def run(visit: Admin) -> Response:
    visit.request.app.state.nightly.run_now()
    return visit.done("A run has started. The bot goes on answering meanwhile.", "overview")


@router.get("/map")
def map_(visit: Admin, drawn: bool = False) -> Response:
    """Drawing takes seconds after a run, so the page comes first and then asks for its figure."""
    return visit.show("map", drawn=drawn, figure=_map_figure(visit) if drawn else None)


def _map_figure(visit: Visit) -> Markup | None:
    found = visit.bot.insights.map()
    groups, marks = [-1] * len(found.texts), []
    for landmark in found.landmarks:
        if landmark.faq:
            kind, colour, href = "faq", 0, address(visit.request, "edit", key=landmark.faq)
        else:
            kind, colour, href = "proposal", 1, address(visit.request, id=landmark.proposal)
        x, y = (median(found.points[landmark.rows, axis]) for axis in (0, 1))
        marks.append(Mark(x, y, landmark.title, colour, kind, href))
        for row in landmark.rows:
            groups[row] = colour
    return scatter(found.points, groups, found.texts, marks, "Map of messages") if found.texts else None


@router.get("/tree")
def tree(visit: Admin, id: int) -> Response:
    found = visit.bot.insights.tree(id)
    figure = dendrogram(found.linkage, found.texts, found.halves_at, "Tree of this proposal's messages")
    return visit.show("tree", proposal=visit.bot.proposals.get(id), figure=figure)
