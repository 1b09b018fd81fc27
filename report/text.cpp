#include "report/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>
#include <vector>

#include "report/advice.h"
#include "report/bottleneck.h"
#include "report/launch_text.h"
#include "report/lines.h"
#include "report/wording.h"

namespace warpsim {
namespace {

constexpr size_t mostDetailed = 4;
constexpr size_t mostTableRows = 15;
constexpr size_t mostRemarks = 5;

template <class T>
std::span<const T> firstFew(const std::vector<T>& items, size_t most) {
  return {items.data(), std::min(items.size(), most)};
}

std::string textOf(const Json& object, const char* key) { return object.at(key).get<std::string>(); }

std::string gpuLine(const Json& gpu) {
  const Json& clocks = gpu.at("clocks");
  return wrapped("warpsim: ",
                 fmt::format("{}, {} at {:g} MHz, {} L2 at {:g} MHz, DRAM {}", textOf(gpu, "name"),
                             countedText(gpu.at("sm").at("count"), "SM"), clocks.at("sm").get<double>() / 1e6,
                             bytesText(gpu.at("l2").at("size")), clocks.at("l2").get<double>() / 1e6,
                             rateText(gpu.at("dram").at("bandwidth"))));
}

std::string dimensionsText(const Json& dimensions) {
  auto sizes = dimensions.get<std::vector<uint64_t>>();
  while (sizes.size() > 1 && sizes.back() == 1) sizes.pop_back();
  return fmt::format("{}", fmt::join(sizes, "x"));
}

std::string demandText(const LaunchView& launch) {
  const double shared = launch["launch__shared_mem_per_block"] - launch["launch__shared_mem_per_block_driver"];
  return fmt::format("{} per thread, {} shared memory", countedText(launch["launch__registers_per_thread"], "register"),
                     shared > 0 ? bytesText(shared) : "no");
}

/// Nothing if all were timed in full.
std::string timedText(uint64_t count, uint64_t timed, uint64_t sampled) {
  std::vector<std::string> parts;
  if (timed < count) parts.push_back((timed > 0 ? countText(timed) : "none") + " timed");
  if (sampled > 0) parts.push_back(count == 1 ? "sampled" : countText(sampled) + " sampled");
  return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", "));
}

std::string adviceText(const Json& launch, const Json& gpu) {
  constexpr size_t shown = 3;
  const std::vector<Advice> all = findAdvice(launch, gpu);
  std::vector<std::string> rows;
  for (const Advice& advice : firstFew(all, shown)) {
    rows.push_back(fmt::format("{}, at {}. {} {}", advice.title, advice.place, advice.evidence, advice.remedy));
  }
  return labelledRows("To try", rows);
}

std::string whatIfText(const Json& whatIf, const LaunchView& launch) {
  if (whatIf.contains("refused")) return labelledRow("What if", "not answered: " + textOf(whatIf, "refused"));
  std::vector<std::string> rows;
  for (const Json& change : whatIf.at("changes")) {
    rows.push_back(fmt::format("{:5.2f}x {:>9}  {}", change.at("speedup").get<double>(),
                               timeText(change.at("nanoseconds")), textOf(change, "change")));
  }
  const double baseline = whatIf.at("baseline");
  if (std::abs(baseline / launch["gpu__time_duration.sum"] - 1) > 0.02) {
    rows.push_back(fmt::format("against {}, its time with the GPU to itself", timeText(baseline)));
  }
  return labelledRows("What if", rows);
}

std::string kernelText(const KernelTally& kernel, const Json& gpu, const LaunchReader& launchAt) {
  const LaunchPlace place = kernel.typical();
  const Json launch = launchAt(place.offset);
  const LaunchView view(launch.at("metrics"), gpu);
  std::string text = fmt::format("\n{}\n", fitted(textOf(launch, "kernel"), reportColumns));
  if (kernel.count > 1) {
    std::string line = countText(kernel.count);
    line += timedText(kernel.count, kernel.timed, kernel.sampled);
    if (kernel.timed > 1) {
      const std::string shortest = timeText(kernel.shortest);
      const std::string longest = timeText(kernel.longest);
      line += shortest == longest ? ", each " + shortest : fmt::format(", from {} to {}", shortest, longest);
    }
    text += labelledRow("Launches", fmt::format("{}; below is the program's launch {}", line, place.index));
  }
  text += labelledRow("Launch", fmt::format("grid {}, block {}, {}", dimensionsText(launch.at("grid")),
                                            dimensionsText(launch.at("block")), demandText(view)));
  const std::string code = textOf(launch, "isa") == "sass" ? "SASS for " + textOf(launch, "machine_code") : "PTX";
  text += labelledRow("Code", code) + labelledRow("Mode", modeText(launch)) + launchText(view);
  if (launch.contains("lines"))
    text += labelledRows("Lines", busiestLines(launch.at("lines"))) + adviceText(launch, gpu);
  return launch.contains("what_if") ? text + whatIfText(launch.at("what_if"), view) : text;
}

