"""What each step adds to the proposals' F1. Run: python -m benchmarks.ablate_proposals [--seeds N]

Each row leaves one step out, without fitting the weights again. Skewed traffic is the tenth night of a replay, taken
as if it were the first run, and even traffic is one night with half of the topics known.
"""

import argparse
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks import data
from benchmarks.clustering import show
from benchmarks.fit_proposals import Night, nights
from benchmarks.proposals import FEWEST_IN_TEN_DAYS, TEN_DAYS, judge
from benchmarks.simulation import Customers, Scenario, scenario
from faqcluster.clustering import groups, judging, space, topics


def _unjoined(centres, *_):
    return np.arange(len(centres.counts))


def _without_votes(traffic, *others):
    silent = judging.Votes(*[np.zeros(0, np.int64)] * 3, np.zeros(0, bool))
    return judging.coverage(replace(traffic, votes=silent), *others)


WITHOUT = {
    "Nothing": nullcontext(),
    "Whitening": patch.object(topics, "WHITENING", 0),
    "Spare groups in the cut": patch.object(topics, "MOST_SPARE_GROUPS", 0),
    "Moves to the nearest centre": patch.object(space.Space, "refined", lambda _, labels, pool: labels),
    "Joining groups": patch.object(topics, "joined", _unjoined),
    "Paring to the core": patch.multiple(groups, LEAST_FIT=-1, LEAST_LEAD=-2),
    "Customers' votes": patch.object(topics, "coverage", _without_votes),
    "Small topics": patch.object(topics, "_with_small_topics", lambda _, found: found),
}


def f1(all_nights: Sequence[Night], fewest: int) -> str:
    scores = []
    for night in all_nights:
        people = night.traffic.people.astype(int)
        proposed = topics.find_topics(night.traffic, night.wordings).proposed()
        listed = [(each.kind, night.labels[each.members].repeat(people[each.members]).tolist()) for each in proposed]
        scores.append(judge(listed, night.labels.repeat(people).tolist(), night.known, fewest)["F1"])
    return f"{np.mean(scores):.1f}"


def last_night(case: Scenario, customers: Customers, seed: int) -> Night:
    return list(nights(case, customers, np.random.default_rng(seed)))[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds, columns = range(parser.parse_args().seeds), {}
    for name, wordings in TEN_DAYS:
        skewed = [last_night(scenario(name, wordings, seed), Customers(), seed) for seed in seeds]
        columns[f"{name}, {wordings}"] = skewed, FEWEST_IN_TEN_DAYS
    for name in ("banking77", "clinc150"):
        test = data.load(f"{name}/test")
        case = Scenario(data.half_known(*data.load(f"{name}/train_10")), [test], test, np.ones(len(test[0])))
        columns[f"{name}, even"] = [last_night(case, Customers(0, 0, 0, 0), 0)], 1

    def row(step: str) -> list[str]:
        with WITHOUT[step]:
            return [step, *(f1(*column) for column in columns.values())]

    show(["Without", *columns], map(row, WITHOUT))


if __name__ == "__main__":
    main()
