"""Connections, threads and locks do not survive a fork. Their owners register here to renew them."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

_Hooks = WeakKeyDictionary[object, Callable[[Any], None]]
_hooks = {moment: _Hooks() for moment in ("before", "after_in_parent", "after_in_child")}


def on_fork(**methods: Any) -> None:
    """`os.register_at_fork` for bound methods, for as long as their objects live."""
    for moment, method in methods.items():
        _hooks[moment][method.__self__] = method.__func__


def _call(hooks: _Hooks) -> None:
    for owner, function in list(hooks.items()):
        function(owner)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(**{moment: partial(_call, hooks) for moment, hooks in _hooks.items()})
