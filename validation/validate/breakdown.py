"""The further figures of sets of profiled kernels: their parts, their counters, and the speed-up between two GPUs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from validation.validate.rows import Row
from validation.validate.scoring import Score, Summary, error_pct, median, p90

_LONG_NS = 10_000
_RELATIVE = {
    "dram_bytes": "DRAM bytes",
    "warp_instructions": "warp instructions",
    "thread_instructions": "thread instructions",
}
_RATES = {"l1_hit_pct": "L1 hit rate", "l2_hit_pct": "L2 hit rate"}


@dataclass(frozen=True)
class Figure:
    """The errors of one quantity, over some of a set's rows that ran."""

    name: str
    unit: str
    rows: int
    mean: float
    median: float
    p90: float


def _errors(scores: Sequence[Score]) -> Iterator[tuple[str, str, list[float]]]:
    known = [(score, score.evidence) for score in scores if score.evidence]
    long = [(score, evidence) for score, evidence in known if score.row.unit == "ns" and score.measured > _LONG_NS]
    yield "time", "%", [score.error_pct for score, _ in known]
    yield "  over 10 us", "%", [score.error_pct for score, _ in long]
    for mode in sorted({evidence.mode for _, evidence in known}):
        yield f"  mode {mode}", "%", [score.error_pct for score, evidence in known if evidence.mode == mode]
    yield "  held out", "%", [score.error_pct for score, _ in known if score.row.held_out]
    yield "  not held out", "%", [score.error_pct for score, _ in known if not score.row.held_out]
    for name, part in (("roofline's time", known), ("  roofline over 10 us", long)):
        yield name, "%", [error_pct((evidence.roofline,), score.row.measured) for score, evidence in part]
    for counter, name in (*_RELATIVE.items(), *_RATES.items()):
        pairs = [evidence.counters[counter] for _, evidence in known if counter in evidence.counters]
        if counter in _RATES:
            yield name, " points", [abs(ours - theirs) for theirs, ours in pairs]
        else:
            yield name, "%", [error_pct((ours,), (theirs,)) for theirs, ours in pairs if theirs]
        if counter == "dram_bytes":
            pairs = [evidence.counters[counter] for _, evidence in long if counter in evidence.counters]
            yield "  bytes over 10 us", "%", [error_pct((ours,), (theirs,)) for theirs, ours in pairs if theirs]


def figures(summary: Summary) -> list[Figure]:
    """None for a set of microbenchmarks."""
    return [
        Figure(name, unit, len(errors), fmean(errors), median(errors), p90(errors))
        for name, unit, errors in _errors(summary.scores)
        if errors
    ]


def _by_work(rows: Sequence[Row]) -> dict[object, Row]:
    """Equal keys are the same launch of the same program."""
    return {
        (kernel.program, kernel.identity, kernel.grid, kernel.block, run.arguments): row
        for row in rows
        if (kernel := row.kernel)
        for run in row.recipe.simulations
    }


def _ratio(row: Row, slow: Score, fast: Score) -> Score:
    if not (slow.simulated and fast.simulated and slow.evidence and fast.evidence):
        return replace(slow if slow.failure else fast, row=row)
    ratio = slow.simulated / fast.simulated
    evidence = replace(
        fast.evidence,
        mode="sampled" if slow.evidence.mode == "sampled" else fast.evidence.mode,
        roofline=slow.evidence.roofline / fast.evidence.roofline,
        counters={},
        notes=(),
    )
    return Score(row, ratio, error_pct((ratio,), row.measured), evidence=evidence)


def speed_ups(summaries: Sequence[Summary]) -> Iterator[Summary]:
    """For each two GPUs that ran the same launches, the slower one's times over the faster one's."""
    for one, other in combinations(summaries, 2):
        first, second = _by_work(one.available), _by_work(other.available)
        pairs = [(row, second[work]) for work, row in first.items() if work in second]
        if not pairs or one.gpu == other.gpu:
            continue
        if 2 * sum(a.measured < b.measured for a, b in pairs) > len(pairs):
            pairs = [(b, a) for a, b in pairs]
        gpu = f"{pairs[0][0].gpu} to {pairs[0][1].gpu}"
        score_of = {score.row: score for score in (*one.scores, *other.scores)}
        rows, scores = [], []
        for slow, fast in pairs:
            measured = (slow.measured[0] / fast.measured[0],)
            rows.append(replace(fast, gpu=gpu, set="speed_up", measured=measured, unit="times"))
            if slow in score_of and fast in score_of:
                scores.append(_ratio(rows[-1], score_of[slow], score_of[fast]))
        if scores:
            yield Summary(gpu, "speed_up", rows, scores, one.shows_held_out)
