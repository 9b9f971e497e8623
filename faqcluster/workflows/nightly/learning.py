"""Learning when to answer, from the traffic and from labelled messages."""

import json
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from faqcluster.matching import Calibration, Scored
from faqcluster.store import embeddings, examples, faqs, state
from faqcluster.text.fingerprints import fingerprint
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Ints, Mask
from faqcluster.workflows.serving.snapshot import Snapshot
from faqcluster.workflows.workspace import Workspace

_LABELS = 10_000
_MUCH = 0.2


@dataclass(slots=True)
class Rate:
    """Wrong answers as a share of direct answers, with its 95% interval."""

    rate: float
    low: float
    high: float
    budget: float
    measured: bool
    """On labelled real messages. Otherwise it is estimated."""
    labels: int
    answered: float
    """The share of messages that get a direct answer."""
    faqs_changed: float
    """The share of the FAQs whose wordings changed after the rate was found."""
    outdated: bool

    def __str__(self) -> str:
        basis = f"measured on {self.labels:,} labelled messages" if self.measured else "estimated"
        caveat = f" {self.faqs_changed:.0%} of the FAQs have changed since." if self.outdated else ""
        interval = f"{self.low:.1%} to {self.high:.1%}"
        return f"Wrong answers: {self.rate:.1%} ({basis}; {interval}), with a budget of {self.budget:.1%}.{caveat}"


@dataclass(frozen=True)
class Learnt:
    calibration: Calibration
    encoder_id: int
    basis: dict[str, int]
    """What it was learnt from."""

    def save(self, connection: Connection) -> None:
        crowds = self.calibration.crowds
        state.write(connection, calibration={"value": self.calibration.to_dict(), **self.basis})
        embeddings.save_crowds(connection, self.encoder_id, crowds.dumps() if crowds else None)


def wrong_rate(workspace: Workspace, snapshot: Snapshot) -> Rate:
    found = snapshot.matcher.wrong_rate(snapshot.calibration, snapshot.max_wrong)
    with workspace.db.reading() as connection:
        known = state.read(connection).get("calibration")
        since = "labels_version" if found.measured else "version"
        changed = len(faqs.changed_since(connection, known[since])) if known else 0
    share = min(1.0, changed / max(1, len(snapshot.faqs)))
    budget = snapshot.max_wrong
    return Rate(
        found.rate, found.low, found.high, budget, found.measured, found.labels, found.answered, share, share > _MUCH
    )


def adapt(workspace: Workspace, snapshot: Snapshot, traffic: Scored, text_ids: Ints) -> tuple[Snapshot, str]:
    """The nightly step. Returns the calibrated snapshot, and a line for the run's summary."""
    before = wrong_rate(workspace, snapshot)
    if workspace.settings.pin_calibration:
        return snapshot, f"The calibration is pinned. {before}"
    snapshot = recalibrate(workspace, snapshot, traffic, text_ids)
    after = wrong_rate(workspace, snapshot)
    if (after.answered, after.rate) == (before.answered, before.rate):
        return snapshot, f"The calibration is unchanged. {after}"
    change = f"about {after.answered:.0%} of messages get an answer (was {before.answered:.0%})"
    return snapshot, f"Adapted to the traffic: {change}. {after}"


def recalibrate(workspace: Workspace, snapshot: Snapshot, traffic: Scored, text_ids: Ints) -> Snapshot:
    """Calibrate on this traffic and on all labels. The same inputs again change nothing."""
    learnt = derive(workspace, snapshot, traffic, text_ids)
    if not learnt:
        return snapshot
    with workspace.db.writing() as connection:
        if state.read(connection)["encoder"]["identity"] == snapshot.embedder.encoder.identity:
            learnt.save(connection)
    workspace.refresher.expire()
    return replace(snapshot, calibration=learnt.calibration)


def derive(workspace: Workspace, snapshot: Snapshot, traffic: Scored, text_ids: Ints) -> Learnt | None:
    """None if the stored calibration was made from the same inputs."""
    with workspace.db.reading() as connection:
        facts, known = state.read(connection), examples.load(connection, examples.ADMIN_KINDS)[-_LABELS:]
    inputs = fingerprint(repr((facts["wordings"], snapshot.embedder.id, text_ids.tolist(), known)))
    if snapshot.calibration and facts.get("calibration", {}).get("inputs") == inputs:
        return None
    calibration = snapshot.matcher.calibrate(traffic, *_judged(snapshot, known), snapshot.calibration)
    basis = {"inputs": inputs, "version": facts["catalog"], "labels_version": facts["catalog"]}
    return Learnt(calibration, snapshot.embedder.id, basis)


def _judged(snapshot: Snapshot, known: list[examples.Example]) -> tuple[Scored, Mask]:
    """Today's scores of labelled messages, and whether each first candidate is right, where its label can tell."""
    forms = [normalise(label.text) for label in known]
    scored = snapshot.score(forms, snapshot.embedder.vectors(forms, save=True), [json.loads(k.tags) for k in known])
    rows, right = [], []
    for row, (label, first) in enumerate(zip(known, scored.scores.faqs[:, 0].tolist(), strict=True)):
        is_newer = first in snapshot.faqs and snapshot.faqs[first].created_at.timestamp() > label.made_at
        if first == label.faq_id or (label.fits and not is_newer):
            rows.append(row)
            right.append(label.fits and first == label.faq_id and first in snapshot.faqs)
    return scored.take(rows), np.array(right, bool)
