"""How SASS is chosen, timed and attributed to lines."""

import json
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FMA = "fma.rn.f32 %f0, %f0, %f1, %f1;"

pytestmark = pytest.mark.usefixtures("nvdisasm")


def launch_file(directory, body, threads=32, code="kernel.ptx"):
    """A kernel that loads %f0 to %f7 with 1.5, runs `body`, and stores their sum."""
    loads = "".join(f"ld.volatile.global.f32 %f{i}, [%mine+{4 * i}];\n" for i in range(8))
    total = "".join(f"add.rn.f32 %f0, %f0, %f{i};\n" for i in range(1, 8))
    (directory / "kernel.ptx").write_text(f"""\
.version 8.0
.target sm_90
.address_size 64
.visible .entry kernel(.param .u64 data) {{
.reg .f32 %f<8>; .reg .b32 %r<4>; .reg .b64 %mine; .reg .pred %p;
ld.param.u64 %mine, [data]; mov.u32 %r0, %tid.x; mad.wide.u32 %mine, %r0, 32, %mine;
{loads}{body}
{total}st.global.f32 [%mine], %f0;
}}""")
    launches = [{"kernel": "kernel", "grid": 1, "block": threads, "args": ["data"]}]
    buffers = {"data": {"type": "f32", "size": 32 * threads, "fill": {"constant": 1.5}}}
    (directory / "kernel.yaml").write_text(json.dumps({"code": code, "buffers": buffers, "launches": launches}))
    return directory / "kernel.yaml"


def cycles_per_step(warpsim, step, *settings, threads=32):
    def cycles(steps):
        options = [f"--set={setting}" for setting in ("fetch.prefetch_lines=64", *settings)]
        run = warpsim.run("--isa", "sass", *options, launch_file(warpsim.directory, step * steps, threads))
        return run.launches[0]["metrics"]["gpc__cycles_elapsed.max"]

    return (cycles(56) - cycles(16)) / 40


@pytest.mark.parametrize("latency", [1, 2, 4, 9, 40])
def test_a_dependent_chain_follows_the_configured_latency(warpsim, latency):
    assert cycles_per_step(warpsim, FMA, f"pipes.fp32.latency={latency} cycles") == pytest.approx(latency, rel=0.03)


def test_changing_one_pipe_leaves_the_others_as_compiled(warpsim):
    assert cycles_per_step(warpsim, FMA, "pipes.fp64.latency=50 cycles", "pipes.alu.lanes=8") == 4


@pytest.mark.parametrize("lanes", [16, 64, 128])
def test_independent_instructions_follow_the_configured_rate(warpsim, lanes):
    step = "".join(f"max.f32 %f{i}, %f{i}, %f{(i + 1) % 8};" for i in range(8))
    assert cycles_per_step(warpsim, step, f"pipes.alu.lanes={lanes}") / 8 == pytest.approx(128 / lanes, rel=0.15)


def test_branches_and_wide_multiplies_stall_as_in_the_h100s_samples(warpsim):
    """Those of h100_gemm: 5 cycles past a taken branch's stall count, 9 past BSYNC's, and 2 after IMAD.WIDE."""
    body = "div.rn.f32 %f0, %f0, %f1; mov.b32 %r1, %f0; mad.wide.u32 %mine, %r1, %r0, %mine;"
    lines = warpsim.run("--isa", "sass", "--lines", launch_file(warpsim.directory, body, threads=1)).launches[0][
        "lines"
    ]
    ran = [index for index, count in enumerate(lines["executed"]) if count]

    def after(opcode, reason):
        return {lines["stalls"][reason][then] for first, then in pairwise(ran) if opcode in lines["sass"][first]}

    assert after("BRA", "branch_resolving") == {5}
    assert after("BSYNC", "branch_resolving") == {9}
    assert after("IMAD.WIDE", "dispatch_stall") == {2}


def test_the_report_says_what_the_compiler_assumed(warpsim):
    file = launch_file(warpsim.directory, FMA)
    assert warpsim.run(file).launches[0]["notes"] == []
    assert "pipes.fp32.latency is 4 cycles" in warpsim.run("--set", "pipes.fp32.latency=9 cycles", file).stderr


def test_a_read_before_its_result_is_noticed(warpsim):
    file = launch_file(warpsim.directory, FMA * 4)
    warpsim.run("--check-reads", file)
    run = warpsim.run("--check-reads", "--set", "pipes.fp32.latency=5 cycles", file, status=3)
    assert "before it is ready" in run.stderr


@pytest.mark.parametrize("gpu", ["a100", "h100", "b200", "rtx5090"])
@pytest.mark.parametrize(("scale", "slow"), [("0f3F000000", False), ("0f00000002", True)])
def test_only_an_unusual_division_takes_the_slow_path(warpsim, gpu, scale, slow):
    file = launch_file(warpsim.directory, f"mul.rn.f32 %f0, %f0, {scale}; div.rn.f32 %f0, %f0, %f1;")
    ptx = file.with_suffix(".ptx")
    ptx.write_text(ptx.read_text().replace("sm_90", "sm_80"))
    lines = warpsim.run("--gpu", gpu, "--isa", "sass", "--lines", file).launches[0]["lines"]
    (calls,) = (count for text, count in zip(lines["sass"], lines["threads_executed"], strict=True) if "CALL" in text)
    assert calls == (32 if slow else 0)


