"""A conversation that stores and teaches nothing, for trying the bot, and the explanation of its replies."""

from faqcluster.records import Tags
from faqcluster.results import Explanation, Nearby, Reply
from faqcluster.text.dialogue_acts import Act
from faqcluster.workflows.serving.conversation import Conversation, Step, Turn
from faqcluster.workflows.serving.intake import Query
from faqcluster.workflows.serving.replying import respond
from faqcluster.workflows.serving.snapshot import Snapshot
from faqcluster.workflows.workspace import Workspace


class Chat:
    """One sender's conversation, held in memory. A choice is made by saying its number or its text."""

    def __init__(self, workspace: Workspace, tags: Tags | None) -> None:
        self._workspace, self._tags = workspace, tags
        self._turns: list[Turn] = []

    def say(self, text: str) -> Reply:
        """The reply that a customer would get at this point."""
        return self._step(self._workspace.intake.query(text, self._tags)).reply

    def explain(self, text: str) -> Explanation:
        """Say something, and get with the reply the nearest FAQs, the wordings that matched, and why."""
        query = self._workspace.intake.query(text, self._tags)
        step, snapshot = self._step(query), self._workspace.refresher.current()
        nearest = []
        if step.act in (None, Act.TRIGGER, Act.PERSON):
            confidences = {candidate.faq: candidate.confidence for candidate in step.reply.candidates}
            encode = snapshot.embedder.encode
            for near in snapshot.matcher.explain(query.form, encode([query.form])[0], query.tags, encode):
                faq = snapshot.faqs[near.faq]
                confidence = confidences.get(faq.key, 0)
                nearest.append(Nearby(faq.key, faq.question, confidence, near.wording, near.similarity))
        return Explanation(step.reply, query.form, nearest, _why(step, snapshot))

    def _step(self, query: Query) -> Step:
        snapshot = self._workspace.refresher.current()
        [alone] = respond(snapshot, [query], snapshot.embedder.encode([query.form]))
        step = Conversation(snapshot, query.tags, self._turns).hear(str(len(self._turns)), query.form, alone)
        self._turns.append(step.turn)
        return step


def _why(step: Step, snapshot: Snapshot) -> str:
    reply = step.reply
    verdict = {"answer": "Answered", "clarify": "Asked back", "handoff": "Handed over"}[reply.outcome]
    if step.act or not reply.candidates:
        return f"{verdict}: {reply.reason}."
    budget = f"the budget of {snapshot.max_wrong * 100:g}% wrong answers"
    fits = "fits" if reply.outcome == "answer" else "does not fit"
    chance = f"The chance that the nearest FAQ is right is {reply.confidence:.0%}."
    if reply.outcome == "clarify" and snapshot.ids.get(reply.candidates[0].faq) in snapshot.doubted:
        return f"{verdict}: {reply.reason}. {chance} Errors gather on that FAQ, so the bot has to be surer than usual."
    return f"{verdict}: {reply.reason}. {chance} A direct answer {fits} {budget}."
