"""Whether a kernel's time is right for the right reason: its counters beside the measured ones, and a roofline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from validation.kit.archive import Document
from validation.validate.rows import Kernel

_METRICS = {
    "dram_bytes": "dram__bytes.sum",
    "l1_hit_pct": "l1tex__t_sector_hit_rate.pct",
    "l2_hit_pct": "lts__t_sector_hit_rate.pct",
    "warp_instructions": "smsp__inst_executed.sum",
    "thread_instructions": "smsp__thread_inst_executed_pred_on.sum",
}
_FEWEST_REGISTERS = 16
"""That Nsight Compute reports."""
_PIPES = {"f": "fp32", "d": "fp64", "h": "fp16"}
_PRECISIONS = ("fp64", "tf32", "fp16", "fp8", "fp4")


@dataclass(frozen=True)
class Evidence:
    mode: str
    """As the launch reports it."""
    roofline: float
    """That estimate, in the row's unit."""
    counters: Mapping[str, tuple[float, float]]
    """Measured and simulated, where there are both."""
    notes: tuple[str, ...]


def roofline_ns(gpu: Document, dram_bytes: float, metrics: Mapping[str, float]) -> float:
    """The launch's fixed cost, and the longer of DRAM's time and any one precision's at their peak rates."""

    def instructions(letter: str) -> float:
        names = (f"smsp__sass_thread_inst_executed_op_{letter}{kind}_pred_on.sum" for kind in ("add", "mul", "fma"))
        return sum(metrics.get(name, 0) for name in names)

    cycles = [instructions(letter) / gpu["pipes"][pipe]["lanes"] for letter, pipe in _PIPES.items()]
    cycles += [
        metrics.get(f"warpsim__tensor_ops_{kind}.sum", 0) / 2 / gpu["tensor"][f"{kind}_rate"] for kind in _PRECISIONS
    ]
    busy = max(max(cycles) / gpu["sm"]["count"] / gpu["clocks"]["sm"], dram_bytes / gpu["dram"]["bandwidth"])
    return float(gpu["launch"]["start_time"] + gpu["launch"]["end_time"] + 1e9 * busy)


def gather(kernel: Kernel, launches: Sequence[Document], gpu: Document) -> Evidence:
    launch = kernel.launch_among(launches)
    metrics = launch["metrics"]
    counters = {
        name: (value, metrics[_METRICS[name]]) for name, value in kernel.counters.items() if _METRICS[name] in metrics
    }
    notes = [*launch["errors"]]
    registers = metrics["launch__registers_per_thread"]
    if kernel.registers not in (None, registers, max(registers, _FEWEST_REGISTERS)):
        notes.append(f"{registers:g} registers, but {kernel.registers:g} were measured")
    if launch["isa"] != "sass":
        notes.append("timed as PTX")
    dram_bytes = kernel.counters.get("dram_bytes", metrics.get("dram__bytes.sum", 0))
    return Evidence(launch["mode"], roofline_ns(gpu, dram_bytes, metrics), counters, tuple(notes))
