#include "report/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "report/bottleneck.h"
#include "report/recording.h"
#include "report/trace_file.h"
#include "report/trimming.h"
#include "report/wording.h"

namespace warpsim {
namespace {

/// What the events are of.
enum Kind : uint8_t { Launches, Copies, Counters, Blocks, Warps, KindCount };
using ByKind = std::array<uint64_t, KindCount>;

/// Those of `samples` that are totals so far, which the trace shows as rates.
constexpr auto byteCounters = std::to_array<std::pair<const char*, const char*>>(
    {{"l2_bytes", "L2 traffic"}, {"dram_read_bytes", "DRAM reads"}, {"dram_write_bytes", "DRAM writes"}});
constexpr size_t counterTracks = byteCounters.size() + 2;

/// Equal shares, but none of more than is wanted. What does not divide goes to those that want least.
std::vector<uint64_t> shareOut(uint64_t total, const std::vector<uint64_t>& wanted) {
  std::vector<size_t> order(wanted.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t each) { return wanted[each]; });
  std::vector<uint64_t> shares(wanted.size());
  for (size_t left = order.size(); const size_t each : order) {
    total -= shares[each] = std::min(wanted[each], (total + left - 1) / left);
    --left;
  }
  return shares;
}

std::string sliceMembers(std::string_view category, std::string_view name, const Json& arguments) {
  return fmt::format(R"("cat":"{}","name":{},"args":{})", category, traceString(name), toCompactJson(arguments));
}

std::string shapeText(const Json& sizes) {
  return fmt::format("({})", fmt::join(sizes.get<std::vector<uint64_t>>(), ", "));
}

std::string blockText(uint64_t linear, const Json& grid) {
  const uint64_t width = grid[0];
  const uint64_t height = grid[1];
  return fmt::format("({}, {}, {})", linear % width, linear / width % height, linear / width / height);
}

/// The members of a slice's `args` that say which instruction it is about.
std::string instructionMembers(const Json& lines, size_t index) {
  const uint64_t ptxLine = lines["ptx_line"][index];
  std::string text = fmt::format("PTX line {}", ptxLine);
  if (lines.contains("sass")) {
    text = lines["sass"][index];
  } else if (lines.contains("ptx") && lines["ptx"].contains("line")) {
    const Json& numbers = lines["ptx"]["line"];
    const auto found = std::lower_bound(numbers.begin(), numbers.end(), ptxLine);
    if (found != numbers.end() && *found == ptxLine) text = lines["ptx"]["text"][found - numbers.begin()];
  }
  std::ranges::replace(text, '\t', ' ');
  std::string members = R"("instruction":)" + traceString(fitted(text.erase(0, text.find_first_not_of(' ')), 120));
  if (const uint64_t line = lines["line"][index]; line != 0) {
    const std::filesystem::path file = lines["files"][lines["file"][index].get<size_t>()].get<std::string>();
    members += R"(,"source":)" + traceString(fmt::format("{}:{}", fitted(file.filename().native(), 80), line));
  }
  return members;
}

/// The first pass over the launches counts the events that each kind wants, and the second makes those it is given.
class TraceBuilder {
 public:
  TraceBuilder(const RunSource& run, const TraceOptions& options)
      : run_(run),
        options_(options),
        gpu_(run.outline.at("gpu")),
        gigahertz_(gpu_["clocks"]["sm"].get<double>() / 1e9) {}

  Omissions write(const TextVisitor& write) {
    const Json none;
    const Json& copies = run_.outline.contains("copies") ? run_.outline["copies"] : none;
    wanted_[Copies] = copies.size();
    run_.forEachLaunch([&](std::string_view json) { count(Json::parse(json)); });
    std::ranges::copy(shareOut(options_.events, {wanted_.begin(), wanted_.end()}), left_.begin());
    timelineShares_ = shareOut(left_[Warps], timelineShares_);
    run_.forEachLaunch([&](std::string_view json) {
      if (take(Launches, 1)) addLaunch(Json::parse(json));
    });
    for (const Json& copy : copies) {
      if (take(Copies, 1)) addCopy(copy);
    }

    const Omissions omitted = omissions();
    std::vector<std::string> notes = {fmt::format("Simulated by warpsim {}, not measured: {}.",
                                                  run_.outline["version"].get<std::string>(),
                                                  gpu_["name"].get<std::string>())};
    if (options_.inCycles) notes.emplace_back("Each nanosecond of this trace is one SM cycle.");
    if (run_.outline["interrupted"] == true) notes.emplace_back("The run was interrupted.");
    if (!run_.outline["errors"].empty()) notes.emplace_back("The run had errors; launches that failed are missing.");
    notes.insert(notes.end(), omitted.begin(), omitted.end());
    std::vector<TraceGroup> groups;
    groups.reserve(groups_.size());
    for (auto& [key, group] : groups_) groups.push_back(std::move(group));
    writeTraceFile(std::move(groups), notes, write);
    return omitted;
  }

 private:
  struct LaunchContext {
    const Json& json;
    uint64_t index;
    uint64_t process;
    int64_t start;  ///< In the trace's units.
  };

