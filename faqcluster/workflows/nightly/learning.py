"""Learning from customers' feedback and from the traffic, and finding out how far the result can be trusted."""

from dataclasses import asdict

from faqcluster.concurrency import serial_blas
from faqcluster.matching.calibration import MOST_TRAFFIC, HeldOut, calibrate, held_out
from faqcluster.matching.examples import Examples
from faqcluster.matching.matcher import Matcher
from faqcluster.store import embeddings, examples, state
from faqcluster.text.plurals import counted
from faqcluster.vectors import Ints, spaced
from faqcluster.workflows.fitting import Material, matcher_answers
from faqcluster.workflows.workspace import Workspace


def learn_overnight(workspace: Workspace, text_ids: Ints) -> str:
    """Learn the feedback so far, with these texts as the traffic. Returns a line for the run's notes."""
    db, settings = workspace.db, workspace.settings
    workspace.note_doubts()
    if settings.pin_calibration:
        workspace.refresher.refit()
        return "Nothing was learnt from customers or from the traffic, since 'pin_calibration' is set."
    new = examples.collect(db)
    with db.writing() as connection:
        embeddings.save_traffic(connection, text_ids[spaced(len(text_ids), MOST_TRAFFIC)].tolist())
    fit_and_calibrate(workspace, Material.read(db, workspace.refresher.embedder(), settings.matcher))
    if not new:
        return "Learnt from the traffic. There was no new click or thumb to learn from."
    return f"Learnt from {counted(new, 'new click or thumb', 'new clicks and thumbs')}, and from the traffic."


def fit_and_calibrate(workspace: Workspace, material: Material, *, every_fold: bool = False) -> HeldOut:
    """Fit a matcher, calibrate it by cross-validation, and put both into force in all processes.

    The database changes to the material's encoder, if it had another. The caller then holds the run lock.
    """
    answers = matcher_answers(material.faqs.values())
    material.embedder.vectors(embeddings.answer_openings(material.faqs.values()), save=True)

    def fit(learnt: Examples) -> Matcher:
        return Matcher(material.fit(learnt), answers)

    with serial_blas:
        whole = fit(material.learnt)
        found = held_out(whole, fit, material.learnt, material.traffic, every_fold=every_fold)
    data = whole.index.dumps()
    with workspace.db.writing() as connection:
        facts = state.read(connection)
        if facts.get("reencoding") == material.embedder.description():
            state.write(connection, encoder=facts["reencoding"])
        if embeddings.encoder_in_use(state.read(connection)) == material.embedder.id:
            material.share(connection, data)
            calibration = calibrate(found, material.learnt, facts.get("doubted", ()))
            state.write(connection, calibration={material.kind: asdict(calibration)})
    workspace.refresher.refit()  # An admin may have changed something meanwhile.
    return found
