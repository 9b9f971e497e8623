"""The pages on which an admin judges the bot's answers."""

from fastapi import APIRouter, Response

from faqcluster.errors import InvalidInput
from faqcluster.text.plurals import counted
from faqcluster.web.dependencies import Admin, Texts

pages = APIRouter(include_in_schema=False)


@pages.get("/spot-check")
def spot_check(visit: Admin) -> Response:
    return visit.show("spot_check", sample=visit.bot.quality.spot_check(), rate=visit.bot.quality.wrong_rate())


@pages.post("/spot-check")
def mark(visit: Admin, id: Texts, faq: Texts) -> Response:
    form = visit.request.state.form
    verdicts = [(each, key, form[each] == "right") for each, key in zip(id, faq, strict=False) if each in form]
    if not verdicts:
        raise InvalidInput("Mark at least one message right or wrong.")
    visit.bot.quality.mark(verdicts)
    return visit.done(f"Saved {counted(len(verdicts), 'mark')}. Here is a new sample.", "spot-check")
