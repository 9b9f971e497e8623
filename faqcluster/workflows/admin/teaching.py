"""Teaching the bot: the messages most worth a label, spot checks, and seeing and taking back what was learnt."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from time import time

import numpy as np
from sqlalchemy import Connection

from faqcluster import limits
from faqcluster.errors import InvalidInput, NotFound, TooLarge
from faqcluster.matching.routes import CANDIDATES
from faqcluster.matching.teaching import most_helpful
from faqcluster.records import NO_FAQ_ID, OUT_OF_SCOPE, listed
from faqcluster.results import Candidate, Rate, Reply
from faqcluster.store import examples, faqs, messages, reviews
from faqcluster.store.faqs import FaqRow
from faqcluster.store.messages import MessageRow
from faqcluster.text.normalising import normalise, storable
from faqcluster.workflows.admin import wrong_answers
from faqcluster.workflows.admin.corrections import obstacles
from faqcluster.workflows.admin.faq_editor import check_serves
from faqcluster.workflows.admin.wrong_answers import TroubledFaq
from faqcluster.workflows.serving.intake import BLANK_ID, Query
from faqcluster.workflows.serving.snapshot import Snapshot
from faqcluster.workflows.workspace import Workspace

_SAMPLE = 3_000
"""How many recent messages stand for the traffic, so that a lesson takes the same time however many are stored."""
_RANDOM_SHARE = 4
"""One in this many messages of a lesson is a direct answer drawn at random."""
_MESSAGES_OF_A_SENDER = 5
"""A sender's messages together weigh at most this many."""
_WORTH_OF_NO_FAQ = 0.1
"""A message weighs this much, plus the chance that an FAQ answers it: only then can a label turn it into an answer."""
_WEEK = timedelta(7).total_seconds()

Text = tuple[int, str]
"""The text id and the tags of a message. Messages that share both get one reply."""


@dataclass(slots=True)
class ToLabel:
    """A message that is worth an admin's label."""

    id: str
    text: str
    tags: dict[str, str]
    candidates: list[Candidate]
    """The likely FAQs, best first."""
    similar: int
    """About how many other unanswered messages are like it."""
    answered_by: str | None
    """For a direct answer that was drawn at random, the key of the FAQ that gave it. It is the first candidate."""
    answer: str | None
    """That FAQ's answer."""


@dataclass(slots=True)
class Lesson:
    items: list[ToLabel]
    answered: float | None
    """As `answered_share` gives it, before any of the items is labelled."""


@dataclass(slots=True)
class SpotCheck:
    """A direct answer that was drawn at random, as it was given."""

    id: str
    text: str
    faq: str
    question: str
    answer: str | None


@dataclass(slots=True)
class LearntExample:
    id: str
    text: str
    kind: str
    """From an admin: label, mark or file. From a customer: click, none, helpful or unhelpful."""
    fits: bool
    """False if the FAQ was judged wrong for it."""
    time: datetime


@dataclass(slots=True)
class LearntExamples:
    counts: dict[str, int]
    """How many there are of each kind."""
    examples: list[LearntExample]


