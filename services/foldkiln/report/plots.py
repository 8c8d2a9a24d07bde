"""Small plots as inline SVG. Importing a plotting library would take a third of a quick ranking's time."""

import math
from collections.abc import Callable, Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import ArrayLike, NDArray

Series = Mapping[str, Sequence[ArrayLike]]  # x and y, by name
# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#009e73", "#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#777777", "#bfb400")
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM, _LINE = 480, 58, 466, 34, 234, 17
_MOST_POINTS = 1500


def lines(title: str, series: Series, x_label: str, y_label: str) -> str:
    def draw(svg: Element, x: NDArray, y: NDArray, colour: str) -> None:
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip([x[0], *x], [y[0], *y], strict=True))
        _add(svg, "polyline", points=points, stroke=colour)

    return _plot(title, series, x_label, y_label, draw)


def dots(title: str, series: Series, x_label: str, y_label: str) -> str:
    def draw(svg: Element, x: NDArray, y: NDArray, colour: str) -> None:
        path = "".join(f"M{a:.1f} {b:.1f}h0" for a, b in zip(x, y, strict=True))
        _add(svg, "path", d=path, stroke=colour, **{"class": "dots"})

    return _plot(title, series, x_label, y_label, draw)


def bars(title: str, values: Mapping[str, float]) -> str:
    """Empty, like the other plots, if there is no number to show."""
    if not (values := {name: value for name, value in values.items() if math.isfinite(value)}):
        return ""
    svg = _svg(title, _TOP + 22 * len(values) + 6)
    low, high = min(0, *values.values()), max(0, *values.values())
    for row, (name, value) in enumerate(values.items()):
        start, end = sorted(np.interp([0, value], [low, high + 1e-12], [200, _RIGHT - 40]))
        y = _TOP + 22 * row
        _add(svg, "text", _shortened(name, 28), x=192, y=y + 12, **{"class": "end"})
        _add(
            svg, "rect", x=round(start, 1), y=y, width=round(end - start, 1), height=16, fill=_COLOURS[1 + (value < 0)]
        )
        _add(svg, "text", f"{value:.3g}", x=round(end + 5, 1), y=y + 12)
    return tostring(svg, "unicode")


def _plot(
    title: str, series: Series, x_label: str, y_label: str, draw: Callable[[Element, NDArray, NDArray, str], None]
) -> str:
    shown = {}
    for place, (name, xy) in enumerate(series.items()):
        points = np.array(xy, float)
        if (points := points[:, np.isfinite(points).all(axis=0)]).size:
            shown[name] = points[:, :: points.shape[1] // _MOST_POINTS + 1], _COLOURS[place % len(_COLOURS)]
    if not shown:
        return ""
    svg = _svg(title, _BOTTOM + 46 + _LINE * ((len(shown) + 1) // 2))
    x_ticks, y_ticks = map(_ticks, np.hstack([points for points, _ in shown.values()]))
    for tick, x in zip(x_ticks, np.linspace(_LEFT, _RIGHT, len(x_ticks)).round(1), strict=True):
        _add(svg, "text", f"{tick:g}", x=x, y=_BOTTOM + 16, **{"class": "middle"})
    for tick, y in zip(y_ticks, np.linspace(_BOTTOM, _TOP, len(y_ticks)).round(1), strict=True):
        _add(svg, "line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
        _add(svg, "text", f"{tick:g}", x=_LEFT - 6, y=y + 4, **{"class": "end"})
    _add(svg, "text", x_label, x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 33, **{"class": "middle"})
    _add(svg, "text", y_label, transform=f"translate(13 {(_TOP + _BOTTOM) / 2}) rotate(-90)", **{"class": "middle"})
    for place, (name, ((xs, ys), colour)) in enumerate(shown.items()):
        across, up = np.interp(xs, x_ticks[[0, -1]], [_LEFT, _RIGHT]), np.interp(ys, y_ticks[[0, -1]], [_BOTTOM, _TOP])
        draw(svg, np.asarray(across), np.asarray(up), colour)
        x, y = 14 + place % 2 * _WIDTH // 2, _BOTTOM + 44 + _LINE * (place // 2)
        _add(svg, "rect", x=x, y=y, width=10, height=10, fill=colour)
        _add(svg, "text", _shortened(name, 32), x=x + 15, y=y + 9)
    return tostring(svg, "unicode")


def _ticks(values: NDArray) -> NDArray:
    """Round numbers that span the values."""
    span = np.ptp(values) or abs(values[0]) or 1
    steps = np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(span / 6))
    step = steps[steps >= span / 6 * 0.999][0]
    first, last = math.floor(values.min() / step + 1e-9), math.ceil(values.max() / step - 1e-9)
    return np.round(step * np.arange(first, max(last, first + 1) + 1), 12)


def _svg(title: str, height: int) -> Element:
    svg = Element("svg", {"viewBox": f"0 0 {_WIDTH} {height}", "role": "img", "aria-label": title})
    _add(svg, "text", title, x=6, y=17, **{"class": "title"})
    return svg


def _add(svg: Element, tag: str, text: str | None = None, **attributes: object) -> None:
    SubElement(svg, tag, {name: str(value) for name, value in attributes.items()}).text = text


def _shortened(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length // 2 - 1]}…{name[-length // 2 :]}"
