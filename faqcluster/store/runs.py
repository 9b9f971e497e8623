"""The record of the nightly job."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.tables import runs

OVERDUE = timedelta(hours=36)
"""With no run for this long, a night has been missed."""


@dataclass(slots=True)
class Run:
    id: int
    started_at: datetime
    ended_at: datetime | None
    messages: int
    proposals: int
    notes: list[str]
    error: str | None


def start(connection: Connection) -> Run:
    """Record the start of a run. The caller holds the run lock, so any unfinished run is marked as stopped."""
    unfinished = sa.update(runs).where(runs.c.ended_at.is_(None), runs.c.error.is_(None))
    connection.execute(unfinished.values(error="It was stopped before it finished."))
    return Run(
        **connection.execute(sa.insert(runs).values(started_at=datetime.now(UTC)).returning(runs)).one()._asdict()
    )


def finish(connection: Connection, id: int, **values: Any) -> Run:
    statement = sa.update(runs).filter_by(id=id).values(ended_at=datetime.now(UTC), **values)
    return Run(**connection.execute(statement.returning(runs)).one()._asdict())


def latest(connection: Connection, limit: int) -> list[Run]:
    return [Run(*row) for row in connection.execute(sa.select(runs).order_by(runs.c.id.desc()).limit(limit))]


def last(connection: Connection) -> Run | None:
    return next(iter(latest(connection, 1)), None)