@pytest.mark.parametrize("isa", ["ptx", "sass"])
def test_lines_add_up_to_the_launch_and_name_the_source(warpsim, isa):
    source = ROOT / "workloads/demo/saxpy.cu"
    run = warpsim.run("--isa", isa, "--lines", source)
    launch = run.launches[0]
    lines, metrics = launch["lines"], launch["metrics"]
    executed = metrics["smsp__inst_executed.sum"]
    assert sum(lines["executed"]) == executed
    assert sum(lines["sectors"]) == metrics["l1tex__t_sectors.sum"]
    for reason, cycles in lines["stalls"].items():
        ratio = metrics[f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio"]
        assert sum(cycles) == pytest.approx(ratio * executed)
    waits = lines["stalls"]["long_scoreboard"]
    longest = waits.index(max(waits))
    assert Path(lines["files"][lines["file"][longest]]) == source
    assert "x[" in source.read_text().splitlines()[lines["line"][longest] - 1]
    assert lines["ptx_line"][longest] > 0
    assert f"saxpy.cu:{lines['line'][longest]}" in run.stderr
    assert warpsim.run("--isa", isa, source).launches[0]["metrics"] == metrics


def test_auto_falls_back_with_its_reason_and_sass_does_not(warpsim):
    file = launch_file(warpsim.directory, FMA)
    launch = warpsim.run(file).launches[0]
    assert (launch["isa"], launch["machine_code"][:5]) == ("sass", "sm_90")

    without = {"WARPSIM_CUDA": "none"}
    run = warpsim.run(file, env=without)
    assert run.launches[0]["isa"] == "ptx"
    assert "ptxas is turned off" in run.launches[0]["isa_reason"]
    assert "PTX runs in place of SASS" in run.stderr
    refused = warpsim("run", "--isa", "sass", file, env=without)
    assert refused.returncode != 0
    assert "ptxas is turned off" in refused.stderr
    assert "isa_reason" not in warpsim.run("--isa", "ptx", file).launches[0]


@pytest.mark.parametrize(
    ("listed", "altered", "named"),
    [("FFMA ", "FFMA.NEW ", "the modifier .NEW"), ("FFMA ", "FNEW ", "`FNEW"), ("SR_TID.X", "SR_NEW", "SR_NEW")],
)
def test_what_is_not_understood_is_never_guessed(warpsim, nvcc, nvdisasm, listed, altered, named):
    tools = warpsim.directory / "toolkit/bin"
    tools.mkdir(parents=True)
    (tools / "ptxas").symlink_to(nvcc.with_name("ptxas"))
    (tools / "nvdisasm").write_text(f'#!/bin/sh\n"{nvdisasm}" "$@" | sed "s/{listed}/{altered}/"\n')
    (tools / "nvdisasm").chmod(0o755)
    file, env = launch_file(warpsim.directory, FMA), {"WARPSIM_CUDA": str(tools.parent)}
    launch = warpsim.run(file, env=env).launches[0]
    assert launch["isa"] == "ptx"
    assert named in launch["isa_reason"]
    assert named in warpsim.run("--isa", "sass", file, env=env, status=3).stderr


def test_a_launch_file_may_name_a_cubin(warpsim, nvcc):
    file = launch_file(warpsim.directory, FMA, code="kernel.cubin")
    subprocess.run(
        [nvcc.with_name("ptxas"), "-arch=sm_90", "kernel.ptx", "-o", "kernel.cubin"], cwd=file.parent, check=True
    )
    assert warpsim.run(file).launches[0]["isa"] == "sass"
    assert "cannot run on compute capability 10.0" in warpsim("run", "--gpu", "b200", file).stderr
    assert "no PTX" in warpsim("run", "--isa", "ptx", file).stderr


def stalled_at(launch, reason):
    """The opcodes at which warps waited for this reason."""
    lines = launch["lines"]
    return [
        text.split()[text.startswith("@")]
        for text, cycles in zip(lines["sass"], lines["stalls"][reason], strict=True)
        if cycles
    ]


def test_plain_arithmetic_runs_on_past_a_barrier(warpsim):
    """As in the H100's capture, whose samples put the wait at the first instruction with a variable latency."""
    late = "setp.lt.u32 %p, %r0, 32; @%p nanosleep.u32 500; bar.sync 0;"
    after = "mov.u32 %r1, %clock; ld.volatile.global.f32 %f0, [%mine]; st.global.u32 [%mine+4], %r1;"
    launch = warpsim.run("--isa", "sass", "--lines", launch_file(warpsim.directory, late + after, 64)).launches[0]
    (opcode,) = stalled_at(launch, "barrier")
    assert opcode.startswith("LDG")


@pytest.mark.parametrize(("words_apart", "rounds"), [(1, 1), (2, 2), (32, 32)])
def test_a_shared_float_atomic_retries_once_for_each_lane_in_a_bank(warpsim, words_apart, rounds):
    body = f"""{{ .shared .align 4 .f32 sums[1024]; mov.u32 %r1, sums; mad.lo.u32 %r1, %r0, {4 * words_apart}, %r1;
        st.shared.f32 [%r1], %f1; atom.shared.add.f32 %f0, [%r1], %f2; }}"""
    lines = warpsim.run("--isa", "sass", "--lines", launch_file(warpsim.directory, body)).launches[0]["lines"]
    assert [count for text, count in zip(lines["sass"], lines["executed"], strict=True) if "CAST" in text] == [rounds]
