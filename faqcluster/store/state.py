"""Single facts about a database, by name.

catalog      counts every change to the FAQs
wordings     the catalog's count at the last change that the matcher has to learn
fits         counts the matchers that were stored
examples     counts every change to the learnt examples, and to the sample of the traffic
examples_deleted  that count when examples or messages were last deleted
encoder      {name, identity} of the vectors in use
reencoding   the same of the encoder that `reencode` is changing to
calibration  {the setting `matcher`: its Calibration}
doubted      the ids of the FAQs on which errors gather
phrases      [{name, text, tags}], the bot's own phrases that the owner has reworded
hand_over_phrases  those that always hand a message over
hash_key     {check, key}; without the key where a setting supplies it
address      where the server last listened, for sign-in links
visited      an admin has signed in
site         a random name for this database, for what browsers remember
tracker ID   the id and the fingerprint of the last event that was read from a Rasa database
upgraded_at  when a database with messages was upgraded from release 0.1.0, whose ids for rows of logs differ
"""

import json
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.statements import insert
from faqcluster.store.tables import state


def read(connection: Connection) -> dict[str, Any]:
    stored = {name: json.loads(value) for name, value in connection.execute(sa.select(state))}
    return {"catalog": 0, "wordings": 0, "fits": 0, "examples": 0, "examples_deleted": 0} | stored


def write(connection: Connection, **values: Any) -> None:
    rows = [{"name": name, "value": json.dumps(value)} for name, value in values.items()]
    insert(connection, state, rows, on_conflict="(name) DO UPDATE SET value = excluded.value")


def remove(connection: Connection, name: str) -> None:
    connection.execute(sa.delete(state).filter_by(name=name))


def advance(connection: Connection, counter: str) -> int:
    """Add one to a counter, and return its new value."""
    count: int = read(connection)[counter] + 1
    write(connection, **{counter: count})
    return count
