"""Matching a database's encoder to the language of its FAQs and of its traffic."""

from collections.abc import Sequence

from sqlalchemy import Connection

from faqcluster.encoders import DEFAULT, MULTILINGUAL, SWITCH
from faqcluster.errors import Hinted
from faqcluster.records import Progress, no_progress
from faqcluster.store import messages, state
from faqcluster.text.languages import many_are_foreign
from faqcluster.workflows.workspace import Workspace

_MESSAGES_OF_A_NEW_DATABASE = 10_000
"""With more, changing the encoder takes too long to be done unasked."""
_FEWEST_MESSAGES = 20
_LATEST_MESSAGES = 1_000


def choose_encoder(
    workspace: Workspace, wordings: Sequence[str], *, dry_run: bool = False, progress: Progress = no_progress
) -> str | None:
    """Give a new database the multilingual model if these, its first FAQs, are not English. Returns a note if so."""
    if workspace.settings.encoder:
        return None
    with workspace.db.reading() as connection:
        if state.read(connection)["wordings"] or _encoder_name(connection) != DEFAULT:
            return None
        is_new = len(messages.latest(connection, _MESSAGES_OF_A_NEW_DATABASE)) < _MESSAGES_OF_A_NEW_DATABASE
    if not (is_new and many_are_foreign(wordings)):
        return None
    if not dry_run:
        from faqcluster.workflows.admin.reencode import reencode

        reencode(workspace, MULTILINGUAL, progress)
    return Hinted(
        "Many of these FAQs are not in English, so this database gets the multilingual model. "
        "The bot's own phrases, such as its hand-over, are English until you reword them.",
        "See: faqcluster phrases list",
    )


def foreign_traffic(connection: Connection) -> list[str]:
    """A warning if the bot has the English model, and many of its latest messages are in other languages."""
    if _encoder_name(connection) != DEFAULT:
        return []
    texts = [text for _, text, _ in messages.latest(connection, _LATEST_MESSAGES)]
    if len(texts) < _FEWEST_MESSAGES or not many_are_foreign(texts):
        return []
    return [f"Many of the latest messages are not in English, the only language that this bot's model reads. {SWITCH}"]


def _encoder_name(connection: Connection) -> str:
    return state.read(connection).get("encoder", {"name": DEFAULT})["name"]