  [[nodiscard]] int64_t timeOf(double nanoseconds) const {
    return std::llround(options_.inCycles ? nanoseconds * gigahertz_ : nanoseconds);
  }
  [[nodiscard]] int64_t timeOf(const LaunchContext& launch, uint64_t cycle) const {
    return launch.start + std::llround(options_.inCycles ? cycle : cycle / gigahertz_);
  }

  TraceGroup& group(uint64_t process, Kind kind, const std::string& title, const char* noun) {
    const auto [entry, isNew] = groups_.try_emplace({process, kind, title});
    if (isNew) entry->second = {.title = fmt::format("Process {}: {}", process, title), .noun = noun};
    return entry->second;
  }
  TraceGroup& streams(uint64_t process) { return group(process, Launches, "streams", "Stream"); }

  bool take(Kind kind, uint64_t events) {
    if (events > left_[kind]) return false;
    left_[kind] -= events;
    made_[kind] += events;
    return true;
  }

  [[nodiscard]] uint64_t chosenBlocks(const Json& blocks) const {
    return std::min<uint64_t>(blocks["sm"].size(), options_.blocks);
  }
  /// A value for each sample but the last, and then a 0.
  static uint64_t counterEvents(const Json& samples) { return counterTracks * samples["cycle"].size(); }
  static uint64_t warpEvents(const Json& warps) { return warps["slot"].size() + countIntervals(warps); }

  void count(Json launch) {
    ++wanted_[Launches];
    if (launch.contains("samples")) wanted_[Counters] += counterEvents(launch["samples"]);
    if (launch.contains("blocks")) {
      wanted_[Blocks] += chosenBlocks(launch["blocks"]);
      unchosenBlocks_ |= options_.blocks < launch["blocks"]["sm"].size();
    }
    if (launch["metrics"].contains("gpu__time_duration.sum")) {
      const size_t traced = launch.contains("blocks") ? launch["blocks"]["sm"].size() : 0;
      partlyTraced_ += traced < launch["metrics"].value("launch__grid_size", 0.0);
    }
    if (launch.contains("warps")) {
      unchosenWarps_ |= keepFirstWarps(launch["warps"], options_.warps);
      wanted_[Warps] += timelineShares_.emplace_back(warpEvents(launch["warps"]));
      partlyRecorded_ += launch["warps"]["complete"] == false;
    }
  }

  void addLaunch(Json json) {
    const LaunchView view(json["metrics"], gpu_);
    const auto duration = view.find("gpu__time_duration.sum");
    lacksStarts_ |= !json.contains("start");
    const double start = json.value("start", lastEnd_);
    lastEnd_ = start + duration.value_or(0);
    const LaunchContext launch{json, made_[Launches] - 1, json.value("process", uint64_t{0}), timeOf(start)};

    Json arguments = {{"launch", launch.index},
                      {"grid", shapeText(json["grid"])},
                      {"block", shapeText(json["block"])},
                      {"registers", view["launch__registers_per_thread"]},
                      {"shared_bytes", view["launch__shared_mem_per_block"]},
                      {"mode", json["mode"]},
                      {"bottleneck", duration ? findBottleneck(view).label : "not timed"}};
    streams(launch.process)
        .tracks[json.value("stream", uint64_t{0})]
        .push_back({launch.start, timeOf(lastEnd_),
                    sliceMembers("kernel", fitted(json["kernel"].get<std::string>(), 400), arguments)});
    if (json.contains("samples") && take(Counters, counterEvents(json["samples"]))) addCounters(launch);
    if (json.contains("blocks")) addBlocks(launch);
    if (json.contains("warps")) addWarps(launch, json["warps"]);
  }

  void addCopy(const Json& copy) {
    std::string name = copy["kind"] == "memset" ? "memset" : "copy " + fitted(copy["kind"].get<std::string>(), 40);
    std::ranges::replace(name, '_', ' ');
    streams(copy["process"])
        .tracks[copy["stream"]]
        .push_back(
            {timeOf(copy["start"]), timeOf(copy["end"]), sliceMembers("copy", name, {{"bytes", copy["bytes"]}})});
  }

  void addCounters(const LaunchContext& launch) {
    const Json& samples = launch.json["samples"];
    const auto cycles = samples["cycle"].get<std::vector<uint64_t>>();
    for (size_t next = 1; next < cycles.size(); ++next) {
      const double span = cycles[next] - cycles[next - 1];
      if (span == 0) continue;
      const auto perCycle = [&](const char* total) {
        return (samples[total][next].get<double>() - samples[total][next - 1].get<double>()) / span;
      };
      const auto add = [&](const char* name, const char* unit, double value) {
        streams(launch.process)
            .counters[{name, unit}]
            .push_back({timeOf(launch, cycles[next - 1]), timeOf(launch, cycles[next]), value});
      };
      add("Resident warps", "(all SMs)", samples["warps"][next - 1]);
      add("Warp instructions", "(per cycle)", perCycle("instructions"));
      for (const auto& [total, name] : byteCounters) add(name, "(GB/s)", perCycle(total) * gigahertz_);
    }
  }

