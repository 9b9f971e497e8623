"""Looking at the bot without changing it. Only figures for a tag take longer as stored messages pile up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from faqcluster.concurrency import Lock
from faqcluster.records import Tags
from faqcluster.store import state
from faqcluster.workflows.admin.messages import MessagePage, page
from faqcluster.workflows.workspace import Workspace

if TYPE_CHECKING:
    from faqcluster.workflows.admin.faq_checks import Flaw
    from faqcluster.workflows.admin.maps import Map, Tree
    from faqcluster.workflows.admin.overview import Overview, RunStatus


class Insights:
    """`bot.insights`. The parts with numeric libraries are imported on first use."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db
        self._flaws: tuple[int, list[Flaw]] | None = None
        self._checking = Lock()

    def overview(self, days: int = 30, *, tags: Tags | None = None) -> Overview:
        """Outcomes by day, the wrong-answer rate, top and rising topics, what approvals gained, and the last run.

        With `tags`, the traffic is that of the stored messages that have them, which are read for it.
        """
        from faqcluster.workflows.admin.overview import overview

        return overview(self._workspace, days, self._workspace.intake.tags(tags))

    def run_status(self) -> RunStatus:
        """The last run, whether it is still going, and a warning if it failed or is long past."""
        from faqcluster.workflows.admin.overview import run_status

        return run_status(self._workspace)

    def messages(self, limit: int = 25, after: str | None = None, **where: Any) -> MessagePage:
        """A page of messages, newest first. `where` has the fields of `Filter`; a search wants all its words."""
        return page(self._workspace, limit, after, where)

    def flaws(self) -> list[Flaw]:
        """As `bot.quality.check()`, but the FAQs are compared again only when they have changed."""
        from faqcluster.workflows.admin.faq_checks import find_flaws, without_well_learnt

        with self._checking:
            with self._db.reading() as connection:
                version = state.read(connection)["catalog"]
            if not self._flaws or self._flaws[0] != version:
                self._flaws = version, find_flaws(self._workspace)
            return without_well_learnt(self._workspace, self._flaws[1])

    def map(self) -> Map:
        """A sample of messages in two dimensions, with the FAQs and proposals among them."""
        from faqcluster.workflows.admin.maps import draw_map

        return draw_map(self._workspace)

    def tree(self, proposal: int) -> Tree:
        """Ward's tree over a proposal's texts."""
        from faqcluster.workflows.admin.maps import draw_tree

        return draw_tree(self._workspace, proposal)
