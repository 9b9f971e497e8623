import csv

import pytest

from tests.matching.desk import Desk
from tests.support import CASES, read_csv


@pytest.fixture(scope="session")
def shop_faqs():
    faqs = {}
    with (CASES / "faqs.csv").open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines):
            faqs.setdefault(row["key"], []).append(row["question"])
    return faqs


@pytest.fixture(scope="session")
def shop(shop_faqs):
    return Desk(shop_faqs, answers={row["key"]: row["answer"] for row in read_csv(CASES / "faqs.csv")})
