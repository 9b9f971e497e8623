"""One line of the table."""

from dataclasses import dataclass

HEADER = "| Work | faqcluster | Compared with | Ratio | Must | Goal | Meets |\n|---|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    theirs: str
    figure: float
    must: float
    goal: float | None
    more_is_better: bool = True
    unit: str = "x"

    @classmethod
    def faster(cls, work: str, ours: float, theirs: float, unit: str, must: float, goal: float) -> "Row":
        return cls(work, _amount(ours, unit), _amount(theirs, unit), theirs / ours, must, goal)

    @classmethod
    def within(cls, work: str, ours: float, theirs: float, unit: str, must: float, goal: float | None) -> "Row":
        return cls(work, _amount(ours, unit), _amount(theirs, unit), ours / theirs, must, goal, more_is_better=False)

    @classmethod
    def memory(cls, work: str, megabytes: float, must: float, goal: float | None = None) -> "Row":
        return cls(work, _amount(megabytes, "MB"), "", megabytes, must, goal, more_is_better=False, unit=" MB")

    def _meets(self, target: float | None) -> bool:
        return target is not None and (self.figure >= target if self.more_is_better else self.figure <= target)

    def __str__(self) -> str:
        sign = "≥" if self.more_is_better else "≤"
        must, goal = (f"{sign} {target:,g}{self.unit}" if target else "" for target in (self.must, self.goal))
        ratio = f"{self.figure:.3g}x" if self.theirs else ""
        verdict = "Goal" if self._meets(self.goal) else "Must" if self._meets(self.must) else "**neither**"
        return f"| {self.work} | {self.ours} | {self.theirs} | {ratio} | {must} | {goal} | {verdict} |"


def _amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
