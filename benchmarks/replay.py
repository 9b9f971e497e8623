"""The matcher's side of a bot's first days, on arrays and without a database, for scripts that need many replays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from benchmarks.simulation import Customers, Scenario
from faqcluster.encoders import DEFAULT, load_encoder
from faqcluster.matching.calibration import Traffic, calibrate, held_out
from faqcluster.matching.centroids import UNRELATED_TEXTS
from faqcluster.matching.confidence import Calibration
from faqcluster.matching.examples import PADDING, Examples, Kind, Wordings, trust_in
from faqcluster.matching.hints import with_hints
from faqcluster.matching.index import Index
from faqcluster.matching.matcher import Matcher
from faqcluster.matching.routes import Routes
from faqcluster.records import NO_FAQ_ID
from faqcluster.text.normalising import normalise


@cache
def remember_vectors(name: str) -> dict[str, np.ndarray]:
    """Make an encoder encode each text once. Its vector does not depend on its batch, so this changes no reply."""
    encoder, known = load_encoder(name), {}
    encode = encoder.encode

    def remembering(texts: Sequence[str]) -> np.ndarray:
        if new := list(set(texts).difference(known)):
            known.update(zip(new, encode(new), strict=True))
        return np.array([known[text] for text in texts], np.float32) if len(texts) else encode([])

    encoder.encode = remembering
    return known


@dataclass
class Replay:
    """Every message has its own sender, and no tags."""

    case: Scenario
    encoder: str = DEFAULT
    plain: bool = False
    said: list[tuple[str, int, Kind, list[int]]] = field(default_factory=list)
    """Each learnt example's text, FAQ and kind, and the FAQs that were offered."""
    seen: set[str] = field(default_factory=set)
    calibration: Calibration = field(default_factory=Calibration)

    def __post_init__(self) -> None:
        remember_vectors(self.encoder)
        self.encode = load_encoder(self.encoder).encode
        self.keys = ["oos", *sorted(set(self.case.wordings[1]) - {"oos"})]
        forms = [normalise(text) for text in self.case.wordings[0]]
        wordings = Wordings(forms, self.encode(forms), self.ids(self.case.wordings[1]))
        self.origin = self.encode(UNRELATED_TEXTS).mean(0)
        self.wordings = with_hints(wordings, dict(enumerate(self.keys[1:], 1)), {}, self.encode, self.origin)
        self.night(calibrating=False)

    def ids(self, labels: Sequence[str]) -> np.ndarray:
        ids = {key: id for id, key in enumerate(self.keys)}
        return np.array([ids.get(label, NO_FAQ_ID) for label in labels], np.int64)

    def route(self, texts: Sequence[str]) -> Routes:
        forms = [normalise(text) for text in texts]
        scores = self.matcher.score(forms, self.encode(forms), [{}] * len(forms), self.encode)
        return self.matcher.decide(scores, self.calibration, 0.05)

    def day(self, day: int, customers: Customers, labels: int, rng: np.random.Generator) -> None:
        """Customers react to the replies, and an admin labels some of the messages, mostly unanswered ones."""
        texts, truth = [normalise(text) for text in self.case.days[day][0]], self.ids(self.case.days[day][1]).tolist()
        routes = self.route(texts)
        for text, right, outcome, faqs in zip(texts, truth, routes.outcomes, routes.faqs.tolist(), strict=True):
            offered = [faq for faq in faqs if faq != PADDING]
            if outcome == "clarify" and customers.clicks(offered, right, rng):
                choice = customers.choice(offered, right, rng)
                verdict = (NO_FAQ_ID, Kind.NONE_OF_THESE) if choice is None else (offered[choice], Kind.CLICK)
                self.said.append((text, *verdict, faqs))
            elif outcome == "answer" and customers.dislikes(faqs[0] == right, rng):
                self.said.append((text, faqs[0], Kind.UNHELPFUL, faqs))
        urge = rng.random(len(texts)) * np.where(np.equal(routes.outcomes, "answer"), 3, 1)
        self.said += [(texts[row], truth[row], Kind.LABEL, [PADDING] * 3) for row in urge.argsort()[:labels]]
        self.seen.update(texts)

    def night(self, *, calibrating: bool = True, with_traffic: bool = True) -> None:
        seen = {text: {} for text in sorted(self.seen) if with_traffic}
        traffic = Traffic.sample(seen, self.wordings, self.encode)

        def fit(learnt: Examples) -> Matcher:
            return Matcher(Index.fit(self.wordings, learnt, traffic.vectors, origin=self.origin, plain=self.plain))

        learnt = self._learnt()
        self.matcher = fit(learnt)
        if calibrating:
            self.calibration = calibrate(held_out(self.matcher, fit, learnt, traffic), learnt)

    def _learnt(self) -> Examples:
        texts, count = [each[0] for each in self.said], len(self.said)
        faqs, kinds, offered = (np.array([each[column] for each in self.said], np.int64) for column in (1, 2, 3))
        vectors = self.encode(texts)
        trust = trust_in(kinds, range(count), vectors, np.ones(count))
        newest = np.full(count, len(self.keys))
        return Examples(texts, vectors, faqs, kinds, trust, [{}] * count, newest, offered.reshape(-1, 3))
