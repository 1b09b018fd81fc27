#!/usr/bin/env python3
"""Prints the tables of docs/performance.md. By default: speed and peak memory on our workloads. Needs nvcc."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
INSTRUCTIONS, DURATION = "smsp__inst_executed.sum", "gpu__time_duration.sum"

# A workload, its fixed arguments, and the argument that its work is proportional to.
CASES = [
    ("micro/stream.cu", "kernel=triad", "elements", 1 << 20),
    ("apps/matmul.cu", "kernel=tiled m=256 n=256", "k", 256),
    ("apps/reduction.cu", "kernel=sequential", "n", 1 << 20),
    ("apps/softmax.cu", "kernel=block columns=1024", "rows", 1024),
    ("apps/spmv.cu", "kernel=thread row_length=8 band=1024", "rows", 1 << 16),
    ("micro/pointer_chase.cu", "bytes=1048576", "loads", 100_000),
]

# Large launches: regular ones, irregular ones, and a repeated one.
SAMPLED = [
    "micro/stream.cu kernel=triad elements=33554432",
    "apps/matmul.cu kernel=tiled m=2048 n=2048 k=256",
    "apps/matmul_wgmma.cu kernel=paired m=8192 n=8192 k=64",
    "apps/reduction.cu kernel=sequential n=33554432",
    "apps/transpose.cu kernel=tiled n=8192",
    "apps/softmax.cu kernel=block rows=32768",
    "apps/convolution.cu kernel=direct n=4096",
    "apps/spmv.cu kernel=warp rows=524288",
    "apps/bfs.cu vertices=2097152",
    *(f"micro/uneven_blocks.cu pattern={each} blocks=100000" for each in ("rising", "skewed", "slow_late", "chained")),
    "apps/stencil.cu kernel=pointwise n=96 repeats=40",
]
# The functions under which kernels spend their time, and within those the SMs and the memory system.
KERNELS, SMS, MEMORY = "warpsim::Gpu::", "warpsim::Sm::run", "warpsim::MemorySystem::"
HERTZ = 500


@dataclass
class Sample:
    instructions: int
    cpu_seconds: float
    peak_mb: float


def run_once(command: list[str]) -> tuple[float, float]:
    """CPU seconds of all the processes, start-up included, and the largest one's peak memory in MB."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{output.read()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def launches_of(run: list[str], program: list[str]) -> tuple[list[Any], float]:
    """With the run's CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        seconds, _ = run_once([*run, "--json", str(results), *program])
        return json.loads(results.read_text())["launches"], seconds


def total(launches: list[Any], metric: str, weight: str | None = None) -> float:
    """Summed, or averaged by the weight."""
    if weight is None:
        return float(sum(launch["metrics"][metric] for launch in launches))
    weighted = sum(launch["metrics"][metric] * launch["metrics"][weight] for launch in launches)
    return float(weighted / total(launches, weight))


def measure(run: list[str], program: list[str], repeats: int) -> Sample:
    """The first run warms the compile cache and counts the instructions. The others are timed."""
    instructions = total(launches_of(run, program)[0], INSTRUCTIONS)
    seconds, peaks = zip(*(run_once([*run, *program]) for _ in range(repeats)), strict=True)
    return Sample(int(instructions), statistics.median(seconds), max(peaks))


def elapsed(command: list[str], repeats: int) -> float:
    """The median of wall-clock seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        run_once(command)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def programs(times: int) -> list[list[str]]:
    """Each workload's source and arguments, at that many times its work."""
    return [
        [str(ROOT / "workloads" / source), *fixed.split(), f"{key}={size * times}"]
        for source, fixed, key, size in CASES
    ]


def print_speeds(run: list[str], repeats: int) -> None:
    print("| Workload | Warp instructions | CPU s | Million a CPU s | Peak MB | Time at 10x work |")
    print("|---|---|---|---|---|---|")
    for program, larger in zip(programs(1), programs(10), strict=True):
        small, large = measure(run, program, repeats), measure(run, larger, repeats)
        print(
            f"| {Path(program[0]).stem} | {small.instructions:,} | {small.cpu_seconds:.2f} "
            f"| {small.instructions / small.cpu_seconds / 1e6:.1f} | {small.peak_mb:.0f} "
            f"| {large.cpu_seconds / small.cpu_seconds:.1f}x |",
            flush=True,
        )


