"""One line of the table."""

from dataclasses import dataclass

HEADER = "| Work | faqcluster | Compared with | Ratio |\n|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    theirs: str = ""
    ratio: str = ""

    @classmethod
    def alone(cls, work: str, amount: float, unit: str) -> "Row":
        return cls(work, _amount(amount, unit))

    @classmethod
    def faster(cls, work: str, ours: float, theirs: float, unit: str) -> "Row":
        """Two times, of which the ratio says how much faster ours is."""
        return cls(work, _amount(ours, unit), _amount(theirs, unit), f"{theirs / ours:.3g}x as fast")

    @classmethod
    def beside(cls, work: str, ours: float, theirs: float, unit: str) -> "Row":
        """Two amounts, of which the ratio is ours divided by theirs."""
        return cls(work, _amount(ours, unit), _amount(theirs, unit), f"{ours / theirs:.3g}x")

    def __str__(self) -> str:
        return f"| {self.work} | {self.ours} | {self.theirs} | {self.ratio} |"


def _amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
