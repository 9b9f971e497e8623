"""A psycopg connection that stops waiting for a server that has gone silent.

The kernel of a suspended server or container still accepts what is sent, so no TCP timeout ever fires, and the
server's own `statement_timeout` is suspended with it. Only the client can keep a deadline.
"""

from collections.abc import Generator
from time import monotonic
from typing import Any

import psycopg

from faqcluster.store.database import Stalled


class TimedConnection(psycopg.Connection[Any]):
    """Closes itself and raises `Stalled` when the server has sent nothing for `timeout` seconds."""

    timeout = float("inf")

    def wait(self, gen: Generator[Any, Any, Any], *arguments: Any, **options: Any) -> Any:
        return super().wait(self._timed(gen), *arguments, **options)

    def _timed(self, operation: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass on what the operation waits for. psycopg answers with what is ready, or with 0 after each interval."""
        heard = monotonic()
        try:
            wanted = next(operation)
            while True:
                if ready := (yield wanted):
                    heard = monotonic()
                elif monotonic() - heard > self.timeout:
                    self.close()
                    raise Stalled
                wanted = operation.send(ready)
        except StopIteration as finished:
            return finished.value
