import csv
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CASES = Path(__file__).parent / "cases"


def need(thing, how):
    """Return `thing`. Without it the test skips and says how to get it, or fails where all tests are required."""
    if not thing:
        (pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip)(how)
    return thing


def need_extra(module, extra):
    need(find_spec(module), f"install the extra '{extra}'")


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, header, rows):
    """`header` has the names of the columns, separated by commas."""
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return Path(path)
