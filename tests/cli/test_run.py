"""The options, streams, signals and exit status of `warpsim run`. None of this needs the CUDA Toolkit."""

import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[1] / "runtime/programs/kernels.ptx"
DURATION = "gpu__time_duration.sum"


def write_launches(directory, *kernels):
    calls = [{"kernel": name, "grid": 1, "block": 32, "args": [] if name == "idle" else ["v"]} for name in kernels]
    file = {"code": str(KERNELS), "buffers": {"v": {"type": "u32", "count": 32}}, "launches": calls}
    (directory / "l.yaml").write_text(json.dumps(file))
    return "l.yaml"


@pytest.fixture(autouse=True)
def no_toolkit(monkeypatch):
    monkeypatch.setenv("WARPSIM_CUDA", "none")


@pytest.fixture
def five(tmp_path):
    return write_launches(tmp_path, "bump", "idle", "bump", "bump", "idle")


def test_the_results_document(warpsim, five):
    run = warpsim.run("--gpu", "a100", "--set", "sm.count=97", five)
    assert run.results["format"] == 1
    assert run.results["gpu"]["sm"]["count"] == 97
    assert run.results["host"]["seconds"] > 0 and run.results["host"]["cpu_seconds"] > 0
    first = run.launches[0]
    assert (first["kernel"], first["symbol"]) == ("bump(unsigned int*)", "_Z4bumpPj")
    assert (first["grid"], first["block"], first["isa"], first["mode"]) == ([1, 1, 1], [32, 1, 1], "ptx", "timing")
    assert run.stdout == ""
    assert "bump" in run.stderr


@pytest.mark.parametrize(
    ("options", "timed"),
    [
        ([], "TTTTT"),
        (["--mode", "functional"], "-----"),
        (["--kernel", "um"], "T-TT-"),
        (["--kernel", "regex:^idle$"], "-T--T"),
        (["--launch-skip", 1, "--launch-count", 2], "-TT--"),
        (["--kernel", "bump", "--launch-skip", 1, "--launch-count", 1], "--T--"),
        (["--first-of-each"], "TT---"),
        (["--kernel", "idle", "--launch-count", 1, "--kill"], "-T"),
    ],
)
def test_filters_choose_the_timed_launches(warpsim, five, options, timed):
    launches = warpsim.run(*options, five).launches
    assert "".join("T" if launch["mode"] == "timing" else "-" for launch in launches) == timed
    assert [DURATION in launch["metrics"] for launch in launches] == [mark == "T" for mark in timed]


def test_a_filter_that_selects_nothing_lists_the_kernels(warpsim, five):
    assert "selected none of the 5 launches; their kernels include bump, idle" in warpsim.run("--kernel=x", five).stderr


@pytest.mark.parametrize(("control", "bytes_read"), [("none", [128, 0]), ("all", [128, 128])])
def test_cache_control(warpsim, tmp_path, control, bytes_read):
    launches = warpsim.run("--cache-control", control, write_launches(tmp_path, "bump", "bump")).launches
    assert [launch["metrics"]["dram__bytes_read.sum"] for launch in launches] == bytes_read


def test_pretended_registers_and_blocks_change_occupancy(warpsim, five):
    metrics = warpsim.run("--registers", 128, "--max-blocks-per-sm", 3, five).launches[0]["metrics"]
    assert metrics["launch__registers_per_thread"] == 128
    assert metrics["launch__occupancy_limit_registers"] == 65536 // (128 * 32)
    assert metrics["sm__maximum_warps_per_active_cycle_pct"] == pytest.approx(100 * 3 / 64)


def test_threads_and_window_do_not_change_the_results(warpsim, five):
    run = warpsim.run("--threads", 4, "--window", 7, five)
    assert run.launches == warpsim.run(five).launches


