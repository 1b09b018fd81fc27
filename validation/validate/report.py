"""The scores as text, as a Markdown table and as JSON."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, astuple

from validation.kit.archive import Document
from validation.validate import breakdown
from validation.validate.rows import Row, Unscored
from validation.validate.scoring import Score, Summary

FORMAT = 1
_HEADER = ("GPU", "Set", "Rows", "Could not run", "Mean", "Median", "90th percentile")


def _percent(value: float) -> str:
    return f"{value:.1f}%" if math.isfinite(value) else "failed"


def _cells(summary: Summary) -> tuple[str, ...]:
    counts = f"{len(summary.scores)} of {len(summary.available)}", str(len(summary.failed))
    return summary.gpu, summary.set, *counts, *map(_percent, (summary.mean_pct, summary.median_pct, summary.p90_pct))


def _aligned(lines: Sequence[Sequence[str]], alignments: str, indent: str = "") -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        indent
        + "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(line, alignments, widths, strict=True)
        ).rstrip()
        for line in lines
    ]


def _row_cells(score: Score) -> tuple[str, ...]:
    if score.simulated is None:
        return score.row.parameters, f"{score.measured:.6g}", "-", score.row.unit, "failed", score.failure or ""
    error = f"{math.copysign(score.error_pct, score.simulated - score.measured):+.1f}%"
    notes = "; ".join(score.evidence.notes) if score.evidence else ""
    return score.row.parameters, f"{score.measured:.6g}", f"{score.simulated:.6g}", score.row.unit, error, notes


def _figure_lines(summary: Summary) -> list[str]:
    table = [
        (figure.name, str(figure.rows), *(f"{value:.1f}{figure.unit}" for value in astuple(figure)[-3:]))
        for figure in breakdown.figures(summary)
    ]
    if not table:
        return []
    title = f"{summary.gpu}, {summary.set}: errors of the rows that ran"
    return [title, *_aligned([("", "Rows", *_HEADER[-3:]), *table], "<>>>>", "  "), ""]


def text(summaries: Sequence[Summary], unscored: Sequence[Unscored], every_row: bool) -> str:
    """Rows that could not run are always named, however many there are."""
    lines = []
    for summary in summaries:
        shown = summary.shown if every_row else summary.worst(len(summary.failed) + 3)
        table = [("", "measured", "simulated", "", "error", ""), *map(_row_cells, shown)]
        title = f"{summary.gpu}, {summary.set}{'' if every_row else ': the worst rows'}"
        lines += [title, *_aligned(table, "<>><><", "  "), "", *_figure_lines(summary)]
    if unscored:
        counts = Counter((row.gpu, row.set, row.reason) for row in unscored)
        table = [
            (gpu, name, f"{count} row{'s' * (count > 1)}", reason) for (gpu, name, reason), count in counts.items()
        ]
        lines += ["Not scored", *_aligned(table, "<<><", "  "), ""]
    if summaries:
        lines += _aligned([_HEADER, *map(_cells, summaries)], "<<>>>>>")
    if any(summary.failed for summary in summaries):
        lines.append("Rows that could not run rank worst in the percentiles. The mean is of the others.")
    return "\n".join(lines)


def markdown(summaries: Sequence[Summary]) -> str:
    lines = [_HEADER, ("---", "---", *["---:"] * 5), *map(_cells, summaries)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _row_json(score: Score) -> Document:
    row = score.row
    return {
        "parameters": row.parameters,
        "unit": row.unit,
        "measured": score.measured,
        "simulated": score.simulated,
        "error_pct": _finite(score.error_pct),
        "failure": score.failure,
        "estimated_seconds": row.recipe.seconds,
        "cpu_seconds": score.cpu_seconds,
        "config": row.config,
        "clocks": row.clocks,
        "simulations": [asdict(simulation) for simulation in row.recipe.simulations],
        **({"held_out": row.held_out, **asdict(score.evidence)} if score.evidence else {}),
    }


def document(summaries: Sequence[Summary], unscored: Sequence[Unscored], **context: object) -> Document:
    sets = [
        {
            "gpu": summary.gpu,
            "set": summary.set,
            "available": len(summary.available),
            "failed": len(summary.failed),
            "mean_pct": _finite(summary.mean_pct),
            "median_pct": _finite(summary.median_pct),
            "p90_pct": _finite(summary.p90_pct),
            "figures": [{**asdict(figure), "name": figure.name.strip()} for figure in breakdown.figures(summary)],
            "rows": [_row_json(score) for score in summary.shown],
        }
        for summary in summaries
    ]
    return {"format": FORMAT, **context, "sets": sets, "unscored": [asdict(row) for row in unscored]}


def plan(rows: Sequence[Row]) -> str:
    table = [(row.gpu, row.set, f"{row.recipe.seconds:.1f} s", row.parameters) for row in rows]
    total = f"{len(rows)} rows, roughly {sum(row.recipe.seconds for row in rows):.0f} s on one core, besides compiling"
    return "\n".join([*(_aligned(table, "<<><") if rows else []), total])
