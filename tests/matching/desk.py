"""A matcher with a real encoder, addressed by keys and raw texts."""

from dataclasses import dataclass

import numpy as np

from faqcluster.encoders import load_encoder
from faqcluster.matching.centroids import UNRELATED_TEXTS
from faqcluster.matching.confidence import Calibration
from faqcluster.matching.examples import PADDING, Wordings
from faqcluster.matching.hints import with_hints
from faqcluster.matching.index import Index
from faqcluster.matching.matcher import Matcher
from faqcluster.records import NO_FAQ_ID, OUT_OF_SCOPE
from faqcluster.text.normalising import normalise, storable
from faqcluster.text.redaction import Redactor


@dataclass
class Reply:
    outcome: str
    candidates: list[str]
    confidence: float
    reason: str

    @property
    def answer(self):
        return self.candidates[0] if self.outcome == "answer" else None

    def offers(self, key):
        return self.answer == key or (self.outcome == "clarify" and key in self.candidates)


class Desk:
    def __init__(self, faqs, scopes=None, encoder="sbert", plain=False, answers=None):
        self.encode = load_encoder(encoder).encode
        self.ids = {OUT_OF_SCOPE: NO_FAQ_ID}
        self.wordings = self.wordings_of(faqs, scopes)
        origin = self.encode(UNRELATED_TEXTS).mean(0)
        answers = {self.ids[key]: answer for key, answer in (answers or {}).items()}
        keys = {id: key for key, id in self.ids.items() if id}
        index = Index.fit(with_hints(self.wordings, keys, answers, self.encode, origin), origin=origin, plain=plain)
        self.matcher = Matcher(index, answers)

    def wordings_of(self, faqs, scopes=None):
        ids = [self.ids.setdefault(key, len(self.ids)) for key in faqs for _ in faqs[key]]
        texts = [normalise(text) for key in faqs for text in faqs[key]]
        tags = {self.ids[key]: scope for key, scope in (scopes or {}).items()}
        return Wordings(texts, self.encode(texts), np.array(ids, np.int64), tags)

    def patch(self, faqs):
        """An FAQ with no wordings is removed."""
        wordings = self.wordings_of(faqs)
        self.matcher = Matcher(self.matcher.index.patched([self.ids[key] for key in faqs], wordings))

    def score(self, texts, **tags):
        redact = Redactor()
        forms = [normalise(redact(storable(text))) for text in texts]
        return self.matcher.score(forms, self.encode(forms), [tags] * len(forms), self.encode)

    def route(self, texts, **tags):
        return self.matcher.decide(self.score(texts, **tags), Calibration(), 0.05)

    def ask(self, text, **tags):
        routes, keys = self.route([text], **tags), list(self.ids)
        candidates = [keys[faq] for faq in routes.faqs[0] if faq != PADDING]
        return Reply(routes.outcomes[0], candidates, routes.confidences[0, 0], routes.reasons[0])
