"""How many answers are wrong, as admins' marks on a random sample show, and on which FAQs the errors gather."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from statistics import median_low

from sqlalchemy import Connection

from faqcluster.results import ENOUGH_MARKS, Rate, wilson_interval
from faqcluster.settings import Settings
from faqcluster.store import browsing, decisions, examples, faqs, messages, reviews, state, totals
from faqcluster.store.database import Database
from faqcluster.text.plurals import counted
from faqcluster.workflows.admin.trends import LISTED, answers_by_faq

_MANY_CHANGED = 0.2
"""The rate is outdated once this share of the FAQs has changed since the marks were made."""
_FEWEST_COMPLAINTS = 3
_NEWEST_FEEDBACK = 2_000
_NEARLY_MUTE, _ENOUGH_MESSAGES = 0.1, 50
"""A bot is warned about if it answers less than this share of at least this many messages."""


@dataclass(slots=True)
class TroubledFaq:
    """An FAQ whose recent answers were marked wrong, or called unhelpful, clearly more often than the others'."""

    faq: str
    question: str
    marks: int
    wrong: int
    answers: int
    unhelpful: int
    """How many people gave a thumbs-down. All without a sender count as one."""

    def __str__(self) -> str:
        marks = [f"{self.wrong} of {self.marks} checked answers were wrong"] if self.wrong else []
        thumbs = [f"{self.unhelpful:,} of {self.answers:,} answers got a thumbs-down"] if self.unhelpful else []
        return ", and ".join(marks + thumbs)


def wrong_rate(connection: Connection, settings: Settings) -> Rate:
    """Count the marks of the last `window_days`, or the newest that are enough."""
    now = datetime.now(UTC)
    since = now - timedelta(settings.window_days)
    marks = reviews.marks(connection, since, ENOUGH_MARKS)
    answered, asked = _answered_lately(connection)
    wrong = sum(mark.verdict == reviews.WRONG for mark in marks)
    rate = Rate.counted(wrong, len(marks), settings.max_wrong, answered / max(1, asked))
    if not rate.measured:
        return rate
    changed = faqs.changed_since(connection, median_low(mark.version for mark in marks))
    share = min(1.0, len(changed) / max(1, faqs.counts(connection)[0]))
    outdated = share > _MANY_CHANGED or median_low(mark.reviewed_at for mark in marks) < since
    days = [mark.answered_at.date() for mark in marks]
    return replace(rate, first=min(days), last=max(days), faqs_changed=share, outdated=outdated)


def _answered_lately(connection: Connection) -> tuple[int, int]:
    """How many messages got a direct answer in the last week that had any, and how many there were."""
    today = datetime.now(UTC).date()
    last = totals.last_day(connection, today) or today
    counts = totals.by_day(connection, last - timedelta(6), last)
    answered = sum(count for (_, kind), count in counts.items() if kind == "answer")
    return answered, sum(count for (_, kind), count in counts.items() if kind in messages.OUTCOMES)