class Teaching:
    """The part of `bot.quality` through which an admin teaches the bot, and measures it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db, self._refresher = workspace, workspace.db, workspace.refresher

    def to_label(self, count: int = 20) -> list[ToLabel]:
        """The messages whose label helps most. A quarter are direct answers drawn at random, which measure the rate."""
        return self.lesson(count).items

    def lesson(self, count: int = 20, *, only_checks: bool = False) -> Lesson:
        """`to_label`, together with the share of last week's messages that the bot would answer now.

        With `only_checks`, all the messages are direct answers drawn at random.
        """
        _check_count(count)
        snapshot = self._current()
        sample, stands_for = self._sample(_SAMPLE)
        replies = _replies(snapshot, sample)
        with self._db.reading() as connection:
            verdicts = reviews.verdicts(connection, self._since())
            answers = _random_answers(connection, sample, verdicts, snapshot)
        skipped = {_text(row) for row in sample if verdicts.get(row["id"]) == reviews.SKIPPED}
        unanswered = [row for row in sample if replies[_text(row)].outcome != "answer"]
        checks = min(len(answers), count // _RANDOM_SHARE)
        picks = [] if only_checks else self._most_helpful(snapshot, unanswered, replies, skipped, count - checks)
        answers = answers[: count - len(picks)]
        self._note_drawn(answers)

        def item(row: MessageRow, similar: int, given: FaqRow | None) -> ToLabel:
            candidates = _with_first(given, row, replies[_text(row)].candidates)
            key, answer = (given.key, given.answer) if given else (None, None)
            return ToLabel(row["id"], row["text"], json.loads(row["tags"]), candidates, similar, key, answer)

        items = [item(row, similar * stands_for, None) for row, similar in picks]
        for place, (row, given) in enumerate(answers, 1):  # spread out, so that a short lesson has some too
            items.insert(place * _RANDOM_SHARE - 1, item(row, 0, given))
        return Lesson(items, _answered_share(sample, replies))

    def answered_share(self) -> float | None:
        """The share of last week's messages that the bot would answer now; None without recent messages."""
        sample, _ = self._sample(_SAMPLE)
        return _answered_share(sample, _replies(self._current(), _last_week(sample)))

    def label(self, labels: Mapping[str, str | None]) -> dict[str, str]:
        """Learn, by message id, the key of the FAQ that answers it, or None (or "oos") if none does. All or nothing.

        The labels are in force when this returns. They change no FAQ, so an FAQ still answers its own wording when that
        is labelled "no FAQ". Wherever the bot still replies otherwise, the result says why, by the message's id.
        """
        return self._learn("label", [(id, key, True) for id, key in labels.items()])

    def spot_check(self, count: int = 10) -> list[SpotCheck]:
        """Draw recent direct answers at random, from those that have no mark yet."""
        _check_count(count)
        snapshot, (sample, _) = self._current(), self._sample(max(_SAMPLE, 50 * count))
        with self._db.reading() as connection:
            drawn = _random_answers(connection, sample, reviews.verdicts(connection, self._since()), snapshot)[:count]
        self._note_drawn(drawn)
        return [SpotCheck(row["id"], row["text"], faq.key, faq.question, faq.answer) for row, faq in drawn]

    def mark(self, verdicts: Iterable[tuple[str, str, bool]]) -> Rate:
        """Record spot checks, each a message's id, the key that was shown with it, and whether that FAQ is right.

        Every mark is learnt. Those on answers that were drawn at random also count toward the rate, which is returned.
        Its `notes` say where the bot still gives an answer that was marked wrong.
        """
        notes = dict.fromkeys(self._learn("mark", list(verdicts)).values())
        return replace(self.wrong_rate(), notes=list(notes))

    def skip(self, ids: Iterable[str]) -> None:
        """Leave these messages, and those just like them, out of later lessons."""
        with self._db.writing() as connection:
            rows = [_message(connection, id) for id in listed(ids)]
            reviews.add(connection, [(row["id"], None, row["stored_at"]) for row in rows])
            reviews.judge(connection, {row["id"]: reviews.SKIPPED for row in rows}, unless_judged=True)

    def unskip(self, ids: Iterable[str]) -> None:
        """Take back only skips. Unlike `undo`, it leaves what another admin has said of these messages."""
        with self._db.writing() as connection:
            reviews.unskip(connection, (storable(str(id)) for id in listed(ids)))

    def undo(self, ids: Iterable[str]) -> int:
        """Take back an admin's labels, marks or skips on these messages. Returns how many examples went.

        A customer's click or thumb that a label had replaced counts again.
        """
        return self._unlearn(ids, partial(examples.undo, relearn=not self._workspace.settings.pin_calibration))

    def take_back(self, ids: Iterable[str]) -> int:
        """Unlearn these examples, whoever gave them, and count them. No later night learns them again."""
        return self._unlearn(ids, partial(examples.take_back, kinds=examples.ADMIN_KINDS + examples.CUSTOMER_KINDS))

    def learnt(self, key: str | None, limit: int = 50, offset: int = 0) -> LearntExamples:
        """What was learnt for an FAQ or, with None, about messages that no FAQ answers. Newest first."""
        with self._db.reading() as connection:
            faq_id = NO_FAQ_ID if key is None or key == OUT_OF_SCOPE else faqs.get(connection, key).id
            counts, rows = examples.of_faq(connection, faq_id, limit, offset)
        return LearntExamples(counts, [LearntExample(*row) for row in rows])

    def wrong_rate(self) -> Rate:
        """The share that admins marked wrong among direct answers drawn at random, as they were given."""
        with self._db.reading() as connection:
            return wrong_answers.wrong_rate(connection, self._workspace.settings)

    def troubled(self) -> list[TroubledFaq]:
        """The FAQs on which recent wrong marks or thumbs-down gather, the worst first."""
        with self._db.reading() as connection:
            return wrong_answers.troubled_faqs(connection, self._workspace.settings)

    def _current(self) -> Snapshot:
        self._refresher.expire()
        return self._refresher.current()

    def _since(self) -> datetime:
        return datetime.now(UTC) - timedelta(self._workspace.settings.window_days)

    def _sample(self, size: int) -> tuple[list[MessageRow], int]:
        """Recent messages that an FAQ could answer, and how many stored ones each stands for."""
        with self._db.reading() as connection:
            rows, stands_for = messages.even_sample(connection, self._since(), size)
        return [row for row in rows if not row["handled"] and row["text_id"] != BLANK_ID], stands_for

    def _most_helpful(
        self,
        snapshot: Snapshot,
        unanswered: Sequence[MessageRow],
        replies: Mapping[Text, Reply],
        skipped: set[Text],
        count: int,
    ) -> list[tuple[MessageRow, int]]:
        """The messages to label, each with the number of others in the sample that are like it."""
        by_text, by_sender = defaultdict(list), Counter(row["sender"] for row in unanswered)
        for row in unanswered:
            by_text[_text(row)].append(row)
        if not (by_text and count and snapshot.faqs):
            return []
        with self._db.reading() as connection:
            judged, without_faq = examples.judged_by_admins(connection, {text_id for text_id, _ in by_text})
            counter_examples = faqs.load_wordings(connection, NO_FAQ_ID)

        def weight(row: MessageRow) -> float:
            share = 1.0 if row["sender"] is None else min(1.0, _MESSAGES_OF_A_SENDER / by_sender[row["sender"]])
            return share * (_WORTH_OF_NO_FAQ + sum(each.confidence for each in replies[_text(row)].candidates))

        # An answer that was given is left to the random draw, whose sample would be skewed if it lost some.
        shown = [next((r for r in reversed(rows) if r["outcome"] != "answer"), None) for rows in by_text.values()]
        refused = {wording.text_id for wording in counter_examples}
        is_open = [text not in judged and text not in skipped and text[0] not in refused for text in by_text]
        forms = [normalise(rows[0]["text"]) for rows in by_text.values()]
        is_settled = [text in without_faq or text in skipped or text[0] in refused for text in by_text]
        vectors = snapshot.embedder.vectors(forms)
        picks, alike = most_helpful(
            vectors,
            np.array([sum(map(weight, rows)) for rows in by_text.values()], np.float32),
            np.array(is_open) & np.array([row is not None for row in shown]),
            vectors[np.array(is_settled)],
            count,
        )
        sizes = alike @ np.array([len(rows) for rows in by_text.values()])
        return [
            (each, max(0, size - 1)) for pick, size in zip(picks, sizes.tolist(), strict=True) if (each := shown[pick])
        ]

    def _note_drawn(self, answers: Sequence[tuple[MessageRow, FaqRow]]) -> None:
        if answers:
            with self._db.writing() as connection:
                reviews.delete_unmarked(connection, self._since())
                reviews.add(connection, [(row["id"], row["faq_id"], row["stored_at"]) for row, _ in answers])

    def _learn(self, kind: str, judgements: Sequence[tuple[str, str | None, bool]]) -> dict[str, str]:
        """Each judgement is a message's id, an FAQ's key or None, and whether that fits. Returns the `obstacles`."""
        if len(judgements) > limits.BATCH_MESSAGES:
            raise TooLarge(f"A batch may have {limits.BATCH_MESSAGES:,} {kind}s, and this has {len(judgements):,}.")
        new, verdicts, taught = {}, {}, {}
        with self._db.writing() as connection:
            drawn = reviews.drawn(connection, (storable(str(id)) for id, _, _ in judgements))
            served = faqs.successors(connection)
            for id, key, fits in judgements:
                row = _message(connection, id)
                if row["text_id"] == BLANK_ID:
                    raise InvalidInput("A message that is blank or too long cannot be learnt. Leave it out.")
                faq = None if key is None or key == OUT_OF_SCOPE else faqs.get(connection, key)
                if faq and kind == "label":
                    check_serves(faq, json.loads(row["tags"]))
                if not (faq or fits):
                    raise InvalidInput("Only an FAQ can be marked wrong. Give the key that the spot check showed.")
                faq_id, taught[id] = faq.id if faq else NO_FAQ_ID, (row, faq.key if faq else None, bool(fits))
                new[id] = examples.of_message(row, faq_id, bool(fits), kind, time())
                is_given = id in drawn and served.get(drawn[id]) == faq_id
                if is_given or (id in drawn and fits):  # That another FAQ is wrong says nothing of the given one.
                    verdicts[id] = reviews.RIGHT if is_given and fits else reviews.WRONG
            examples.save(connection, list(new.values()))
            reviews.judge(connection, verdicts)
        if not new:
            return {}
        self._workspace.examples_changed()
        return obstacles(self._workspace, list(taught.values()))

    def _unlearn(self, ids: Iterable[str], take: Callable[[Connection, list[str]], list[str]]) -> int:
        ids = [storable(str(id)) for id in listed(ids)]
        with self._db.writing() as connection:
            taken = take(connection, ids)
            reviews.judge(connection, dict.fromkeys(ids))
        if taken:
            self._workspace.examples_changed()
        return len(taken)


