"""Connections, threads and locks do not survive a fork. Their owners register here to renew them."""

import os
from collections.abc import Callable
from weakref import WeakMethod


def on_fork(**hooks: Callable[[], None]) -> None:
    """`os.register_at_fork` for bound methods, without keeping their objects alive."""

    def weakly(method: Callable[[], None]) -> Callable[[], None]:
        reference = WeakMethod(method)
        return lambda: (reference() or (lambda: None))()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**{moment: weakly(method) for moment, method in hooks.items()})
