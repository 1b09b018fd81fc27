"""What each shipped lesson teaches, against arithmetic on the H100's published sizes. No toolkit is in reach."""

import functools
import hashlib
import json
import math
import re
import shlex

import pytest
from conftest import ROOT, Warpsim
from pytest import approx

pytestmark = pytest.mark.release_only

FOLDER = ROOT / "studies/lessons"
ANSWERS = {
    "divergence": "hardly at all if whole warps do",
    "coalescing": "16 times",
    "bank-conflicts": "32.",
    "occupancy": "a quarter of them or more",
    "latency-hiding": "about equal",
    "low-occupancy": "faster",
    "roofline": "Hardly longer",
    "waves": "twice",
    "matmul": "in registers",
    "fusion": "a few times",
}
SMS, CLOCK, DRAM, LANES = 132, 1.98e9, 3352e9, 128


@pytest.fixture(scope="module")
def lesson(warpsim_program, tmp_path_factory):
    warpsim = Warpsim(warpsim_program, tmp_path_factory.mktemp("lessons"))

    @functools.cache
    def lesson(name):
        done = warpsim("lab", name, "--json", "-", env={"WARPSIM_CUDA": "none"})
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return lesson


def table(document, experiment, *keys):
    """An experiment's points, by their values of `keys`."""
    (rows,) = (each["rows"] for each in document["experiments"] if each["name"] == experiment)
    place = lambda values: tuple(values[key] for key in keys) if len(keys) > 1 else values[keys[0]]  # noqa: E731
    return {place(row["values"]): row["values"] for row in rows}


def test_the_listing_has_every_lesson_in_order(warpsim):
    assert re.findall(r"^  (\S+)  ", warpsim("lab").stdout, re.M) == list(ANSWERS)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_shipped_ptx_was_made_from_the_shipped_source(name):
    """If this fails, `warpsim lab NAME` with nvcc mends it; for sm_100f.cu, add `--gpu b200`."""
    for source in {FOLDER / name / "kernel.cu", *(FOLDER / name).glob("*.cu")}:
        ptx = source.with_suffix(".ptx").read_text()
        parts = sorted([source, *source.parent.glob("*.cuh")])
        digest = hashlib.sha256("".join(f"{p.name}\0{p.read_text().rstrip()}\0" for p in parts).encode()).hexdigest()
        assert f"// source {digest}\n" in ptx
        assert sorted(re.findall(r"^// registers (\w+)", ptx, re.M)) == sorted(re.findall(r"\.entry (\w+)", ptx))
        files = re.findall(r'\.file \d+ "(.*)"', ptx)
        assert source.name in files and not any("/" in file for file in files)


@pytest.mark.parametrize("name", ANSWERS)
def test_every_claim_holds_and_one_choice_is_right(lesson, name):
    document = lesson(name)
    assert len(document["explanation"]) >= 3
    assert [each["claim"] for each in document["explanation"] if not each["holds"]] == []
    (right,) = (choice["text"] for choice in document["question"]["choices"] if choice["right"])
    assert ANSWERS[name] in right


@pytest.mark.parametrize("name", ANSWERS)
def test_the_options_that_exercises_suggest_are_accepted(lesson, warpsim, name):
    """All of a lesson's points are worked out before it says that the one asked for is missing."""
    suggested = [found for text in lesson(name)["exercises"] for found in re.findall(r"`(--[^`]*)`", text)]
    assert suggested
    for options in suggested:
        done = warpsim("lab", name, *shlex.split(options), "--point", 999, env={"WARPSIM_CUDA": "none"})
        points = re.search(r"there is no point 999; choose from 1 to (\d+)", done.stderr)
        assert points, done.stderr
        assert all(int(point) <= int(points[1]) for point in re.findall(r"--point (\d+)", options))