def _check_count(count: int) -> None:
    if not 0 <= count <= limits.BATCH_MESSAGES:
        raise InvalidInput(f"Ask for 0 to {limits.BATCH_MESSAGES:,} messages at a time.")


def _message(connection: Connection, id: str) -> MessageRow:
    if row := messages.find(connection, storable(str(id))):
        return row
    raise NotFound("There is no such message. It may have been erased or purged meanwhile.")


def _text(row: MessageRow) -> Text:
    return row["text_id"], row["tags"]


def _replies(snapshot: Snapshot, rows: Sequence[MessageRow]) -> dict[Text, Reply]:
    """What the bot would reply to these messages now, but always with the nearest FAQs as its candidates."""
    distinct = {_text(row): row for row in rows}
    queries = [Query(row["text"], normalise(row["text"]), json.loads(row["tags"])) for row in distinct.values()]
    forms = [query.form for query in queries]
    scores = snapshot.score(forms, snapshot.embedder.vectors(forms), [query.tags for query in queries])
    routes = replace(snapshot.decide(scores), faqs=scores.faqs[:, :CANDIDATES])
    return dict(zip(distinct, snapshot.replies(queries, routes), strict=True))


def _last_week(sample: Sequence[MessageRow]) -> list[MessageRow]:
    """The week ends with the newest message, so that an imported log has one too."""
    end = min(time(), max((row["sent_at"] for row in sample), default=0))
    return [row for row in sample if row["sent_at"] > end - _WEEK]


def _answered_share(sample: Sequence[MessageRow], replies: Mapping[Text, Reply]) -> float | None:
    answered = [replies[_text(row)].outcome == "answer" for row in _last_week(sample)]
    return sum(answered) / len(answered) if answered else None


def _random_answers(
    connection: Connection, sample: Sequence[MessageRow], reviewed: Container[str], snapshot: Snapshot
) -> list[tuple[MessageRow, FaqRow]]:
    """The sample's direct answers that nobody has reviewed, in its random order, with the FAQs that gave them."""
    served = faqs.successors(connection)
    given = ((row, snapshot.faqs.get(served.get(row["faq_id"] or NO_FAQ_ID, NO_FAQ_ID))) for row in sample)
    return [(row, faq) for row, faq in given if faq and row["outcome"] == "answer" and row["id"] not in reviewed]


def _with_first(given: FaqRow | None, row: MessageRow, candidates: list[Candidate]) -> list[Candidate]:
    if not given:
        return candidates
    others = [candidate for candidate in candidates if candidate.faq != given.key]
    return [Candidate(given.key, given.question, row["confidence"]), *others[:2]]
