"""Connections, threads and locks do not survive a fork. Their owners register here to renew them."""

import os
from collections.abc import Callable
from functools import partial
from weakref import WeakMethod

_Hooks = list[WeakMethod[Callable[[], None]]]
_hooks: dict[str, _Hooks] = {"before": [], "after_in_parent": [], "after_in_child": []}


def on_fork(**hooks: Callable[[], None]) -> None:
    """`os.register_at_fork` for bound methods, for as long as their objects live."""
    for moment, method in hooks.items():
        _hooks[moment].append(WeakMethod(method, _hooks[moment].remove))


def _call(hooks: _Hooks) -> None:
    for reference in hooks.copy():
        if method := reference():
            method()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(**{moment: partial(_call, hooks) for moment, hooks in _hooks.items()})
