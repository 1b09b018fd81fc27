"""--mode sampled and --skip-untimed-blocks, as users meet them."""

import csv
import json
from pathlib import Path

import pytest

UNEVEN = Path(__file__).parents[2] / "workloads/micro/uneven_blocks.cu"
COUNT = """
.version 8.0
.target sm_90
.address_size 64
.entry count(.param .u64 data) {
  .reg .b32 x, y; .reg .b64 p;
  ld.param.u64 p, [data]; mov.u32 x, %ctaid.x; mov.u32 y, %tid.x; mad.lo.u32 x, x, 32, y;
  mad.wide.u32 p, x, 4, p; ld.global.u32 y, [p]; add.u32 y, y, x; st.global.u32 [p], y;
}
"""
BLOCKS = 8000
GPU = ["--set", "sm.count=4", "--set", "sm.max_blocks=4", "--set", "l2.size=160KiB"]
DURATION = "gpu__time_duration.sum"


def count(warpsim, *options, launches=1, blocks=BLOCKS):
    (warpsim.directory / "count.ptx").write_text(COUNT)
    contents = {
        "code": "count.ptx",
        "buffers": {"data": {"type": "u32", "count": 32 * blocks, "save": "data.npy"}},
        "launches": [{"kernel": "count", "grid": blocks, "block": 32, "args": ["data"]}] * launches,
    }
    (warpsim.directory / "count.yaml").write_text(json.dumps(contents))
    run = warpsim.run("--isa", "ptx", *GPU, *options, "count.yaml")
    data = memoryview((warpsim.directory / "data.npy").read_bytes()[-128 * blocks :]).cast("I")
    return run, list(data) == [launches * index for index in range(32 * blocks)]


def test_every_output_says_what_was_timed(warpsim):
    run, right = count(warpsim, "--mode", "sampled", "--csv", "r.csv", "--trace", "t.json", "--html", "r.html")
    [launch] = run.launches
    sampling = launch["sampling"]
    assert right
    assert launch["mode"] == "sampled"
    assert sampling["timed_pct"] == pytest.approx(100 * sampling["timed_blocks"] / BLOCKS)
    assert 0 < sampling["timed_pct"] < 25
    assert 0 < sampling["error_pct"] < 8
    assert launch["samples"]["instructions"][-1] == launch["metrics"]["smsp__inst_executed.sum"]
    words = f"sampled: {sampling['timed_pct']:.3g}% of its instructions timed"
    assert words in run.stderr
    assert words in warpsim("report", "results.json").stdout
    assert "incomplete" not in run.stderr
    row = list(csv.DictReader((warpsim.directory / "r.csv").read_text().splitlines()))[-1]
    assert float(row["warpsim__sampled_timed.pct"]) == sampling["timed_pct"]
    events = json.loads((warpsim.directory / "t.json").read_text())["traceEvents"]
    assert [event["args"]["mode"] for event in events if event.get("cat") == "kernel"] == ["sampled"]


def test_auto_times_a_small_launch_as_timing_does(warpsim):
    [auto], [timing] = (count(warpsim, *mode, blocks=2000)[0].launches for mode in ([], ["--mode", "timing"]))
    assert auto == timing
    assert auto["mode"] == "timing"


def test_skipping_says_that_the_results_are_incomplete(warpsim):
    run, right = count(warpsim, "--mode", "sampled", "--skip-untimed-blocks")
    [launch] = run.launches
    assert not right
    assert "results are incomplete" in run.stderr
    assert "results are incomplete" in launch["notes"][0]
    assert launch["sampling"]["skipped_blocks"] > BLOCKS / 2
    full = count(warpsim, "--mode", "timing")[0].launches[0]
    assert launch["metrics"][DURATION] == pytest.approx(full["metrics"][DURATION], rel=0.05)


def test_repeated_launches_reuse_a_time(warpsim):
    run, right = count(warpsim, "--mode", "sampled", launches=6, blocks=40)
    assert right
    assert [launch["sampling"]["reused"] for launch in run.launches] == [False] * 3 + [True] * 3
    assert "the time of an earlier launch" in " ".join(run.stderr.split())


def test_what_if_runs_leave_no_trace_in_the_answers(warpsim):
    run, right = count(warpsim, "--mode", "sampled", "--what-if", blocks=2000)
    assert right
    assert run.launches[0]["what_if"]["baseline"] == run.launches[0]["metrics"][DURATION]


@pytest.mark.release_only
def test_uneven_blocks_get_right_answers_and_times(warpsim, nvcc):
    arguments = [UNEVEN, "pattern=rising,skewed,slow_late,chained", "blocks=3000", "length=3", "reach=8"]
    sampled, full = (warpsim.run(*GPU, "--mode", mode, *arguments) for mode in ("sampled", "timing"))
    assert "RESULT PASS" in sampled.stdout
    assert any(launch["sampling"]["timed_pct"] < 50 for launch in sampled.launches)
    assert [launch["metrics"][DURATION] for launch in sampled.launches] == pytest.approx(
        [launch["metrics"][DURATION] for launch in full.launches], rel=0.08
    )