def test_a_warp_runs_each_path_in_turn(lesson):
    points = table(lesson("divergence"), "branching", "together", "paths")
    for paths in (2, 4, 8):
        assert points[1, paths]["active"] == approx(32 / paths, rel=0.05)
        assert points[1, paths]["time"] == approx(paths * points[1, 1]["time"], rel=0.15)
        assert points[32, paths]["active"] == 32
        assert points[32, paths]["time"] == approx(points[32, 1]["time"], rel=0.1)
    partial = table(lesson("divergence"), "partial", "block")
    for block, warps in ((32, 1), (33, 2), (64, 2)):
        assert partial[block]["instructions"] == warps * partial[1]["instructions"]


def test_a_load_fetches_the_sectors_that_it_touches(lesson):
    def sectors(stride, offset=0):
        return len({4 * (lane * stride + offset) // 32 for lane in range(32)})

    strided = table(lesson("coalescing"), "strided", "stride")
    for stride, point in strided.items():
        assert point["sectors"] == sectors(stride)
        assert point["fetched"] == approx(min(stride, 64 / 4), rel=0.01), "L2 fetches 64 bytes"
        assert point["time"] * 1e-6 > point["wanted"] * sectors(stride) / 4 / (DRAM * 2 / SMS)
    order = table(lesson("coalescing"), "order", "case")
    assert [point["sectors"] for point in order.values()] == [4, 4, sectors(1, 1), sectors(1, 8)] == [4, 4, 5, 4]


def test_a_load_takes_a_pass_for_each_word_in_its_fullest_bank(lesson):
    def degree(stride):
        words = {lane * stride for lane in range(32)}
        return max(sum(word % 32 == bank for word in words) for bank in range(32))

    strided = table(lesson("bank-conflicts"), "strided", "stride")
    assert {stride: point["passes"] for stride, point in strided.items()} == {each: degree(each) for each in strided}
    loads = 32 * 8 * 64
    assert strided[32]["cycles"] == approx(loads * 32, rel=0.05)
    transposed = table(lesson("bank-conflicts"), "transposed", "pitch")
    assert [transposed[pitch]["passes"] for pitch in (32, 33)] == [32, 1]


def test_occupancy_is_the_least_of_four_limits(lesson):
    def blocks(block=256, registers=16, shared=0):
        warps = block // 32
        warps_with_registers = 4 * (16384 // (32 * 8 * math.ceil(registers / 8)))
        return min(32, 64 // warps, warps_with_registers // warps, 228 // (shared + 1))

    for name in ("block", "registers", "shared"):
        for value, point in table(lesson("occupancy"), f"by_{name}", name).items():
            assert point["blocks"] == blocks(**{name: value})
            assert 0.6 * point["occupancy"] < point["achieved"] <= point["occupancy"]


def test_throughput_follows_littles_law(lesson):
    for (chains, warps), point in table(lesson("latency-hiding"), "arithmetic", "chains", "resident").items():
        law = 100 * min(1, chains * warps / 4)
        assert 0.75 * law < point["busy"] <= law
    # A chase through DRAM takes 691 cycles on the H100 of our capture.
    needed = 691 * DRAM / CLOCK / SMS
    for (loads, warps), point in table(lesson("latency-hiding"), "streaming", "loads", "warps").items():
        law = 100 * min(1, loads * warps * 128 / needed)
        # Near the knee, misses wait for slower ones before them.
        assert 0.6 * law < point["share"] <= 1.05 * law


def test_fewer_warps_are_faster_with_reuse_in_registers_or_in_l1(lesson):
    blocking = table(lesson("low-occupancy"), "blocking", "points")
    for points, point in blocking.items():
        assert point["loads"] == point["count"] * point["terms"] / 4 / 32 / points
    assert blocking[32]["occupancy"] <= 50 and blocking[1]["occupancy"] == 100
    assert blocking[32]["time"] < blocking[1]["time"] / 2
    caching = table(lesson("low-occupancy"), "caching", "limit")
    for limit in (1, 2, 3, 4):  # These fit in 256 KiB, so only the first of 8 passes misses.
        assert caching[limit]["hits"] == approx(100 * 7 / 8, abs=2)
    assert caching[8]["hits"] < 60 and caching[8]["time"] > 1.2 * caching[4]["time"]


def test_points_lie_under_the_roof_and_reach_it_with_enough_warps(lesson):
    for (warps, repeats), point in table(lesson("roofline"), "sweep", "warps", "repeats").items():
        assert point["intensity"] == approx(2 * repeats / 4, rel=0.07)
        roof = 2 * min(2 * LANES * CLOCK, repeats / 2 * DRAM / SMS) / 1e9
        assert (0.65 if warps == 48 else 0) * roof < point["speed"] < roof


def test_time_counts_whole_waves(lesson):
    stairs = table(lesson("waves"), "stairs", "blocks")
    assert {SMS, SMS + 1} <= stairs.keys()
    for blocks, point in stairs.items():
        assert point["time"] == approx(math.ceil(blocks / SMS) * stairs[SMS]["time"], rel=0.05)
    assert stairs[SMS + 1]["busy"] == approx(50, abs=5)


def test_each_rung_of_the_matmul_ladder_loads_less(lesson):
    ladder = table(lesson("matmul"), "ladder", "case")
    fmas = 256 * 128 * 128

    def tiled(side):
        return 2 * fmas // side * 4 // 32

    sectors = [fmas // 32 * (32 + 1), fmas // 32 * (1 + 4), tiled(16), tiled(64), tiled(128), tiled(128)]
    assert [point["sectors"] for point in ladder.values()] == sectors
    naive, coalesced, tiles, small, large, ahead = (point["time"] for point in ladder.values())
    assert naive > 2 * coalesced and coalesced > tiles > 2 * small
    assert min(small, large) > 1.1 * ahead and ahead * 1e-6 > fmas / LANES / CLOCK


def test_the_ladder_climbs_to_the_tensor_cores_peak(lesson):
    """An H100's SM does 2,048 multiply-adds of bf16 a cycle, and two thirds of that by mma.sync."""
    fastest = 128 * 256 * 2048 / 2048
    rungs = table(lesson("matmul"), "tensor", "case")
    assert list(rungs) == ["mma_sync", "wgmma"]
    assert fastest < rungs["wgmma"]["cycles"] < fastest / 0.75 < fastest / 0.67 < rungs["mma_sync"]["cycles"]
    assert rungs["mma_sync"]["cycles"] < fastest / 0.3
    assert rungs["mma_sync"]["instructions"] > 128 * 256 * 2048 / (16 * 8 * 16)
    assert any("`tcgen05` is left out" in note for note in lesson("matmul")["setup"])


def test_the_last_rung_is_the_gpus_own(warpsim):
    """A B200's SM does 4,096 multiply-adds of bf16 a cycle, and only a quarter of that by mma.sync."""
    done = warpsim("lab", "matmul", "--gpu=b200", "--point=8", "--json=-", env={"WARPSIM_CUDA": "none"})
    assert done.returncode == 0 and "case=tcgen05" in done.stderr, done.stderr
    (launch,) = json.loads(done.stdout)["launches"]
    assert 0.4 < 128 * 256 * 2048 / 4096 / launch["metrics"]["sm__cycles_elapsed.avg"] < 1
    refused = warpsim("lab", "matmul", "--gpu=a100", "--point=8", env={"WARPSIM_CUDA": "none"})
    assert "choose from 1 to 7" in refused.stderr


def test_fused_plans_move_and_need_fewer_bytes(lesson):
    matrix, column = 4 * 512 * 512, 4 * 512
    plans = {"softmax": (6, 3 * matrix + 2 * column), "layernorm": (4, 2 * matrix + 2 * column)}
    for name, (trips, memory) in plans.items():
        separate, fused = table(lesson("fusion"), name, "case").values()
        assert (separate["trips"], separate["memory"]) == (approx(trips, abs=0.1), memory)
        assert (fused["trips"], fused["memory"]) == (2, 2 * matrix)
        assert separate["time"] / fused["time"] == approx(trips / 2, rel=0.3)
    for (case, n), point in table(lesson("fusion"), "attention", "case", "n").items():
        assert point["memory"] == 4 * (4 * 8 * n + (n * n if case == "separate" else 0))
