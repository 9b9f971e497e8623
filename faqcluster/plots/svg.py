"""The pieces that all figures share. Every text and attribute passes through `element`, which escapes it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from markupsafe import Markup, escape

COLOURS = 10
"""The number of colours, which plots.css defines as the classes c0 to c9."""
CHARACTER = 6.6
"""The width that a letter takes on average, for laying out labels without a font at hand."""

_CONTROLS = dict.fromkeys([*range(32), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], " ")  # XML has no way to write these


def element(name: str, *children: str, **attributes: str | float) -> Markup:
    """Write an SVG element. Children that are not elements are text; `text_anchor=` gives `text-anchor`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_plain(value) if isinstance(value, str) else number(value)}"'
        for key, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Markup) else _plain(child) for child in children)
    return Markup(f"<{name}{written}>{inside}</{name}>")


def figure(kind: str, title: str, width: float, height: float, parts: Iterable[str], links: bool = False) -> Markup:
    return element(
        "svg",
        hover(title),
        *parts,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {number(width)} {number(height)}",
        class_=f"plot plot-{kind}",
        role="group" if links else "img",  # a screen reader cannot reach the links inside an image
        aria_label=title,
    )


def hover(text: str) -> Markup:
    return element("title", shortened(text, 240))


def label(text: str, x: float, y: float, anchor: str = "start", class_: str = "tick") -> Markup:
    return element("text", text, x=x, y=y, text_anchor=anchor, class_=class_)


def polyline(points: Iterable[tuple[float, float]], class_: str) -> Markup:
    return element("polyline", points=" ".join(f"{number(x)},{number(y)}" for x, y in points), class_=class_)


def colour(group: int) -> str:
    """Return the CSS class that colours a group, which is grey for -1."""
    return "grey" if group < 0 else f"c{group % COLOURS}"


def number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def _plain(text: str) -> Markup:
    return escape(str(text).translate(_CONTROLS))


@dataclass(frozen=True, slots=True)
class Scale:
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return self.start + share * (self.end - self.start)


def ticks(low: float, high: float, whole: bool = False) -> list[float]:
    """About five round values, from at most `low` to at least `high`."""
    if math.isclose(low, high, abs_tol=1e-9):
        high = low + (abs(low) or 1)
    rough = max((high - low) / 5, 1 if whole else 0)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [round(i * step, 12) for i in range(math.floor(low / step), math.ceil(high / step) + 1)]


def amount(value: float) -> str:
    """Format a value for an axis or a hover text."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size and value % (size / 10) == 0:
            return f"{value / size:g}{suffix}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
