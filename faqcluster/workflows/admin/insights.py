"""Looking at the bot without changing it. Nothing here takes longer as stored messages pile up."""

from __future__ import annotations

import threading
from itertools import islice
from typing import TYPE_CHECKING, Any

from faqcluster.store import browsing, state
from faqcluster.store.browsing import Decided
from faqcluster.store.messages import Filter
from faqcluster.workflows.admin.browsing import MessagePage, Named, browse
from faqcluster.workflows.workspace import Workspace

if TYPE_CHECKING:
    from faqcluster.workflows.admin.maps import Map, Tree
    from faqcluster.workflows.admin.overview import Overview, Runs
    from faqcluster.workflows.admin.quality import Flaw


class Insights:
    """`bot.insights`. The parts with numeric libraries are imported on first use."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db
        self._flaws: tuple[int, list[Flaw]] | None = None
        self._checking = threading.Lock()

    def overview(self, days: int = 30) -> Overview:
        """Outcomes by day, the wrong-answer rate, top and rising topics, what approvals gained, and the last run."""
        from faqcluster.workflows.admin.overview import overview

        return overview(self._workspace, days)

    def runs(self) -> Runs:
        """The last run, whether it is still going, and a warning if it failed or is long past."""
        from faqcluster.workflows.admin.overview import state_of_runs

        return state_of_runs(self._workspace)

    def messages(self, limit: int = 25, after: str | None = None, **where: Any) -> MessagePage:
        """A page of messages, newest first. `where`: search (all its words), outcome, faq, feedback, since, before."""
        with self._db.reading() as connection:
            return browse(connection, Filter(**where), after, limit)

    def decided(self, limit: int = 50, offset: int = 0, *, only_dismissed: bool = False) -> list[Decided]:
        """Proposals that were approved or dismissed, newest first."""
        kinds = ["dismiss"] if only_dismissed else ["approve", "extend", "dismiss"]
        with self._db.reading() as connection:
            return browsing.decided(connection, kinds, limit, offset)

    def suggest(self, typed: str, limit: int = 20) -> list[Named]:
        """FAQs in use whose key or question has all the typed words."""
        words, served = typed.casefold().split(), self._workspace.router.current().faqs.values()
        fitting = (faq for faq in served if all(word in f"{faq.key} {faq.question}".casefold() for word in words))
        return [Named(faq.key, faq.question) for faq in islice(fitting, limit)]

    def flaws(self) -> list[Flaw]:
        """`bot.quality.check()`, kept until the FAQs change."""
        from faqcluster.workflows.admin.quality import Quality

        with self._checking:
            with self._db.reading() as connection:
                version = state.read(connection)["catalog"]
            if not self._flaws or self._flaws[0] != version:
                self._workspace.router.expire()
                self._flaws = version, Quality(self._workspace).check()
            return self._flaws[1]

    def map(self) -> Map:
        """A sample of messages in two dimensions, with the FAQs and proposals among them."""
        from faqcluster.workflows.admin.maps import draw_map

        return draw_map(self._workspace)

    def tree(self, proposal: int) -> Tree:
        """Ward's tree over a proposal's texts."""
        from faqcluster.workflows.admin.maps import draw_tree

        return draw_tree(self._workspace, proposal)

    def alike(self, proposal: int, count: int = 6) -> list[tuple[int, str]]:
        """Id and title of the open proposals that are nearest to this one."""
        from faqcluster.workflows.admin.maps import alike

        return alike(self._workspace, proposal, count)
