"""The GPU of a lesson: a few SMs of a whole one, with their share of all that SMs have in common."""

import json
import math
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from validation.compare.model import InputError


@dataclass(frozen=True)
class Gpu:
    whole: dict[str, Any]
    part: dict[str, Any]
    """What is simulated. Both are resolved configurations, in base units."""
    file: str
    """The part, as --gpu reads it."""
    options: list[str]
    """Those that describe the whole."""

    def alone_file(self) -> str:
        """The part's SMs, with all of the whole's memory system."""
        return _show([*self.options, f"--set=sm.count={self.part['sm']['count']}"])


def _show(options: Sequence[str]) -> str:
    command = [os.environ["WARPSIM"], "config", "show", *options]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise InputError(done.stderr.strip().removeprefix("warpsim: ").removeprefix("error: "))
    return done.stdout


def _resolve(options: Sequence[str]) -> dict[str, Any]:
    configuration: dict[str, Any] = json.loads(_show([*options, "--json", "-"]))
    return configuration


def _share_of(whole: dict[str, Any], sms: int) -> dict[str, object]:
    """Slices and channels come in whole numbers, so each one's rate makes up for the rounding."""
    share = sms / whole["sm"]["count"]
    l2, dram = whole["l2"], whole["dram"]
    slices = max(1, round(l2["slices"] * share / l2["partitions"])) * l2["partitions"]
    slice_rate = l2["slices"] * share / slices
    # A lone SM uses only one direction of the link, so the link follows the partition with most SMs.
    link_share = math.ceil(sms / l2["partitions"]) / math.ceil(whole["sm"]["count"] / l2["partitions"])
    link = whole["interconnect"]["partition_bandwidth"] * link_share
    return {
        "sm.count": sms,
        "l2.size": f"{round(l2['size'] * share)} B",
        "l2.slices": slices,
        "l2.slice_read_bandwidth": f"{l2['slice_read_bandwidth'] * slice_rate:.4f} B/L2 cycle",
        "l2.slice_write_bandwidth": f"{l2['slice_write_bandwidth'] * slice_rate:.4f} B/L2 cycle",
        "l2.atomic_time": f"{l2['atomic_time'] / slice_rate:.4f} L2 cycles",
        "interconnect.partition_bandwidth": f"{link:.4f} B/L2 cycle",
        "dram.channels": max(1, round(dram["channels"] * share)),
        "dram.bandwidth": f"{dram['bandwidth'] * share / 1e6:.3f} MB/s",
        "launch.blocks_per_cycle": f"{whole['launch']['blocks_per_cycle'] * share:.6f}",
    }


def load_gpu(name: str, settings: Sequence[str], sms: int | None) -> Gpu:
    """`settings` change the whole GPU, before `sms` of its SMs are taken."""
    options = [f"--gpu={name}", *(f"--set={setting}" for setting in settings)]
    whole = _resolve(options)
    if sms is None or sms >= whole["sm"]["count"]:
        return Gpu(whole, whole, _show(options), options)
    part = [*options, *(f"--set={key}={value}" for key, value in _share_of(whole, sms).items())]
    try:
        return Gpu(whole, _resolve(part), _show(part), options)
    except InputError as error:
        raise InputError(
            f"--sms {sms}: the share of so few SMs is too small to simulate; take more", [str(error)]
        ) from error