  void addBlocks(const LaunchContext& launch) {
    const Json& blocks = launch.json["blocks"];
    const std::string name = traceString(fitted(launch.json["kernel"].get<std::string>(), 40));
    for (size_t block = 0; block < chosenBlocks(blocks) && take(Blocks, 1); ++block) {
      group(launch.process, Blocks, "blocks on SMs", "SM")
          .tracks[blocks["sm"][block]]
          .push_back({timeOf(launch, blocks["start"][block]), timeOf(launch, blocks["end"][block]),
                      fmt::format(R"("cat":"block","name":{},"args":{{"launch":{},"block":"{}"}})", name, launch.index,
                                  blockText(block, launch.json["grid"]))});
    }
  }

  void addWarps(const LaunchContext& launch, Json& warps) {
    const uint64_t share = timelineShares_.at(timelines_++);
    keepFirstWarps(warps, options_.warps);
    if (warpEvents(warps) > share) cutTimeline(warps, share);
    if (warpEvents(warps) > share) cutTimeline(warps, share - warps["slot"].size());
    take(Warps, warpEvents(warps));

    std::vector<std::string> reasons;
    for (const Json& reason : warps["reasons"]) reasons.push_back(traceString(fitted(reason.get<std::string>(), 40)));
    std::map<size_t, std::string> instructions;
    const std::string title =
        fmt::format("warps of SM {}, scheduler {}", warps["sm"].dump(), warps["scheduler"].dump());
    for (size_t warp = 0; warp < warps["slot"].size(); ++warp) {
      uint64_t cycle = warps["first"][warp];
      const std::string name = fmt::format("block {}, warp {}", blockText(warps["block"][warp], launch.json["grid"]),
                                           warps["warp"][warp].dump());
      TraceSlice whole{.start = timeOf(launch, cycle),
                       .members = sliceMembers("warp", name, {{"launch", launch.index}})};
      for (size_t interval = 0; const uint64_t length : warps["cycles"][warp]) {
        const auto [instruction, isNew] = instructions.try_emplace(warps["instruction"][warp][interval]);
        if (isNew) instruction->second = instructionMembers(launch.json["lines"], instruction->first);
        whole.parts.push_back({timeOf(launch, cycle), timeOf(launch, cycle + length),
                               fmt::format(R"("cat":"stall","name":{},"args":{{"cycles":{},{}}})",
                                           reasons[warps["reason"][warp][interval++]], length, instruction->second)});
        cycle += length;
      }
      whole.end = timeOf(launch, cycle);
      group(launch.process, Warps, title, "Slot").tracks[warps["slot"][warp]].push_back(std::move(whole));
    }
  }

  [[nodiscard]] Omissions omissions() const {
    static constexpr std::array<const char*, KindCount> nouns = {"launches", "copies", "values of counters", "blocks",
                                                                 "slices of warps"};
    Omissions omitted;
    for (size_t kind = 0; kind < KindCount; ++kind) {
      if (made_[kind] == wanted_[kind]) continue;
      omitted.push_back(fmt::format("The trace has {} of {} {}; raise --trace-events for more.", countText(made_[kind]),
                                    countText(wanted_[kind]), nouns[kind]));
    }
    if (unchosenBlocks_) {
      omitted.push_back(fmt::format("--trace-blocks keeps {} of a launch.", countedText(options_.blocks, "block")));
    }
    if (unchosenWarps_) {
      omitted.push_back(fmt::format("--trace-warps keeps {} of a launch.", countedText(options_.warps, "warp")));
    }
    if (partlyTraced_ > 0) {
      omitted.push_back(fmt::format("Launches with more blocks than the run traced: {}.", countText(partlyTraced_)));
    }
    if (partlyRecorded_ > 0) {
      omitted.push_back(
          fmt::format("Launches whose warps --record-intervals cut short: {}.", countText(partlyRecorded_)));
    }
    if (wanted_[Copies] >= mostRecordedCopies) {
      omitted.push_back(
          fmt::format("Only each process's first {} copies are recorded.", countText(mostRecordedCopies)));
    }
    if (lacksStarts_) omitted.emplace_back("The results do not say when launches began, so they are laid end to end.");
    return omitted;
  }

  const RunSource& run_;
  const TraceOptions& options_;
  const Json& gpu_;
  double gigahertz_;

  ByKind wanted_{};
  ByKind left_{};
  ByKind made_{};
  std::vector<uint64_t> timelineShares_;  ///< Events, for each launch that has `warps`.
  size_t timelines_ = 0;
  bool unchosenBlocks_ = false;
  bool unchosenWarps_ = false;
  uint64_t partlyTraced_ = 0;
  uint64_t partlyRecorded_ = 0;
  bool lacksStarts_ = false;
  double lastEnd_ = 0;
  std::map<std::tuple<uint64_t, Kind, std::string>, TraceGroup> groups_;
};

}  // namespace

Omissions writeTrace(const RunSource& run, const TraceOptions& options, const TextVisitor& write) {
  return TraceBuilder(run, options).write(write);
}

}  // namespace warpsim
