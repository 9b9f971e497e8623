"""Counting equal rows of a log of any length in bounded memory."""

import sqlite3


class Tally:
    """A counter in a private temporary database, which SQLite moves to disk as it grows."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript("PRAGMA cache_size=-32000; CREATE TABLE seen (item INTEGER PRIMARY KEY, times INTEGER)")

    def count(self, item: int) -> int:
        """Count the item, and return how often it was seen before."""
        sql = "INSERT INTO seen VALUES (?, 0) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        return self._db.execute(sql, (item,)).fetchone()[0]

    def close(self) -> None:
        self._db.close()
