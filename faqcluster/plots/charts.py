"""Lines and stacked bars. They need no NumPy, so that a page of figures loads none."""

import math
from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from faqcluster.plots.svg import CHARACTER, Scale, amount, colour, element, figure, hover, label, polyline, ticks

_LEFT, _RIGHT, _TOP = 56, 28, 40
_LOG_TICKS = [factor * 10.0**power for power in range(9) for factor in (1, 2, 5)]


def lines(
    x: Sequence[float | str],
    series: Mapping[str, Sequence[float | None]],
    title: str,
    x_label: str,
    y_label: str,
    marked_x: float | None = None,
    *,
    log_x: bool = False,
    from_zero: bool = False,
    width: int = 640,
    height: int = 280,
) -> Markup:
    """Draw a line for each series, over numbers or over names such as days. None and NaN are left out."""
    place = math.log if log_x else float
    places = [i if isinstance(value, str) else place(value) for i, value in enumerate(x)]
    names = [value if isinstance(value, str) else amount(value) for value in x]
    known = {
        name: [(i, float(y)) for i, y in enumerate(values) if y is not None and math.isfinite(y)]
        for name, values in series.items()
    }
    span = places if marked_x is None else [*places, place(marked_x)]
    across = Scale(min(span, default=0), max(span, default=1), _LEFT, width - _RIGHT)
    bottom = height - 48
    heights = [y for points in known.values() for _, y in points]
    up, parts = _value_axis([0, *heights] if from_zero else heights, width, bottom)

    if any(isinstance(value, str) for value in x):
        parts += _names(names, [across(at) for at in places], width, bottom)
    else:
        marks = _LOG_TICKS if log_x else ticks(across.low, across.high, whole=all(at % 1 == 0 for at in places))
        shown = [mark for mark in marks if across.low <= place(mark) <= across.high]
        parts += [label(amount(mark), across(place(mark)), bottom + 19, "middle") for mark in shown]
    parts.append(label(x_label, (_LEFT + width - _RIGHT) / 2, height - 7, "middle"))
    parts += _legend(series) if len(series) > 1 else [label(y_label, 0, 16)]
    if len(series) > 1:
        parts.append(label(y_label, width, 16, "end"))
    if marked_x is not None:
        parts.append(polyline([(across(place(marked_x)), y) for y in (_TOP - 8, bottom)], "cut"))

    for index, (name, points) in enumerate(known.items()):
        line = polyline([(across(places[i]), up(y)) for i, y in points], f"line dash{index % 3}")
        dots = [
            element(
                "circle",
                hover(f"{name}: {amount(y)} at {names[i]}"),
                cx=across(places[i]),
                cy=up(y),
                r=2.5 if len(points) <= 40 else 1,
                class_="dot",
            )
            for i, y in points
        ]
        parts.append(element("g", line, *dots, class_=colour(index)))
    return figure("chart", title, width, height, parts)


def bars(
    labels: Sequence[str], series: Mapping[str, Sequence[float]], title: str, *, width: int = 640, height: int = 260
) -> Markup:
    """Draw a bar for each label, with the series stacked from the first up."""
    stacks = list(zip(*series.values(), strict=True))
    bottom = height - 28
    up, parts = _value_axis([0, *map(sum, stacks)], width, bottom)
    slot = (width - _LEFT - _RIGHT) / max(len(labels), 1)
    thickness = min(slot * 0.76, 44)
    middles = [_LEFT + slot * (i + 0.5) for i in range(len(labels))]
    parts += _names(labels, middles, width, bottom) + _legend(series)

    for name, middle, stack in zip(labels, middles, stacks, strict=False):
        blocks, below = [], 0.0
        for index, value in enumerate(stack):
            if value > 0:
                top = up(below + value)
                box = {"x": middle - thickness / 2, "y": top, "width": thickness, "height": up(below) - top}
                blocks.append(element("rect", class_=f"bar {colour(index)}", **box))
                below += value
        counts = ", ".join(f"{kind} {amount(value)}" for kind, value in zip(series, stack, strict=True))
        parts.append(element("g", hover(f"{name}: {counts}"), *blocks, class_="stack"))
    return figure("chart", title, width, height, parts)


def _value_axis(values: Sequence[float], width: float, bottom: float) -> tuple[Scale, list[Markup]]:
    marks = ticks(min(values, default=0), max(values, default=1), whole=all(value % 1 == 0 for value in values))
    up = Scale(marks[0], marks[-1], bottom, _TOP)
    grid = [polyline([(_LEFT, up(mark)), (width - _RIGHT, up(mark))], "grid") for mark in marks]
    return up, grid + [label(amount(mark), _LEFT - 8, up(mark) + 4, "end") for mark in marks]


def _names(names: Sequence[str], places: Sequence[float], width: float, bottom: float) -> list[Markup]:
    """As many of the names as fit side by side, even in the larger type of a phone."""
    room = 1.6 * CHARACTER * (max(map(len, names), default=0) + 2)
    step = max(1, math.ceil(len(names) * room / (width - _LEFT - _RIGHT)))
    return [label(name, x, bottom + 19, "middle") for name, x in zip(names[::step], places[::step], strict=True)]


def _legend(names: Iterable[str]) -> list[Markup]:
    parts, x = [], 0.0
    for index, name in enumerate(names):
        parts.append(element("rect", x=x, y=6, width=11, height=11, rx=2, class_=f"bar {colour(index)}"))
        parts.append(label(name, x + 16, 16, class_="name"))
        x += 28 + 1.4 * CHARACTER * len(name)
    return parts