std::string summaryTable(const std::vector<KernelTally>& kernels, double total, const Json& gpu,
                         const LaunchReader& launchAt) {
  static constexpr size_t nameColumns = 36;
  const auto row = [](const std::string& name, const std::string& launches, const std::string& time,
                      const std::string& mean, const std::string& share, const std::string& bottleneck) {
    return fmt::format("{:{}} {:>9} {:>9} {:>9} {:>6}  {}\n", name, nameColumns, launches, time, mean, share,
                       bottleneck);
  };
  std::string text = '\n' + row("Kernel", "Launches", "Time", "Mean", "Share", "Bottleneck");
  for (const KernelTally& kernel : firstFew(kernels, mostTableRows)) {
    const Json launch = launchAt(kernel.typical().offset);
    const std::string name = fitted(textOf(launch, "kernel"), nameColumns);
    if (kernel.nanoseconds == 0) {
      text += row(name, countText(kernel.count), "-", "-", "-", "not timed");
      continue;
    }
    text += row(name, countText(kernel.count), timeText(kernel.nanoseconds),
                timeText(kernel.nanoseconds / kernel.timed), fmt::format("{:.1f}%", 100 * kernel.nanoseconds / total),
                findBottleneck({launch.at("metrics"), gpu}).label);
  }
  if (kernels.size() > mostTableRows) text += fmt::format("and {} more\n", countText(kernels.size() - mostTableRows));
  return text;
}

std::string remarksText(std::string_view head, const std::vector<std::string>& remarks) {
  std::string lines;
  for (const std::string& remark : firstFew(remarks, mostRemarks)) lines += wrapped(head, remark);
  if (remarks.size() <= mostRemarks) return lines;
  return lines + wrapped(head, fmt::format("and {} more, which --json keeps", countText(remarks.size() - mostRemarks)));
}

/// One line for each kernel or call, since every message was printed in full when it arose.
std::vector<std::string> errorRemarks(const Json& errors) {
  constexpr size_t nameColumns = 50;
  std::vector<std::string> remarks;
  for (const Json& error : errors) {
    const std::string kernel = textOf(error, "kernel");
    const std::string message = textOf(error, "message");
    // A message about no kernel begins with its subject, such as the function that was called.
    const std::string subject = kernel.empty() ? message.substr(0, message.find(": ")) : kernel;
    std::string remark =
        fmt::format("{}: {}; the reason is printed above.", fitted(subject, nameColumns), textOf(error, "kind"));
    if (std::ranges::find(remarks, remark) == remarks.end()) remarks.push_back(std::move(remark));
  }
  return remarks;
}

std::string totalsText(const Json& outline, const LaunchTally& tally) {
  std::string text = tally.count() == 0   ? "No launch finished"
                     : tally.count() == 1 ? "1 launch"
                                          : countText(tally.count()) + " launches";
  text += timedText(tally.count(), tally.timed(), tally.sampled());
  if (tally.timed() > 0) text += fmt::format(", {} of kernel time", timeText(tally.nanoseconds()));
  text += fmt::format("; the run took {:.2f} s.\n", outline.at("host").at("seconds").get<double>());
  if (outline.at("interrupted") == true) text += "Interrupted: this report has only the launches that finished.\n";
  return text;
}

}  // namespace

std::string textReport(const Json& outline, const LaunchTally& tally, const LaunchReader& launchAt) {
  const Json& gpu = outline.at("gpu");
  const std::vector<KernelTally> kernels = tally.kernels();
  std::string text = gpuLine(gpu);
  for (const KernelTally& kernel : firstFew(kernels, mostDetailed)) text += kernelText(kernel, gpu, launchAt);
  if (kernels.size() > 1) text += summaryTable(kernels, tally.nanoseconds(), gpu, launchAt);
  return text + "\n" + remarksText("Note: ", tally.notes()) + totalsText(outline, tally) +
         remarksText("Error: ", errorRemarks(outline.at("errors")));
}

std::string occupancyReport(const Json& gpu, const Json& occupancy) {
  const LaunchView view(occupancy.at("metrics"), gpu);
  std::string text = wrapped("", fmt::format("{}: blocks of {}, {}", textOf(gpu, "name"),
                                             countedText(view["launch__block_size"], "thread"), demandText(view)));
  text += fmt::format("\n  {:14} {}\n", "Resource", "Blocks per SM");
  for (const OccupancyLimit& limit : view.limits()) {
    text += fmt::format("  {:14} {:13.0f}{}\n", limit.resource, limit.blocks,
                        limit.blocks == view.blocksPerSm() ? "  <- limit" : "");
  }
  text += "\n";
  if (view.blocksPerSm() == 0) {
    return text + wrapped("", fmt::format("This block cannot run: it needs more {} than an SM has.", view.limiters()));
  }
  return text + wrapped("", fmt::format("Occupancy {:.3g}%: {} and {:.0f} of {:.0f} warps per SM, limited by {}.",
                                        view["sm__maximum_warps_per_active_cycle_pct"],
                                        countedText(view.blocksPerSm(), "block"),
                                        view["sm__maximum_warps_avg_per_active_cycle"], view.gpu("/sm/max_warps"),
                                        view.limiters()));
}

}  // namespace warpsim