def print_speed_ups(run: list[str], threads: int, repeats: int) -> None:
    print(f"| Workload at 10x work | One thread, s | {threads} threads, s | Speed-up |")
    print("|---|---|---|---|")
    for small, large in zip(programs(1), programs(10), strict=True):
        run_once([*run, *small])  # Warms the compile cache.
        alone, shared = (elapsed([*run, "--threads", str(count), *large], repeats) for count in (1, threads))
        print(f"| {Path(large[0]).stem} | {alone:.2f} | {shared:.2f} | {alone / shared:.2f} |", flush=True)


def print_sampling(run: list[str]) -> None:
    print("| Workload | Million instructions | Timed | Error | Estimated error | CPU s: timing, sampled, functional |")
    print("|---|---|---|---|---|---|")
    for case in SAMPLED:
        source, *arguments = case.split()
        program = [str(ROOT / "workloads" / source), *arguments]
        run_once([*run, program[0], "--help"])  # Compiles it.
        (full, _), (sampled, _), _ = runs = [
            launches_of([*run, "--mode", mode], program) for mode in ("timing", "sampled", "functional")
        ]
        print(
            f"| {Path(source).stem} {arguments[0].partition('=')[2]} | {total(full, INSTRUCTIONS) / 1e6:.0f} "
            f"| {total(sampled, 'warpsim__sampled_timed.pct', INSTRUCTIONS):.0f}% "
            f"| {total(sampled, DURATION) / total(full, DURATION) - 1:+.1%} "
            f"| {total(sampled, 'warpsim__sampled_error.pct', DURATION):.1f}% "
            f"| {', '.join(f'{seconds:.1f}' for _, seconds in runs)} |",
            flush=True,
        )


def profile(command: list[str]) -> list[str]:
    """The call stacks of a run, one for each period of CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        data = str(Path(folder, "perf.data"))
        run_once(["perf", "record", "-e", "cpu-clock", "-F", str(HERTZ), "--call-graph", "dwarf", "-o", data, *command])
        script = ["perf", "script", "--no-inline", "-F", "ip,sym", "-i", data]
        return subprocess.run(script, capture_output=True, text=True, check=True).stdout.split("\n\n")


def print_phases(run: list[str], chosen: list[list[str]]) -> None:
    print("| Program | Million a CPU s in kernels | SMs | Memory system | Serial | Most speed-up on 2, 16, 64 cores |")
    print("|---|---|---|---|---|---|")
    for program in chosen:
        instructions = total(launches_of(run, program)[0], INSTRUCTIONS)
        stacks = [stack for stack in profile([*run, *program]) if KERNELS in stack]
        sms, memory = (sum(name in stack for stack in stacks) / len(stacks) for name in (SMS, MEMORY))
        serial = 1 - sms - memory
        # The memory system has one thread, beside those that run the SMs.
        limits = [1 / (serial + max(memory, (sms + memory) / cores)) for cores in (2, 16, 64)]
        print(
            f"| {Path(program[0]).stem} | {instructions * HERTZ / len(stacks) / 1e6:.1f} | {sms:.0%} | {memory:.0%} "
            f"| {serial:.0%} | {', '.join(f'{limit:.1f}' for limit in limits)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsim", default=str(ROOT / "build/bin/warpsim"))
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--mode", choices=["timing", "functional"], default="timing")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs, whose median is shown")
    parser.add_argument("--threads", type=int, help="print instead how much sooner this many threads finish than one")
    parser.add_argument("--sampling", action="store_true", help="print instead sampled mode's errors and speed")
    parser.add_argument(
        "--phases",
        nargs="*",
        metavar="COMMAND",
        help="print instead where the kernels of these programs, or of our workloads, spend their time; needs perf",
    )
    options = parser.parse_args()
    if options.repeats < 1 or not Path(options.warpsim).is_file():
        parser.error("--repeats must be at least 1, and --warpsim the program that scripts/build makes")
    any_mode = [options.warpsim, "run", "--gpu", options.gpu]
    run = [*any_mode, "--mode", options.mode]
    if options.sampling:
        print_sampling(any_mode)
    elif options.phases is not None:
        print_phases(run, [shlex.split(command) for command in options.phases] or programs(10))
    elif options.threads:
        print_speed_ups(run, options.threads, options.repeats)
    else:
        print_speeds(run, options.repeats)


if __name__ == "__main__":
    main()
