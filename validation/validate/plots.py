"""Which charts a validation draws: simulated against measured for each GPU, and each set's curves."""

import re
from collections.abc import Iterator, Sequence

from validation.validate.chart import Chart, Series, linear_axis, log_axis
from validation.validate.scoring import Score, Summary

_BAND = 1.2
_LOGARITHMIC_FROM = 200
"""The ratio of a curve's last x to its first."""


def _hint(score: Score) -> str:
    return f"{score.row.parameters}: measured {score.measured:.6g}, simulated {score.simulated:.6g} {score.row.unit}"


def _left_out(summaries: Sequence[Summary]) -> str:
    counts = {
        "Rows that could not run": sum(len(summary.failed) for summary in summaries),
        "Held-out rows, not drawn": sum(len(summary.scores) - len(summary.shown) for summary in summaries),
    }
    return "".join(f" {which}: {count}." for which, count in counts.items() if count)


def _scatter(gpu: str, summaries: Sequence[Summary]) -> Chart | None:
    series = [
        Series(
            summary.set,
            marks=[((s.measured, s.simulated), _hint(s)) for s in summary.shown if s.simulated is not None],
        )
        for summary in summaries
    ]
    values = [value for each in series for point, _ in each.marks for value in point]
    if not values:
        return None
    units = {score.row.unit for summary in summaries for score in summary.scores}
    unit = units.pop() if len(units) == 1 else "each row's unit"
    x, y = (log_axis(f"{label}, in {unit}", values, 10) for label in ("measured", "simulated"))
    low, high = x.ticks[0], x.ticks[-1]
    guides = [[(low, low), (high, high)], [(low, low * _BAND), (high / _BAND, high)]]
    guides.append([(low / (2 - _BAND), low), (high, high * (2 - _BAND))])
    note = f"The dashed lines are at 0 and {_BAND - 1:.0%} error.{_left_out(summaries)}"
    return Chart(f"{gpu}: simulated against measured", note, x, y, series, guides)


def _curves(summary: Summary) -> Chart | None:
    """Every measured row is drawn, whichever were simulated."""
    placed = [(row.place, row) for row in summary.available if row.place]
    if not placed:
        return None
    score_of = {score.row: score for score in summary.scores}
    series = []
    for name in dict.fromkeys(place.series for place, _ in placed):
        rows = [(place.x, row) for place, row in placed if place.series == name]
        scores = [(x, score_of[row]) for x, row in rows if row in score_of]
        marks = [((x, score.simulated), _hint(score)) for x, score in scores if score.simulated is not None]
        series.append(Series(name, sorted((x, row.measured[0]) for x, row in rows), marks))
    xs, ys = zip(*(point for each in series for point in (*each.line, *(at for at, _ in each.marks))), strict=True)
    place, row = placed[0]
    wide = min(xs) > 0 and max(xs) / min(xs) >= _LOGARITHMIC_FROM
    x_axis = log_axis(place.axis, xs, 2) if wide else linear_axis(place.axis, xs)
    note = f"Lines are measured, and marks simulated.{_left_out([summary])}"
    return Chart(f"{summary.gpu}: {summary.set}", note, x_axis, linear_axis(row.unit, ys), series)


def draw(summaries: Sequence[Summary]) -> Iterator[tuple[str, str]]:
    """Each file's name and contents."""
    charts = {f"{summary.gpu}-{summary.set}": _curves(summary) for summary in summaries}
    for summary in summaries:
        if summary.available[0].kernel:
            charts[f"{summary.gpu}-{summary.set}"] = _scatter(summary.gpu, [summary])
    for gpu in dict.fromkeys(summary.gpu for summary in summaries):
        charts[f"{gpu}-scatter"] = _scatter(gpu, [summary for summary in summaries if summary.gpu == gpu])
    for name, chart in charts.items():
        if chart:
            yield re.sub(r"\W+", "-", name.lower()) + ".svg", chart.svg()
