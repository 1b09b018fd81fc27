"""Turns a directory of published measurements into rows: which file is which experiment, and which GPU is which."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from validation.validate import bandwidth, copies, latency, profiled, table, tensor, transcribed
from validation.validate.manifest import Entry
from validation.validate.rows import Machine, Place, Recipe, Row, Unscored, ValidationError
from validation.validate.table import Record


@dataclass(frozen=True)
class _Gpu:
    config: str
    sm_mhz: int | None = None
    """For the files that log no clock: the one that the same author's other files log."""
    other_clocks: tuple[str, ...] = ()


_GPUS = {
    "H100 SXM": _Gpu("h100"),
    "H100 PCIe": _Gpu("h100-pcie", 1755),
    "H100 NVL": _Gpu("h100-nvl", other_clocks=("clocks.l2=1556MHz", "clocks.dram=2619MHz")),
    "GH200": _Gpu("gh200", 1980),
    "A100": _Gpu("a100", 1410),
    "A100 80GB": _Gpu("a100", 1410),
    "A100 SXM 80GB": _Gpu("a100"),
    "A100 SXM4 40GB": _Gpu("a100-40gb"),
    "B200": _Gpu("b200"),
    "GB200": _Gpu("gb200"),
    "RTX 5090": _Gpu("rtx5090"),
}


@dataclass(frozen=True)
class _Experiment:
    name: str
    """Also how its files' names begin."""
    unit: str | None
    """None where each row has its own."""
    columns: str
    """Those that tell its rows apart."""
    plan: Callable[[Record, Machine], tuple[Recipe | None, Place | None]]
    clock_unknown: tuple[str, ...] = ()


def _transcribed(record: Record, machine: Machine) -> tuple[Recipe | None, None]:
    return transcribed.recipe(record, machine), None


_EXPERIMENTS = (
    _Experiment("dewing_latency", "cycles/load", "array_bytes", latency.index_chase),
    _Experiment("rrze_latency", "cycles/load", "kernel footprint_kib", latency.pointer_chase),
    _Experiment("rrze_stream", "GB/s", "kernel block blocks_per_sm", bandwidth.stream),
    _Experiment("rrze_l2_stream", "GB/s", "kernel two_arrays_kib block blocks_per_sm", bandwidth.l2_stream),
    _Experiment("rrze_l1_cache", "GB/s", "kernel footprint_kib", bandwidth.l1_cache, ("H200 NVL",)),
    _Experiment("rrze_l2_cache", "GB/s", "kernel footprint_kib", bandwidth.l2_cache, ("GB200",)),
    _Experiment("rrze_strides", "cycles/warp-load", "kernel type stride_or_block_x", latency.strides),
    _Experiment("rrze_small_kernels", "GB/s", "launch elements block", bandwidth.small_kernels),
    _Experiment("rrze_roofline", "GFLOP/s", "kernel fma_iters", bandwidth.roofline),
    _Experiment("sharif_ilp", "cycles/op", "kernel ilp", latency.loop_ilp),
    _Experiment("semianalysis_b200_copy", None, "kernel blocks_per_sm block stages bytes_per_copy", copies.plan),
    _Experiment("semianalysis_b200_tcgen05", "cycles/mma", "kernel format operands cta_group m n", tensor.block_matrix),
    _Experiment("transcribed", None, "kernel params", _transcribed),
)

_NOT_REPEATED = {
    "hecbench_*": "needs third-party programs; name them with --programs",
    "gemm_*": "needs third-party programs; name them with --programs",
    "mt4g_*": "a tool's inferences, fit for configuration but not for validation",
    "*": "not a file that validate knows",
}


def _row(experiment: _Experiment, record: Record, machine_of: Callable[[str], Machine]) -> Row | Unscored:
    name = record.text("gpu")
    gpu = _GPUS.get(name)
    parameters = " ".join(f"{column}={text}" for column in experiment.columns.split() if (text := record.text(column)))

    def unscored(reason: str) -> Unscored:
        return Unscored(name, experiment.name, parameters, reason, gpu.config if gpu else None)

    if name in experiment.clock_unknown:
        return unscored("clock unknown")
    if gpu is None:
        return unscored("no configuration for this GPU")
    if "launch" in record.cells and record.choice("launch", {"stream": False, "graph": True}):
        return unscored("needs graph launches")
    unit = record.text("unit")
    if experiment.unit not in (None, unit):
        record.refuse("unit", f"but this experiment's is {experiment.unit}")
    recipe, place = experiment.plan(record, machine_of(gpu.config))
    if recipe is None:
        return unscored("no workload repeats this experiment")
    sm_mhz = record.number("sm_mhz") if "sm_mhz" in record.cells else gpu.sm_mhz
    clocks = ((f"clocks.sm={sm_mhz:g}MHz",) if sm_mhz else ()) + gpu.other_clocks
    return Row(name, experiment.name, parameters, (record.number("value"),), unit, gpu.config, clocks, recipe, place)


def _listed(path: Path) -> Iterator[Unscored]:
    reason = next(reason for pattern, reason in _NOT_REPEATED.items() if fnmatch(path.stem, pattern))
    for record in table.read(path):
        name = record.cells.get("gpu", "unnamed")
        parameters = f"{Path(record.location).name} {record.cells.get('kernel', '')}".strip()
        yield Unscored(name, path.stem, parameters, reason, _GPUS[name].config if name in _GPUS else None)


def read(
    directory: Path, machine_of: Callable[[str], Machine], entries: Sequence[Entry] = ()
) -> Iterator[Row | Unscored]:
    """Every row of every CSV file in `directory`."""
    paths = sorted(directory.glob("*.[cC][sS][vV]"))
    if not paths:
        raise ValidationError(f"{directory}: no CSV files here; --measured names the directory of published files")
    of_programs = [path for path in paths if any(entry.names(path) for entry in entries)]
    yield from profiled.read(of_programs, entries, machine_of)
    for path in paths:
        if path in of_programs:
            continue
        if experiment := next((known for known in _EXPERIMENTS if path.stem.startswith(known.name)), None):
            yield from (_row(experiment, record, machine_of) for record in table.read(path))
        else:
            yield from _listed(path)
