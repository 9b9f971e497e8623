"""What a run knows of the traffic, and the chance that an FAQ covers a group of its messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from faqcluster.clustering import weights
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.similarity import RELATED, SAME_TOPIC, Centres
from faqcluster.concurrency import Pool
from faqcluster.matching.examples import Wordings
from faqcluster.records import NO_FAQ_ID
from faqcluster.vectors import Floats, Ints, Mask, Vectors

FEWEST_PEOPLE = 3
"""A topic is proposed only when this many people have asked about it."""

LITTLE_TRAFFIC = 150
"""With fewer distinct texts than this, neighbours and confidences mean less, so other weights apply."""

Features = Mapping[str, Floats]
"""Each feature's value for each group."""

_LARGEST = 300
"""Groups count as no larger than this, the size up to which the weights were fitted."""
_TIGHTEST = 0.6
"""A group that is tighter than this holds rewordings, and is no surer to be a whole topic."""
_CLEAR_MAJORITY = 0.75


@dataclass(frozen=True, slots=True)
class Votes:
    """What customers said of the replies that they got, with an entry for each message that has feedback."""

    rows: Ints
    """The row of the message's text."""
    voters: Ints
    faqs: Ints
    """The FAQ that was chosen, or `NO_FAQ_ID` for "none of these" and for a thumbs-down."""
    asked_back: Mask
    """Whether it is a click on a clarification, and no thumbs-down, which may be about the answer's content."""


@dataclass(frozen=True)
class Traffic:
    """Distinct texts, and what the bot does with each now."""

    texts: Sequence[str]
    vectors: Vectors
    senders: sparse.csr_array
    """A (texts, people) matrix with an entry where that person sent that text."""
    answered: Mask
    """Whether each text gets a direct answer."""
    faqs: Ints
    """Each text's first candidate, or -1."""
    confidences: Floats
    votes: Votes

    @cached_property
    def people(self) -> Floats:
        """How many people sent each text."""
        return np.diff(self.senders.indptr).astype(np.float64)

    def people_of(self, rows: Ints) -> int:
        """How many people sent any of these texts."""
        return len(np.unique(self.senders[rows].indices))


@dataclass(frozen=True, slots=True)
class Coverage:
    """How far the FAQs cover each group."""

    centres: Centres
    people: Floats
    features: Features
    chances: Floats
    faqs: Ints
    """The FAQ that each group most likely belongs to, or -1."""


def chances(model: weights.Weights, features: Features, traffic: Traffic, shift: float = 0) -> Floats:
    """A logistic model's chance for each row, with `shift` added to the log-odds."""
    column = len(traffic.texts) < LITTLE_TRAFFIC
    terms = (each[column] * (1 if name == "intercept" else features[name]) for name, each in model.items())
    return expit(sum(terms) + shift)


def coverage(
    traffic: Traffic,
    count: int,
    labels: Ints,
    wordings: Wordings,
    wording_labels: Ints,
    common: Vectors,
    pool: Pool,
) -> Coverage:
    """Judge the `count` groups that `labels` (texts,) makes of the traffic, with -1 for a text that is in none.

    `wording_labels` (wordings,) says in which group each wording of an FAQ lies, or is -1.
    """
    rows = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[rows], minlength=count).clip(1)

    def mean(values: Floats) -> Floats:
        return np.bincount(labels[rows], values[rows], count) / sizes

    ids, faq_of, wordings_each = np.unique(wordings.faqs, return_inverse=True, return_counts=True)
    centres = Centres.of(traffic.vectors, labels, count)
    directions = centres.directions(common)
    nearest, similarities = closest(directions, Centres.of(wordings.vectors, faq_of).directions(common), 1, pool)
    nearest, nearness = np.append(ids, -1)[nearest[:, 0]], similarities[:, 0].clip(0, 1)

    # In little traffic a wording has to lie in some group, so it counts only if it is related to that group.
    of_wordings, inside = Centres.of_each(wordings.vectors).directions(common), np.flatnonzero(wording_labels >= 0)
    related = inside[np.vecdot(of_wordings[inside], directions[wording_labels[inside]]) > RELATED]
    holder, held, _ = _plurality(
        wording_labels[related], wordings.faqs[related], 1 / wordings_each[faq_of[related]], count
    )
    favourite = _plurality(labels, traffic.faqs, traffic.confidences + 1e-3, count)[0]

    # A customer has one vote in a group, however many messages they sent.
    votes = traffic.votes
    voted = labels[votes.rows]
    once = np.unique(np.stack([voted, votes.voters]), axis=1, return_index=True)[1]
    once = once[voted[once] >= 0]
    chosen, choosers, all_choosers = _plurality(voted[once], votes.faqs[once], np.ones(len(once)), count)
    against = once[votes.faqs[once] == NO_FAQ_ID]
    rejecters = np.bincount(voted[against], minlength=count)
    clickers = all_choosers + np.bincount(voted[against], votes.asked_back[against], count)

    people = sizes * mean(traffic.people)
    features = {
        "confidence": mean(logit(traffic.confidences.clip(0.02, 0.98))),
        "votes": np.log((all_choosers + 1) / (rejecters + 1)).clip(-4, 4),
        "nearest FAQ": nearness,
        "far from FAQs": (RELATED - nearness).clip(0) * (len(ids) > 0),
        "no FAQs": np.full(count, float(not len(ids))),
        "few wordings": np.full(count, (len(ids) / max(1, len(wordings))) ** 0.5),
        "wordings": held.clip(max=1),
        "texts": np.log(sizes.clip(FEWEST_PEOPLE, _LARGEST)),
        "people": np.log(people.clip(FEWEST_PEOPLE, _LARGEST)),
        "cohesion": centres.cohesion(common).clip(max=_TIGHTEST),
    }
    covered = chances(weights.COVERED, features, traffic) * (len(ids) > 0)
    faqs = np.select([choosers >= 2, held >= 0.5, favourite >= 0], [chosen, holder, favourite], nearest)

    # Complaints about an FAQ's own question mean that its answer disappoints, and not that a topic is missing.
    own_question = (nearness > SAME_TOPIC) & (held > 0) & (clickers - all_choosers <= choosers + 1)
    agreed = choosers >= np.maximum(FEWEST_PEOPLE + 1, _CLEAR_MAJORITY * clickers)
    return Coverage(centres, people, features, np.where(own_question | agreed, covered.clip(0.9), covered), faqs)


def _plurality(labels: Ints, faqs: Ints, amounts: Floats, count: int) -> tuple[Ints, Floats, Floats]:
    """For each of `count` groups: the FAQ with the most weight in it (or -1), that weight, and the weight of all."""
    kept = (labels >= 0) & (faqs > NO_FAQ_ID)
    ids, columns = np.unique(faqs[kept], return_inverse=True)
    if not len(ids):
        return np.full(count, -1), np.zeros(count), np.zeros(count)
    tally = sparse.csr_array((amounts[kept], (labels[kept], columns)), (count, len(ids)))
    most = tally.max(axis=1).toarray().ravel()
    return np.where(most > 0, ids[tally.argmax(axis=1).ravel()], -1), most, tally.sum(axis=1)
