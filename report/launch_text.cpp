#include "report/launch_text.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>
#include <vector>

#include "report/bottleneck.h"
#include "report/wording.h"

namespace warpsim {
namespace {

using Lines = std::vector<std::string>;

std::string instructionsLine(const LaunchView& launch) {
  std::string line = countedText(launch["smsp__inst_executed.sum"], "warp instruction");
  if (const auto threads = launch.find("smsp__thread_inst_executed_per_inst_executed.ratio")) {
    line += fmt::format(", {:.3g} of 32 threads active", *threads);
  }
  if (const auto ipc = launch.find("sm__inst_executed.avg.per_cycle_active")) {
    line += fmt::format(", IPC {:.2f} of {:.0f} per SM", *ipc, launch.gpu("/sm/sub_cores"));
  }
  return line;
}

std::string timeLine(const LaunchView& launch, double duration) {
  std::string line = timeText(duration) + ", " + countedText(launch["gpc__cycles_elapsed.max"], "cycle");
  const double fixed = launch.fixedNanoseconds();
  if (fixed > 0.01 * duration) line += fmt::format(", with {} of fixed launch cost", timeText(fixed));
  return line;
}

Lines occupancyLines(const LaunchView& launch) {
  const auto achieved = launch.find("sm__warps_active.avg.pct_of_peak_sustained_active");
  const double possible = launch["sm__maximum_warps_per_active_cycle_pct"];
  const double waves = launch["launch__waves_per_multiprocessor"];
  const double blocks = launch.blocksPerSm();
  return {
      fmt::format("{}{:.0f}% possible{}", achieved ? fmt::format("{:.0f}% achieved, ", *achieved) : "", possible,
                  possible < 100 ? ", limited by " + launch.limiters() : ""),
      fmt::format("an SM can hold {} of {}, the GPU {}; the grid {}", countedText(blocks, "block"),
                  countedText(std::ceil(launch["launch__block_size"] / warpLanes), "warp"),
                  countText(blocks * launch.gpu("/sm/count")),
                  waves < 1 ? "has " + countText(launch["launch__grid_size"]) : fmt::format("is {:.2f} waves", waves)),
  };
}

std::string busyLine(const LaunchView& launch) {
  const auto busy = [&](const std::string& unit) {
    return launch[unit + "throughput.avg.pct_of_peak_sustained_elapsed"];
  };
  return fmt::format("compute {:.0f}%, L1 and shared memory {:.0f}%, L2 {:.0f}%, DRAM {:.0f}% of peak", busy("sm__"),
                     busy("l1tex__"), busy("lts__"), busy("gpu__dram_"));
}

Lines stallLines(const LaunchView& launch) {
  constexpr size_t mostLines = 5;
  constexpr size_t barColumns = 12;
  Lines lines;
  for (const StallShare& share : launch.stalls()) {
    if (lines.size() == mostLines || share.percent < 2) break;
    const StallReason& reason = stallReasons()[share.stall];
    const std::string bar(std::lround(share.percent * barColumns / 100), '#');
    lines.push_back(
        fmt::format("{:.<{}} {:3.0f}% {} ({})", bar, barColumns, share.percent, reason.meaning, reason.name));
  }
  return lines;
}

void addL1Lines(Lines& lines, const LaunchView& launch, std::string_view space) {
  Lines parts;
  for (const auto& [op, noun] :
       {std::pair{"ld", "load"}, {"st", "store"}, {"atom", "atomic"}, {"red", "atomic reduction"}}) {
    const double requests = launch[fmt::format("l1tex__t_requests_pipe_lsu_mem_{}_op_{}.sum", space, op)];
    const double sectors = launch[fmt::format("l1tex__t_sectors_pipe_lsu_mem_{}_op_{}.sum", space, op)];
    if (requests == 0) continue;
    const std::string each = fmt::format("{:.3g}", sectors / requests);
    parts.push_back(fmt::format("{} of {} sector{}", countedText(requests, noun), each, each == "1" ? "" : "s"));
  }
  if (!parts.empty()) lines.push_back(fmt::format("{:7} {}", space, fmt::join(parts, ", ")));
}

Lines memoryLines(const LaunchView& launch) {
  Lines lines;
  addL1Lines(lines, launch, "global");
  addL1Lines(lines, launch, "local");
  if (launch["l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"] > 0) {
    Lines parts;
    for (const auto& [op, noun] : {std::pair{"ld", "load"}, {"st", "store"}, {"atom", "atomic"}}) {
      const double requests = launch[fmt::format("smsp__inst_executed_op_shared_{}.sum", op)];
      if (requests > 0) parts.push_back(countedText(requests, noun));
    }
    parts.push_back(countedText(launch["l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"], "bank conflict"));
    lines.push_back(fmt::format("shared  {}", fmt::join(parts, ", ")));
  }
  for (const auto& [cache, unit] : {std::pair{"L1", "l1tex"}, {"L2", "lts"}}) {
    if (const auto hits = launch.find(fmt::format("{}__t_sector_hit_rate.pct", unit))) {
      const double sectors = launch[fmt::format("{}__t_sectors.sum", unit)];
      lines.push_back(fmt::format("{:7} {} accessed, {:.0f}% hits", cache, bytesText(sectors * sectorBytes), *hits));
    }
  }
  if (lines.empty()) return {"no accesses"};
  const double written = launch["dram__bytes_write.sum"];
  const bool keptInL2 = written == 0 && launch["lts__t_sectors_srcunit_tex_op_write.sum"] > 0;
  lines.push_back(fmt::format("DRAM    {} read, {} written{}, {}", bytesText(launch["dram__bytes_read.sum"]),
                              bytesText(written), keptInL2 ? " (the stores are still in L2)" : "",
                              rateText(launch["dram__bytes.sum.per_second"])));
  return lines;
}

std::vector<std::string> unitLines(const LaunchView& launch) {
  std::vector<std::string> lines;
  if (const auto busy = launch.find("sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed")) {
    double operations = 0;
    for (const char* kind : {"fp64", "tf32", "fp16", "fp8", "fp4"}) {
      operations += launch[fmt::format("warpsim__tensor_ops_{}.sum", kind)];
    }
    lines.push_back(fmt::format("tensor cores {:.0f}% of peak, {:.4g} TFLOP/s", *busy,
                                operations / launch["gpu__time_duration.sum"] / 1e3));
  }
  if (const auto busy = launch.find("sm__pipe_tma_cycles_active.avg.pct_of_peak_sustained_elapsed")) {
    lines.push_back(fmt::format("copy engines {:.0f}% busy, {} loaded, {} stored", *busy,
                                bytesText(launch["l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld.sum"]),
                                bytesText(launch["l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_st.sum"] +
                                          launch["l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_red.sum"])));
  }
  if (const double size = launch["launch__cluster_size"]; size > 1) {
    lines.push_back(fmt::format("clusters of {:.0f} blocks, of which the GPU holds {}; {} between their blocks", size,
                                countText(launch["launch__cluster_max_active"]),
                                bytesText(launch["warpsim__cluster_peer_bytes.sum"])));
  }
  return lines;
}

}  // namespace

std::string labelledRow(std::string_view label, std::string_view text) {
  return wrapped(fmt::format("  {:12}", label), text);
}

std::string labelledRows(std::string_view label, const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += labelledRow(std::exchange(label, ""), line);
  return text;
}

std::string modeText(const Json& launch) {
  const auto mode = launch.at("mode").get<std::string>();
  if (launch.contains("why_in_full")) {
    return fmt::format("{}, in full, since {}", mode == "sampled" ? "sampled, but timed" : mode,
                       launch.at("why_in_full").get<std::string>());
  }
  if (!launch.contains("sampling")) return mode == "timing" ? "timing, in full" : mode;
  const Json& sampling = launch.at("sampling");
  const uint64_t skipped = sampling.at("skipped_blocks");
  std::string text = sampling.at("reused") == true ? "sampled: it has the time of an earlier launch that behaved alike"
                                                   : fmt::format("sampled: {:.3g}% of its instructions timed",
                                                                 sampling.at("timed_pct").get<double>());
  if (skipped != 0) text += fmt::format(", {} not run", countedText(skipped, "block"));
  return text + fmt::format("; likely within {:.1f}% of full timing", sampling.at("error_pct").get<double>());
}

std::string launchText(const LaunchView& launch) {
  const auto duration = launch.find("gpu__time_duration.sum");
  const std::string work =
      labelledRow("Work", instructionsLine(launch)) + labelledRows("Occupancy", occupancyLines(launch));
  if (!duration) return labelledRow("Time", "not timed") + work;
  return labelledRow("Time", timeLine(launch, *duration)) + labelledRow("Bottleneck", findBottleneck(launch).sentence) +
         work + labelledRow("Busy", busyLine(launch)) + labelledRows("Units", unitLines(launch)) +
         labelledRows("Warp time", stallLines(launch)) + labelledRows("Memory", memoryLines(launch));
}

}  // namespace warpsim