def troubled_faqs(connection: Connection, settings: Settings, *, by_thumbs: bool = True) -> list[TroubledFaq]:
    """The FAQs on which the wrong marks and thumbs-down of the last `window_days` gather, the worst first.

    An FAQ whose question or answer was rewritten starts afresh, or mending it would change nothing.
    """
    now, served = datetime.now(UTC), faqs.successors(connection)
    since = now - timedelta(settings.window_days)
    all_marks = reviews.marks(connection, since, 0)
    all_thumbs = examples.thumbs_down(connection, since, _NEWEST_FEEDBACK) if by_thumbs else []
    marks = [(served[m.faq_id], m.verdict, m.reviewed_at) for m in all_marks if m.faq_id and m.faq_id in served]
    thumbs = [(served[id], sender, time) for id, sender, time in all_thumbs if id in served]
    complaints = Counter(id for id, verdict, _ in marks if verdict == reviews.WRONG) + Counter(id for id, *_ in thumbs)
    if not (suspects := [id for id, count in complaints.items() if count >= _FEWEST_COMPLAINTS]):
        return []

    mended = {id: time for id, time in decisions.last_rewritten(connection, suspects).items() if time > since}
    marks = [(id, verdict, time) for id, verdict, time in marks if time >= mended.get(id, since)]
    marked, wrong = Counter(id for id, *_ in marks), Counter(id for id, said, _ in marks if said == reviews.WRONG)
    unhelpful = Counter(id for id, _ in {(id, sender) for id, sender, time in thumbs if time >= mended.get(id, since)})
    answers = answers_by_faq(connection, since.date(), now.date())
    for day in {time.date() for time in mended.values()}:
        before = answers_by_faq(connection, since.date(), day - timedelta(1))
        answers.subtract({id: before[id] for id, time in mended.items() if time.date() == day})

    ids = _standing_out(wrong, marked, settings.max_wrong) | _standing_out(unhelpful, answers, settings.max_wrong)
    found = [
        TroubledFaq(key, question, marked[id], wrong[id], answers[id], unhelpful[id])
        for id, (key, question) in browsing.names(connection, ids).items()
    ]
    return sorted(found, key=lambda each: (-each.wrong, -each.unhelpful, each.faq))[:LISTED]


def warnings(connection: Connection, settings: Settings) -> list[str]:
    """What keeps the bot from answering well, each with what to do about it."""
    found, rate = [], wrong_rate(connection, settings)
    if rate.over_budget:
        found.append(
            f"The bot is over its budget: {rate.wrong:,} of {rate.labels:,} checked answers were wrong "
            f"({rate.rate:.1%}, where {rate.budget:.1%} is allowed). Teach it, and mend the FAQs that err most."
        )
    answered, asked = _answered_lately(connection)
    if asked >= _ENOUGH_MESSAGES and answered < _NEARLY_MUTE * asked:
        found.append(
            f"The bot answers almost nothing: {answered:,} of the {asked:,} messages of its last week. "
            "Teach it for five minutes, and approve its proposals."
        )
    return found if settings.pin_calibration else found + _unheard_clicks(connection)


def _unheard_clicks(connection: Connection) -> list[str]:
    """A warning if over a fifth of the clicks are from senders who click too often to be learnt from."""
    clicks = examples.clicks_by_sender(connection, _NEWEST_FEEDBACK)
    unheard = Counter({sender: count for sender, count in clicks.items() if count > examples.MOST_OF_A_SENDER})
    if 5 * unheard.total() <= clicks.total():
        return []
    if 2 * unheard[None] > unheard.total():
        count, cause = unheard[None], "without a sender, and all of those count as one person's"
    else:
        count, cause = unheard.total(), f"from {counted(len(unheard), 'sender')}"
    return [
        f"Learning is held back: {count:,} of the last {clicks.total():,} clicks came {cause}. Nothing is learnt from "
        f"a sender with more than {examples.MOST_OF_A_SENDER}, so see that your bot gives each customer their own id."
    ]


def note_doubts(db: Database, settings: Settings) -> None:
    """Tell all processes to doubt the troubled FAQs: the bot then asks back about them."""
    with db.reading() as connection:
        troubled = troubled_faqs(connection, settings, by_thumbs=not settings.pin_calibration)
        ids = sorted(faqs.get(connection, each.faq).id for each in troubled)
        changed = ids != state.read(connection).get("doubted", [])
    if changed:
        with db.writing() as connection:
            state.write(connection, doubted=ids)


def _standing_out(errors: Counter[int], trials: Counter[int], budget: float) -> set[int]:
    """The FAQs whose share of errors is surely above both the budget and the share of all the other FAQs."""
    all_errors, all_trials = errors.total(), trials.total()
    return {
        id
        for id, count in errors.items()
        if count >= _FEWEST_COMPLAINTS
        and wilson_interval(count, max(count, trials[id]))[0]
        > max(budget, (all_errors - count) / max(1, all_trials - trials[id]))
    }
