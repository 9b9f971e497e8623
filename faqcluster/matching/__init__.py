"""Matching messages to FAQs. Arrays in, arrays out: no database, no files, no settings."""

from faqcluster.matching.budget import WrongRate
from faqcluster.matching.calibration import Calibration
from faqcluster.matching.crowds import Crowds
from faqcluster.matching.matcher import Matcher, Neighbour
from faqcluster.matching.measures import cross_validate, measure
from faqcluster.matching.overlaps import Overlaps, find_overlaps
from faqcluster.matching.scores import Routes, Scored, Scores
from faqcluster.matching.wordings import PADDING, Wordings
from faqcluster.records import NO_FAQ_ID

__all__ = [
    "NO_FAQ_ID",
    "PADDING",
    "Calibration",
    "Crowds",
    "Matcher",
    "Neighbour",
    "Overlaps",
    "Routes",
    "Scored",
    "Scores",
    "Wordings",
    "WrongRate",
    "cross_validate",
    "find_overlaps",
    "measure",
]
