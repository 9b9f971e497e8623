"""Dataclasses of arrays as bytes: a JSON header, then the raw arrays, which are read in place."""

import json
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

_ALIGNMENT = 64


def pack(thing: object, signature: bytes) -> bytes:
    arrays: list[Any] = []
    size = 0

    def describe(part: Any) -> dict[str, Any]:
        nonlocal size
        if not isinstance(part, np.ndarray):
            return {"$": [type(part).__name__, [getattr(part, each.name) for each in fields(part)]]}
        start = size
        arrays.extend([part.ravel(), bytes(-part.nbytes % _ALIGNMENT)])  # a view: the join makes the only copy
        size += part.nbytes + len(arrays[-1])
        return {"$": ["array", [part.shape, part.dtype.str, start]]}

    header = json.dumps(thing, default=describe, separators=(",", ":")).encode()
    header += b" " * (-(len(signature) + 8 + len(header)) % _ALIGNMENT)
    return b"".join([signature, len(header).to_bytes(8, "little"), header, *arrays])


def unpack(data: bytes, signature: bytes, classes: Iterable[type]) -> Any:
    """Nothing but arrays and the given classes is ever built."""
    if not data.startswith(signature):
        raise ValueError("The matcher was stored by another version of faqcluster.")
    header = len(signature) + 8
    body = header + int.from_bytes(data[len(signature) : header], "little")

    def array(shape: list[int], dtype: str, start: int) -> Any:
        return np.frombuffer(data, dtype, int(np.prod(shape)), body + start).reshape(shape)

    makers: dict[str, Any] = {"array": array} | {each.__name__: each for each in classes}
    try:
        return json.loads(data[header:body], object_hook=lambda part: makers[part["$"][0]](*part["$"][1]))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError("The stored matcher is damaged.") from error
