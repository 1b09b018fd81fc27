"""`warpsim compare` and `warpsim run --like`, as users call them. Every "measured" figure here is made up."""

import json
import os
from pathlib import Path

import pytest

from validation.kit import archive

KERNELS = Path(__file__).parents[1] / "runtime/programs/kernels.ptx"
H100 = "NVIDIA H100 80GB HBM3"
SHAPE = {"grid": [2, 1, 1], "block": [32, 1, 1]}


def launch(kernel, ns, hit_rate=50, **members):
    timed = {"gpu__time_duration.sum": ns, "gpc__cycles_elapsed.max": 2 * ns} if ns else {}
    return {"kernel": kernel, **SHAPE, "metrics": {**timed, "lts__t_sector_hit_rate.pct": hit_rate}, **members}


def result(*launches, **members):
    gpu = {"name": H100, "compute_capability": "9.0", "sm": {"count": 132}, "clocks": {"sm": 2e9}, "l2": {"size": 8}}
    return json.dumps({"format": 1, "gpu": gpu, "cache_control": "none", "launches": launches, **members})


def ncu(*launches, gpu=H100, ghz=1.6):
    """Each launch is (kernel, microseconds)."""
    units = {"gpu__time_duration.sum": "us", "lts__t_sector_hit_rate.pct": "%", "device__attribute_display_name": ""}
    units |= {f"{unit}__cycles_elapsed.avg.per_second": "Ghz" for unit in ("gpc", "lts", "dram")}
    rows = [["ID", "Kernel Name", *units], ["", "", *units.values()]]
    rows += [[number, kernel, us, 80, gpu, ghz, 1.5, 2.5] for number, (kernel, us) in enumerate(launches)]
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)


def write_capture(path, *stages):
    launches = [{"kernel": "bump", **SHAPE, "count": 1, "ns": [4000]}]
    point = {"workload": "w", "arguments": {}, "pass": True, "sm_mhz": 1500, "launches": launches}
    device = {"name": H100, "major": 9, "minor": 0, "sm_count": 132}
    smi = [{"gpus": [{"name": H100, "clocks.current.sm [MHz]": "345 MHz", "clocks.current.memory [MHz]": "2000 MHz"}]}]
    points = [{"stage": stage, **point} for stage in stages]
    archive.write(path, {"simulated": True, "device": device, "nvidia_smi": smi, "points": points}, None)


@pytest.fixture
def compare(warpsim, tmp_path):
    def compare(ours, theirs, *options, status=0):
        for name, text in (("r.json", ours), ("m", theirs)):
            if text is not None:
                (tmp_path / name).write_text(text)
        done = warpsim("compare", "r.json", "m", "--json", "out.json", *options)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        output = tmp_path / "out.json"
        return done.stdout + done.stderr, json.loads(output.read_text()) if output.exists() else None

    return compare


