"""Figures from arrays, as SVG with no script and no inline style. A page that shows them includes `STYLESHEET`."""

from pathlib import Path

STYLESHEET = Path(__file__).with_name("plots.css")