def test_the_program_keeps_its_arguments_streams_and_status(warpsim):
    words = ["--gpu", "", "[a,b]", "--", "config", "-h", "a b"]
    run = warpsim.run(
        "--", "sh", "-c", 'cat; printf "<%s>" "$@"; echo oops >&2; exit 7', "sh", *words, input="in", status=7
    )
    assert run.stdout == "in" + "".join(f"<{word}>" for word in words)
    assert run.stderr.startswith("oops\n")
    assert run.launches == []


def test_json_to_standard_output(warpsim, five):
    assert len(json.loads(warpsim("run", "--json", "-", five).stdout)["launches"]) == 5


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "PROGRAM"),
        (["--gup", "true"], "--gup"),
        (["--mode", "fast", "true"], "--mode"),
        (["--mode", "timing", "--skip-untimed-blocks", "true"], "use --mode sampled"),
        (["--threads", 0, "true"], "--threads"),
        (["--launch-skip", -1, "true"], "--launch-skip"),
        (["--registers", 256, "true"], "--registers"),
        (["--kernel", "(", "true"], "not a regular expression"),
        (["--kill", "true"], "--launch-count"),
        (["--launch-count", 1, "--kill", "no", "true"], "takes no value"),
        (["--set", "sm.cuont=1", "true"], "sm.count"),
        (["--gpu", "h1000", "true"], "h100"),
        (["--nvcc-flags", "-O3", "true"], "not a .cu file"),
        (["absent"], "no such"),
        (["absent.yaml"], "absent.yaml"),
        (["absent.yaml", "--mode"], "put options before it"),
        (["."], "not an executable"),
        ([KERNELS], "launch file"),
        ([KERNELS.with_name("api.cu")], "nvcc"),
    ],
)
def test_a_wrong_call_gives_status_2_and_a_reason(warpsim, arguments, said):
    run = warpsim.run(*arguments, status=2)
    assert said in run.stderr
    assert run.results is None


def test_a_script_without_an_interpreter_is_explained(warpsim, tmp_path):
    (tmp_path / "script").write_text("echo hello\n")
    (tmp_path / "script").chmod(0o755)
    assert "#!" in warpsim.run("script", status=2).stderr


@pytest.mark.parametrize("target", ["absent/out.json", "."])
def test_an_unwritable_json_file_is_refused_before_the_run(warpsim, target):
    done = warpsim("run", "--json", target, "echo", "ran")
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{target}: " in done.stderr


@pytest.fixture
def endless(warpsim, tmp_path):
    """Starts a run whose third launch never ends, and returns once the first two have."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    started = []

    def start(stderr):
        launches = write_launches(tmp_path, "idle", "idle", "await")
        # A shell's background job ignores Ctrl-C, and so would all that it starts.
        outputs = [word for kind in ("json", "html", "csv", "trace") for word in (f"--{kind}", f"out.{kind}")]
        command = ["env", "--default-signal=INT", warpsim.program, "run", *outputs, launches]
        environment = {**os.environ, "TMPDIR": str(scratch)}
        process = subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=stderr, start_new_session=True)
        started.append(process)
        while sum(log.read_text().count('"symbol"') for log in scratch.glob("*/log")) < 2:
            assert process.poll() is None
            time.sleep(0.02)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_ctrl_c_keeps_the_finished_launches(endless, tmp_path, send, number):
    process = endless(subprocess.PIPE)
    send(process.pid, number)
    stderr = process.communicate()[1].decode()
    assert process.returncode == 128 + number
    assert len(json.loads((tmp_path / "out.json").read_text())["launches"]) == 2
    assert all("idle" in (tmp_path / f"out.{kind}").read_text() for kind in ("html", "csv", "trace"))
    assert "idle" in stderr and "\r" not in stderr
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_long_run_shows_progress_on_a_terminal(endless):
    terminal, device = pty.openpty()
    endless(device)
    os.close(device)
    shown = b""
    while b"blocks" not in shown:
        shown += os.read(terminal, 1000)
    os.close(terminal)
    assert b"launch 3, await: 0 of 1 blocks" in shown
