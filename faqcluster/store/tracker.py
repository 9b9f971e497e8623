"""The events in a Rasa SQL tracker store or SQL event broker, which is only ever read."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from faqcluster.errors import InvalidInput, NotFound, Unavailable
from faqcluster.records import RasaEvent
from faqcluster.store.database import database_url
from faqcluster.text.fingerprints import fingerprint

_EVENTS = sa.table("events", sa.column("id"), sa.column("sender_id"), sa.column("data"))
_PAGE = 2_000


def bookmark_at(event: RasaEvent) -> list[int]:
    """Return an event's number and fingerprint. A store that is made anew uses the same numbers for other events."""
    return [event.number, fingerprint(json.dumps([event.sender, event.data], sort_keys=True))]


class Tracker:
    def __init__(self, location: str) -> None:
        url = database_url(location)
        self.name = str(url.database if url.drivername == "sqlite" else url.set(drivername="postgresql", query={}))
        self._engine = _read_only(url)

    def close(self) -> None:
        self._engine.dispose()

    def position(self, bookmark: list[int] | int | None) -> int:
        """Return the number of the bookmark's event, or 0 if that event is no longer there.

        Release 0.1.0 stored a bare number, which cannot be checked.
        """
        event = next(self.events(bookmark[0] - 1), None) if isinstance(bookmark, list) else None
        return event.number if event and bookmark_at(event) == bookmark else 0

    def events(self, after: int) -> Iterator[RasaEvent]:
        """Stream the events with higher numbers. Nothing of the bot's database is held while the caller works."""
        with self._connection() as connection:
            inspector = sa.inspect(connection)
            columns = inspector.get_columns("events") if inspector.has_table("events") else []
        if not set(_EVENTS.c.keys()) <= {column["name"] for column in columns}:
            raise InvalidInput(f"{self.name} has no table of Rasa's events. Give the database named in endpoints.yml.")
        page = sa.select(_EVENTS).order_by(_EVENTS.c.id).limit(_PAGE)
        while True:
            with self._connection() as connection:
                rows = connection.execute(page.where(_EVENTS.c.id > after)).all()
            if not rows:
                return
            for after, sender, data in rows:
                yield RasaEvent(after, sender, _event(data, f"{self.name}, event {after}"))

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise Unavailable(f"Cannot read Rasa's database {self.name}: {cause}. Check the URL.") from None


def _read_only(url: sa.URL) -> sa.Engine:
    if url.drivername != "sqlite":
        arguments = {"connect_timeout": 10, "prepare_threshold": None}  # prepared statements fail behind PgBouncer
        return sa.create_engine(url, connect_args=arguments, execution_options={"postgresql_readonly": True})
    file = Path(str(url.database))
    if not file.is_file():
        raise NotFound(f"There is no Rasa database at {file}. Check the URL: an absolute path takes four slashes.")
    return sa.create_engine(url.set(database=file.as_uri(), query={"mode": "ro", "uri": "true"}))


def _event(data: Any, place: str) -> dict[str, Any]:
    try:
        return dict(json.loads(data or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput(f"{place} is not an event in JSON. Correct or delete that row.") from None