@pytest.fixture
def bump(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPSIM_CUDA", "none")
    call = {"kernel": "bump", "grid": 2, "block": 32, "args": ["v"]}
    file = {"code": str(KERNELS), "buffers": {"v": {"type": "u32", "count": 64}}, "launches": [call]}
    (tmp_path / "l.yaml").write_text(json.dumps(file))
    return "l.yaml"


def test_time_cycles_metrics_and_conditions(compare):
    ours = result(launch("a(float const*)", 4000), launch("b()", 3000), launch("c()", None), launch("d()", 1))
    text, document = compare(ours, ncu(("a(const float *)", 5), ("b()", 2), ("c()", 1), ("e()", 1), gpu="Other"))
    first, second = document["launches"]
    assert (first["kernel"], first["simulated_ns"], first["measured_ns"]) == ("a(float const*)", 4000, 5000)
    assert (first["error_pct"], first["cycles_error_pct"], second["error_pct"]) == (20, 0, 50)
    assert first["metrics"] == [{"name": "lts__t_sector_hit_rate.pct", "simulated": 50, "measured": 80}]
    assert document["summary"]["mean_error_pct"] == 35
    assert [row["kernel"] for row in document["untimed"]] == ["c()"]
    assert [[row["kernel"] for row in rows] for rows in document["unmatched"].values()] == [["d()"], ["e()"]]
    words = " ".join(text.split())
    assert "4.00 us 5.00 us -20.0% 8,000 8,000 +0.0%" in words and "lts__t_sector_hit_rate.pct 50 80" in words
    assert all(kernel in text for kernel in ("c()", "d()", "e()"))
    for warning in ("GPU differs", "SM clock differs: 2000 MHz in the run, 1600 MHz", "cache state differs"):
        assert f"warning: the {warning}" in text


def test_equal_conditions_give_no_warning(compare):
    _, document = compare(result(launch("a", 1)), ncu(("a", 1), ghz=1.99), "--measured-cache-control", "none")
    assert document["warnings"] == []


def test_two_results_show_their_timelines_and_what_differs(compare):
    ours = result(launch("a", 100, blocks={"sm": [0, 1], "start": [5, 5], "end": [53, 53]}))
    theirs = result(launch("a", 200, grid=[3, 1, 1], blocks={"sm": [0, 0], "start": [0, 48], "end": [48, 96]}))
    text, document = compare(ours, theirs.replace('"size": 8', '"size": 9'))
    assert f"Simulated |{'█' * 24}{' ' * 24}|" in text and f"Reference |{'▄' * 48}|" in text
    assert "Measured" not in text and document["measured"]["is_simulated"]
    assert "differs in l2.size" in text and "the grid or block differs" in text


def test_a_run_with_failures_is_warned_of(compare):
    text, _ = compare(result(launch("a", 1), errors=[{"message": "a trap"}], interrupted=True), ncu(("a", 1)))
    assert "The first: a trap" in text and "was interrupted" in text


def test_a_simulated_capture_says_so(compare, tmp_path):
    write_capture(tmp_path / "m", "warm")
    text, document = compare(result(launch("bump(int*)", 5000)), None)
    assert "is a simulated capture" in text and "Measured" not in text
    assert (document["measured"]["is_simulated"], document["launches"][0]["error_pct"]) == (True, 25)


def test_a_long_run_lists_its_worst_launches_unless_all_are_asked_for(compare):
    ours, theirs = result(*(launch("a", 1000 + n) for n in range(200))), ncu(*[("a", 1)] * 200)
    text, document = compare(ours, theirs)
    assert len(document["launches"]) == 200 and text.count("1.00 us") == 30 and "+19.9%" in text
    assert compare(ours, theirs, "--all")[0].count("Metrics that differ most") == 200


def test_control_characters_are_spelt_out(compare):
    name = "a\x1b[2J\x9b\u202e"
    text, _ = compare(result(launch(name, 1), launch("b\x07\nc", 1)), ncu((name, 1), gpu="\x1b]0;x"))
    assert text.replace("\n", "").isprintable() and r"a\x1b[2J" in text and r"b\x07\nc" in text


@pytest.mark.parametrize(
    ("ours", "options", "message"),
    [
        (None, [], "r.json: No such file"),
        (ncu(("a", 1)), [], "r.json: this is not a result"),
        ('{"format": 1,\n"launches": [', [], "r.json:2: this is not valid JSON"),
        ('{"format": 2}', [], "r.json: this has format 2"),
        ('{"format": 1}', [], "r.json: launches is missing"),
        (result(launch(7, 1)), [], "r.json: launches[0].kernel is not text"),
        (result(launch("a", float("nan"))), [], "gpu__time_duration.sum is not a number"),
        (result(launch("a", 1, blocks={"sm": [0], "start": [], "end": []})), [], "launches[0].blocks is not"),
        (result(launch("a", 1)), ["--stage", "warm"], "--stage: m is not a capture"),
        (result(launch("a", 1)), ["--bogus"], "see `warpsim compare --help`"),
        (result(launch("a", 1)), ["--json", "absent/out.json"], "absent/out.json: No such file"),
        (result(launch("a", 1)), ["--json", "./m"], "one of the files being compared"),
    ],
    ids=range(12),
)
def test_bad_input_is_explained_and_leaves_the_output_alone(compare, tmp_path, ours, options, message):
    (tmp_path / "out.json").write_text('"old"')
    text, document = compare(ours, ncu(("a", 1)), *options, status=2)
    assert message in text and document == "old"


@pytest.mark.parametrize(
    ("ours", "cause"), [(launch("b", 1), "no launch matches"), (launch("a", None), "--mode timing")]
)
def test_nothing_to_score_is_a_failure(compare, ours, cause):
    text, document = compare(result(ours), ncu(("a", 1)), status=2)
    assert cause in text and document["launches"] == []


@pytest.mark.parametrize("damage", [lambda data: data[:60], lambda data: data[:70] + bytes(20) + data[90:]])
def test_a_damaged_capture_is_explained(compare, tmp_path, damage):
    write_capture(tmp_path / "m", "warm")
    (tmp_path / "m").write_bytes(damage((tmp_path / "m").read_bytes()))
    assert "name an archive" in compare(result(launch("a", 1)), None, status=2)[0]


def test_json_may_have_standard_output_to_itself(compare, warpsim):
    _, document = compare(result(launch("a", 1)), ncu(("a", 1)))
    done = warpsim("compare", "--json", "-", "r.json", "m")
    assert json.loads(done.stdout) == document and "Simulated" in done.stderr


def test_output_that_cannot_be_written_is_explained(compare, warpsim):
    compare(result(launch("a", 1)), ncu(("a", 1)))
    done = warpsim("compare", "r.json", "m", preexec_fn=lambda: os.close(1))
    assert done.returncode == 2 and done.stderr.startswith("warpsim compare: standard output")


def test_the_working_directory_cannot_shadow_the_tool(warpsim, tmp_path):
    for name in ("validation.py", "argparse.py"):
        (tmp_path / name).write_text("raise SystemExit(9)")
    done = warpsim("compare", "--help", env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0 and done.stdout.startswith("usage: warpsim compare")


@pytest.mark.parametrize("command", [["compare"], ["validate"], ["run", "--like", "m", "l.yaml"]])
def test_a_missing_python_is_explained(warpsim, command):
    done = warpsim(*command, env={"PATH": os.devnull})
    assert done.returncode == 2 and "install Python 3.11" in done.stderr


def test_like_removes_the_differences_in_clocks_and_caches(warpsim, compare, tmp_path, bump):
    assert len(compare(json.dumps(warpsim.run(bump).results), ncu(("bump", 3)))[1]["warnings"]) == 4
    run = warpsim.run("--like", "m", bump)
    assert run.results["gpu"]["clocks"].items() >= {"sm": 1.6e9, "l2": 1.5e9, "dram": 2.5e9}.items()
    assert run.results["cache_control"] == "all"
    assert "clocks.sm=1600 MHz" in run.stderr and "--cache-control all" in run.stderr and "warning" not in run.stderr
    assert compare(json.dumps(run.results), None)[1]["warnings"] == []


def test_options_win_over_like_and_another_gpu_is_warned_of(warpsim, tmp_path, bump):
    (tmp_path / "m").write_text(ncu(("bump", 3), gpu="Other"))
    run = warpsim.run("--set", "clocks.sm=1 GHz", "--like", "m", "--cache-control", "none", bump)
    assert run.results["gpu"]["clocks"].items() >= {"sm": 1e9, "l2": 1.5e9, "dram": 2.5e9}.items()
    assert run.results["cache_control"] == "none"
    assert "kept your clocks.sm, --cache-control" in run.stderr and "the GPU differs" in run.stderr


@pytest.mark.parametrize(("stages", "cache"), [(("warm", "cold"), "none"), (("cold",), "all")])
def test_like_a_capture(warpsim, tmp_path, bump, stages, cache):
    write_capture(tmp_path / "c.zip", *stages)
    run = warpsim.run("--like", "c.zip", bump)
    clocks = run.results["gpu"]["clocks"]
    assert (clocks["sm"], clocks["dram"], run.results["cache_control"]) == (1.5e9, 2e9, cache)
    assert "simulated capture" in run.stderr


def test_like_a_result_repeats_it(warpsim, tmp_path, bump):
    first = warpsim.run("--set", "clocks.sm=1234.56789 MHz", "--cache-control", "all", bump)
    (tmp_path / "m").write_text(json.dumps(first.results))
    assert warpsim.run("--like", "m", bump).launches == first.launches


@pytest.mark.parametrize(
    ("text", "message"), [("", "m: the file is empty"), (ncu(("a", 1), ghz=900), "m gives a clock")]
)
def test_like_refuses_a_bad_file_before_running(warpsim, tmp_path, bump, text, message):
    (tmp_path / "m").write_text(text)
    run = warpsim.run("--like", "m", bump, status=2)
    assert f"--like: {message}" in run.stderr and run.results is None


def test_the_results_record_the_programs_arguments(warpsim):
    assert warpsim.run("true", "n=1,2", "+").results["arguments"] == ["n=1,2", "+"]


def test_a_csv_file_of_warpsim_is_not_called_measured(compare):
    text, document = compare(result(launch("a()", 4000)), ncu(("a()", 5), gpu=f"{H100} (simulated)", ghz=2))
    side = document["measured"]
    assert (side["is_simulated"], side["gpu"]["name"], side["cache_control"]) == (True, H100, None)
    assert "Reference" in text and "Measured" not in text and "Nsight" not in text and document["warnings"] == []
