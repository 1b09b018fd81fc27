// Made-up counters in; metrics worked by hand, and the text, out.
#include <doctest/doctest.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "report/bottleneck.h"
#include "report/results.h"
#include "report/text.h"
#include "simulator/config/load.h"
#include "simulator/server.h"

namespace warpsim {
namespace {

/// Round numbers: a cycle is a nanosecond.
const GpuConfig& gpu() {
  static const GpuConfig config =
      loadConfig("h100", {"sm.count=100", "clocks.sm=1GHz", "clocks.l2=1GHz", "dram.bandwidth=1TB/s", "l2.slices=80",
                          "launch.start_time=1us", "launch.end_time=0", "launch.block_latency=250 cycles",
                          "l2.atomic_time=1cycle", "launch.blocks_per_cycle=1"});
  return config;
}

/// 100 us with 32 warps on every SM, which mostly wait for memory and keep no unit busy.
LaunchResult quietLaunch(const std::string& name = "saxpy(float*)") {
  auto kernel = std::make_shared<Kernel>();
  kernel->symbol = kernel->name = name;
  kernel->registersPerThread = 64;
  LaunchResult result;
  result.launch = {.kernel = kernel, .grid = {800}, .block = {256}, .demand = {256, 64}};
  result.launch.occupancy = computeOccupancy(gpu(), result.launch.demand);
  result.start = 5000;
  result.end = 105'000;
  SmCounters& sm = result.sm;
  sm.instructions = {4'000'000, 120'000'000, 100'000'000, 1000, 250};
  sm.activeCycles = 10'000'000;
  sm.warpCycles = 320'000'000;
  sm.stalls[Stall::Selected] = 4'000'000;
  sm.stalls[Stall::Wait] = 16'000'000;
  sm.stalls[Stall::LongScoreboard] = 300'000'000;
  sm.pipePasses[Pipe::Alu] = 1'000'000;
  sm.global[AccessKind::Load] = {200'000, 800'000, 200'000};
  result.memory.l2Sectors[AccessKind::Load] = 600'000;
  result.memory.l2SectorHits[AccessKind::Load] = 300'000;
  result.memory.dramSectorsRead = 300'000;
  return result;
}

Json launchJson(const LaunchResult& result) { return Json::parse(LaunchRecorder(gpu()).record(result).json); }

Json metricsOf(const LaunchResult& result) { return launchJson(result)["metrics"]; }

std::string bottleneckOf(const LaunchResult& result) {
  return findBottleneck({metricsOf(result), gpuJson(gpu())}).label;
}

std::string reportOf(const std::vector<LaunchResult>& launches, const Json& errors = {}, bool interrupted = false) {
  LaunchTally tally;
  for (const LaunchResult& launch : launches)
    tally.add(Json::parse(LaunchRecorder(gpu()).record(launch).digest), tally.count());
  return textReport(resultsOutline(gpu(), errors, {interrupted}), tally,
                    [&](uint64_t index) { return launchJson(launches.at(index)); });
}

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

TEST_CASE("metrics follow from the counters") {
  const Json metrics = metricsOf(quietLaunch());
  CHECK(metrics.at("gpu__time_duration.sum") == 100'000);
  CHECK(metrics.at("launch__waves_per_multiprocessor") == 2);
  CHECK(metrics.at("sm__maximum_warps_per_active_cycle_pct") == 50);
  CHECK(metrics.at("sm__warps_active.avg.pct_of_peak_sustained_active") == 50);
  CHECK(metrics.at("sm__inst_executed.avg.per_cycle_active") == 0.4);
  CHECK(metrics.at("smsp__issue_active.avg.pct_of_peak_sustained_active") == 10);
  CHECK(metrics.at("sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_active") == 5);
  CHECK(metrics.at("smsp__thread_inst_executed_per_inst_executed.ratio") == 30);
  CHECK(metrics.at("smsp__sass_average_branch_targets_threads_uniform.pct") == 75);
  CHECK(metrics.at("l1tex__t_sector_hit_rate.pct") == 25);
  CHECK(metrics.at("lts__t_sector_hit_rate.pct") == 50);
  CHECK(metrics.at("dram__bytes_read.sum") == 9'600'000);
  CHECK(metrics.at("gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed").get<double>() == doctest::Approx(9.6));

  double stalls = 0;
  for (const StallReason& reason : stallReasons()) stalls += metrics.at(reason.metric()).get<double>();
  CHECK(stalls == 80);
  CHECK(metrics.at("smsp__average_warp_latency_per_inst_issued.ratio") == 80);
  CHECK(metrics.at("smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio") == 75);
}

TEST_CASE("what is unknown is absent") {
  LaunchResult result = quietLaunch();
  SUBCASE("nothing was counted") {
    result.sm = {};
    result.memory = {};
    result.end = result.start;
  }
  SUBCASE("the launch was not timed") {
    result.launch.mode = Mode::Functional;
    CHECK(metricsOf(result).at("smsp__inst_executed.sum") == 4'000'000);
    CHECK_FALSE(metricsOf(result).contains("gpu__time_duration.sum"));
  }
  CHECK_FALSE(metricsOf(result).contains("lts__t_sector_hit_rate.pct"));
  CHECK_FALSE(has(toJsonText(metricsOf(result)), "null"));
  CHECK_FALSE(has(reportOf({result}), "nan"));
}

TEST_CASE("the bottleneck follows the evidence") {
  LaunchResult result = quietLaunch();
  SmCounters& sm = result.sm;
  std::string expected;
  const auto when = [&](const char* label, auto change) {
    SUBCASE(label) {
      change();
      expected = label;
    }
  };
  when("memory latency", [] {});
  when("launch cost", [&] { result.end = result.start + 1900; });
  when("DRAM bandwidth", [&] { result.memory.dramSectorsRead = 2'800'000; });
  when("L2 bandwidth", [&] { result.memory.l2DataTicks = 7'000'000 * ticksPerCycle; });
  when("L1 bandwidth", [&] { sm.l1Cycles = 9'000'000; });
  when("bank conflicts", [&] { sm.shared[AccessKind::Load] = {1'000'000, sm.l1Cycles = 9'000'000, 8'000'000}; });
  when("shared memory bandwidth", [&] { sm.shared[AccessKind::Load] = {9'000'000, sm.l1Cycles = 9'000'000, 0}; });
  when("issue rate", [&] { sm.instructions.warpInstructions = 36'000'000; });
  when("FP32 arithmetic", [&] {
    sm.instructions.warpInstructions = 38'000'000;
    sm.pipePasses[Pipe::Fp32] = 36'000'000;
  });
  const auto tensorTicks = [](double share) { return static_cast<uint64_t>(share * 4e7 * ticksPerCycle); };
  when("warp matrix rate", [&] { sm.tensorTicks = tensorTicks(0.55); });
  when("matrix supply", [&] {
    sm.tensorTicks = tensorTicks(0.55);
    sm.tensorSharedBytes = 1000;
  });
  when("tensor cores", [&] {
    sm.tensorTicks = tensorTicks(0.8);
    sm.tensorSharedBytes = 1000;
  });
  when("too small a grid", [&] { result.launch.grid = {10}; });
  SUBCASE("a lone warp is bound by its waits") {
    result.launch.grid = {1};
    result.launch.demand.threads = 1;
    sm.activeCycles = 100'000;
    sm.instructions.warpInstructions = 1000;
    expected = "memory latency";
  }
  when("block turnover", [&] { result.launch.grid = {90'000}; });
  when("atomics", [&] { result.memory.l2Sectors[AccessKind::Reduction] = 200'000; });
  when("uneven work", [&] { sm.activeCycles = 3'000'000; });
  when("barriers", [&] { std::swap(sm.stalls[Stall::Barrier], sm.stalls[Stall::LongScoreboard]); });
  when("instruction latency", [&] { std::swap(sm.stalls[Stall::Wait], sm.stalls[Stall::LongScoreboard]); });
  CHECK(bottleneckOf(result) == expected);
}

TEST_CASE("many launches make a short report of 100 columns") {
  std::vector<LaunchResult> launches;
  for (int i = 0; i < 200; ++i) {
    LaunchResult result = quietLaunch("kernel" + std::to_string(i % 40) + std::string(300, 'x'));
    if (i % 40 == 39) result.end *= 10;
    launches.push_back(result);
  }
  const std::string text = reportOf(launches);
  CHECK(std::ranges::count(text, '\n') < 110);
  CHECK(text.find("\nkernel") == text.find("\nkernel39"));
  CHECK(has(text, "200 launches"));
  CHECK(has(text, "limited by registers"));
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) CHECK(line.size() <= 100);
}

TEST_CASE("the launch that is shown is the median by time") {
  std::vector<LaunchResult> launches;
  for (const Cycle cycles : {30'000, 10'000, 20'000, 10'000, 12'000}) {
    launches.push_back(quietLaunch());
    launches.back().end = launches.back().start + cycles;
  }
  CHECK(has(reportOf(launches), "5, from 10 us to 30 us; below is the program's launch 2\n"));
}

TEST_CASE("a tally does not grow with the launches") {
  LaunchTally tally;
  Json digest = Json::parse(LaunchRecorder(gpu()).record(quietLaunch()).digest);
  for (int i = 0; i < 10'000; ++i) {
    digest["nanoseconds"] = 10'000 + i;
    tally.add(digest, i);
  }
  const KernelTally kernel = tally.kernels().at(0);
  CHECK(kernel.bands.size() < 75);
  CHECK(tally.notes().size() == 1);
  CHECK(kernel.typical().index == doctest::Approx(5811).epsilon(0.03));  // The root of (1 + 4) / 2 is 1.5811.
}

TEST_CASE("the text reconciles its figures") {
  LaunchResult result = quietLaunch();
  result.end = result.start + 4000;
  result.sm = {.instructions = {1'234'567}};
  result.sm.global[AccessKind::Load] = {500, 2000};
  result.sm.global[AccessKind::Store] = {100, 3200};
  result.memory = {.dramSectorsRead = 75'000};
  result.launch.grid = {300};
  const std::string text = reportOf({result});
  CHECK(has(text, "DRAM is at 80% of its peak while blocks run (60% over the whole"));
  CHECK(has(text, "DRAM 60% of peak"));
  CHECK(has(text, "1,234,567 warp instructions"));
  CHECK(has(text, "the GPU 400; the grid has 300"));
  CHECK(has(text, "stores are uncoalesced at 32 sectors"));
}

TEST_CASE("JSON is indented, but an array of numbers takes one line") {
  CHECK(toJsonText(Json::parse(R"({"a\\":[1,2.0],"b":[{},"\",[:"],"c":[],"d":[[3],{"e":null}]})")) == R"({
  "a\\": [1, 2.0],
  "b": [
    {},
    "\",[:"
  ],
  "c": [],
  "d": [
    [3],
    {
      "e": null
    }
  ]
}
)");
}

TEST_CASE("a document written in pieces is the one written whole") {
  LaunchResult result = quietLaunch("a \"launches\": [");
  result.blocks = {{7, 5010, 5100}, {9, 5020, 5300}};
  CHECK(toCompactJson(launchJson(result)["blocks"]) == R"({"sm":[7,9],"start":[10,20],"end":[100,300]})");
  CHECK(metricsOf(result).at("gpu__time_duration.sum").is_number_float());
  CHECK(metricsOf(result).at("gpc__cycles_elapsed.max").is_number_unsigned());

  const Json outline = resultsOutline(gpu(), {}, {});
  Json whole = outline;
  for (int count = 0; count < 3; ++count) {
    const auto forEachLaunch = [&](const TextVisitor& visit) {
      for (const Json& launch : whole.at("launches")) visit(toCompactJson(launch));
    };
    std::string text;
    writeResults(outline, forEachLaunch, [&](std::string_view piece) { text += piece; });
    CHECK(text == toJsonText(whole));
    whole["launches"].push_back(launchJson(result));
  }
}

TEST_CASE("errors and interruptions are reported, and names cannot drive the terminal") {
  const std::string name = "a\x1b[2J\xc2\x9b\xff";
  const Json errors = {errorJson({name, "wild access"}), errorJson({name, "another"}),
                       errorJson({"", "cudaGraph\aCreate: not implemented", true})};
  const std::string text = reportOf({quietLaunch(name)}, errors, true);
  CHECK(
      text.ends_with("finished.\nError: a?[2J?\ufffd: failed; the reason is printed above.\n"
                     "Error: cudaGraph?Create: unsupported; the reason is printed above.\n"));
  CHECK(has(text, "Interrupted"));
  CHECK_FALSE(has(text, "\x1b"));
  CHECK(has(reportOf({}), "No launch finished"));
}

TEST_CASE("the reference page names every metric") {
  std::ostringstream page;
  page << std::ifstream(WARPSIM_SOURCE_DIR "/docs/metrics.md").rdbuf();
  const Json metrics = metricsOf(quietLaunch());
  for (const auto& metric : metrics.items()) {
    const std::string& name = metric.key();
    if (has(name, "_op_") || has(name, "_stalled_")) continue;  // Given as patterns.
    CHECK_MESSAGE(has(page.str(), "`" + name.substr(0, name.find('.'))), name);
  }
  for (const StallReason& reason : stallReasons()) CHECK(has(page.str(), "`" + std::string(reason.name) + "`"));
}

}  // namespace
}  // namespace warpsim
