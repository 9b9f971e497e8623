"""What each step adds to the proposals' F1. Run: python -m benchmarks.ablate_proposals [--seeds N ...]

Each row leaves one step out, without fitting the weights again. Skewed traffic is the tenth night of a replay, taken
as if it were the first run, and even traffic is one night with half of the topics known. A cell has the F1,
and the percentage of the missing topics' messages that useful proposals hold.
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
from faqcluster.clustering import judging, placing, space, topics, weights


def _without_votes(traffic, *others):
    silent = judging.Votes(*[np.zeros(0, np.int64)] * 3, np.zeros(0, bool))
    return judging.coverage(replace(traffic, votes=silent), *others)


WITHOUT = {
    "Nothing": nullcontext(),
    "Whitening": patch.object(placing, "WHITENING", 0),
    "Moves to the nearest centre": patch.object(space.Space, "refined", lambda _, labels, pool: labels),
    "Joining groups": patch.object(topics, "JOINING_CHANCE", 1),
    "Doubt about parts of a larger gap": patch.dict(weights.WHOLE, {"part of a larger gap": (0, 0)}),
    "Adding parts to proposals": patch.object(topics, "PART_CHANCE", 1),
    "Caution with few wordings": patch.object(topics, "_CAUTION", 0),
    "Paring to the core": patch.multiple(topics, LEAST_FIT=-1, LEAST_LEAD=-2),
    "Customers' votes": patch.object(placing, "coverage", _without_votes),
    "Small topics": patch.object(topics, "_with_small_topics", lambda _, found: found),
}


def figures(all_nights: Sequence[Night], fewest: int, step: str) -> str:
    scores = []
    for night in all_nights:
        people = night.traffic.people.astype(int)
        placed = night.placed if step != "Whitening" else replace(night).placed
        proposed = topics.topics_of(placed).proposed()
        listed = [(each.kind, night.labels[each.members].repeat(people[each.members]).tolist()) for each in proposed]
        scores.append(judge(listed, night.labels.repeat(people).tolist(), night.known, fewest))
    f1, held = (np.mean([each[name] for each in scores]) for name in ("F1", "% of missing held"))
    return f"{f1:.1f} / {held:.0f}"


def last_night(case: Scenario, customers: Customers, seed: int) -> Night:
    return list(nights(case, customers, np.random.default_rng(seed)))[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    seeds, columns = parser.parse_args().seeds, {}
    for name, wordings in TEN_DAYS:
        skewed = [last_night(scenario(name, wordings, seed), Customers(), seed) for seed in seeds]
        columns[f"{name}, {wordings}"] = skewed, FEWEST_IN_TEN_DAYS
    for name in ("banking77", "clinc150"):
        test = data.load(f"{name}/test")
        case = Scenario(data.half_known(*data.load(f"{name}/train_10")), [test], test, np.ones(len(test[0])))
        columns[f"{name}, even"] = [last_night(case, Customers(0, 0, 0, 0), 0)], 1

    def row(step: str) -> list[str]:
        with WITHOUT[step]:
            return [step, *(figures(*column, step) for column in columns.values())]

    show(["Without", *columns], map(row, WITHOUT))


if __name__ == "__main__":
    main()
