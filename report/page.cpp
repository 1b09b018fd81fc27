#include "report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "report/advice.h"
#include "report/bottleneck.h"
#include "report/launch_text.h"
#include "report/occupancy_curves.h"
#include "report/result_shape.h"
#include "report/trimming.h"
#include "report/wording.h"

namespace warpsim {
namespace {

/// Leaves room for the sentences of `omitted`.
constexpr size_t pageBytes = 4'850'000;
constexpr size_t mostKernels = 100;
constexpr size_t mostPageRemarks = 50;
constexpr size_t mostTextBytes = 2000;
/// Less than this shows nothing of use.
constexpr size_t leastDetail = 64;

/// With members in order of name and whole numbers without a point, and with no `<` that could end the page's script.
void appendData(std::string& text, const Json& value) {
  if (value.is_object()) {
    std::map<std::string_view, const Json*> members;
    for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) members.emplace(key, &member);
    text += '{';
    for (const auto& [key, member] : members) {
      if (text.back() != '{') text += ',';
      appendData(text, key);
      appendData(text += ':', *member);
    }
    text += '}';
  } else if (value.is_array()) {
    text += '[';
    for (const Json& element : value) appendData(text.back() == '[' ? text : text += ',', element);
    text += ']';
  } else if (value.is_number()) {
    fmt::format_to(std::back_inserter(text), "{}", value.get<double>());
  } else {
    for (const char letter : toCompactJson(value)) {
      text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
    }
  }
}

std::string dataText(const Json& value) {
  std::string text;
  appendData(text, value);
  return text;
}

/// The launch that stands for a kernel.
struct Example {
  uint64_t index = 0;
  std::string json;  ///< As text, which is a tenth of the size.
};

double durationOf(const Json& launch) { return launch.at("metrics").value("gpu__time_duration.sum", 0.0); }

/// For each kernel, the recorded launch nearest in time to its typical one; failing that, the typical one.
std::vector<Example> chooseExamples(const RunSource& run, const std::vector<KernelTally>& kernels) {
  struct Search {
    size_t kernel = 0;
    double typical = 0;
    double distance = std::numeric_limits<double>::infinity();
  };
  std::vector<Example> examples;
  std::map<std::string, Search> searches;
  for (const KernelTally& kernel : kernels) {
    const Json launch = run.launchAt(kernel.typical().offset);
    searches[kernel.symbol] = {.kernel = examples.size(), .typical = durationOf(launch)};
    examples.push_back({kernel.typical().index, dataText(launch)});
  }
  uint64_t count = 0;
  run.forEachLaunch([&](std::string_view json) {
    const uint64_t index = count++;
    // Few launches are recorded, and the others are not worth parsing.
    if (json.find(R"("samples":{)") == std::string_view::npos) return;
    const Json launch = Json::parse(json);
    const auto found = searches.find(launch.at("symbol"));
    if (found == searches.end()) return;
    Search& search = found->second;
    // A later launch wins a tie, since its caches are as warm as they will be.
    if (const double distance = std::abs(durationOf(launch) - search.typical); distance <= search.distance) {
      search.distance = distance;
      examples[search.kernel] = {index, dataText(launch)};
    }
  });
  return examples;
}

Json kernelData(const KernelTally& kernel, const Example& example, const Json& gpuJson, const GpuConfig& gpu) {
  Json launch = Json::parse(example.json);
  const LaunchView view(launch.at("metrics"), gpuJson);
  const OccupancyCurves curves = occupancyCurves(gpu, view);
  const auto curveData = [](const OccupancyCurve& curve) { return Json{{"x", curve.x}, {"warps", curve.warps}}; };
  Json data = {{"count", kernel.count},
               {"timed", kernel.timed},
               {"nanoseconds", kernel.nanoseconds},
               {"shortest", std::min(kernel.shortest, kernel.longest)},
               {"longest", kernel.longest},
               {"index", example.index},
               {"mode", modeText(launch)},
               {"advice", Json::array()},
               {"occupancy",
                {{"block_size", curveData(curves.blockSize)},
                 {"registers", curveData(curves.registers)},
                 {"shared", curveData(curves.shared)}}}};
  if (view.find("gpu__time_duration.sum")) {
    const Bottleneck verdict = findBottleneck(view);
    data["verdict"] = {{"label", verdict.label}, {"sentence", verdict.sentence}};
  }
  for (const Advice& advice : findAdvice(launch, gpuJson)) {
    data["advice"].push_back({{"kind", advice.kind},
                              {"title", advice.title},
                              {"evidence", advice.evidence},
                              {"remedy", advice.remedy},
                              {"instructions", advice.instructions},
                              {"place", advice.place}});
  }
  data["launch"] = std::move(launch);
  return data;
}

struct FittedKernel {
  std::string json;  ///< Empty if nothing fits.
  std::string omission;
};

/// The kernel with the most detail that fits in `room` bytes.
FittedKernel fit(Json kernel, size_t room) {
  const std::string name = fitted(kernel["launch"]["kernel"].get<std::string>(), 60);
  std::string whole = dataText(kernel);
  if (whole.size() <= room) return {std::move(whole), ""};

  const bool shortened = shortenTexts(kernel, mostTextBytes);
  const auto tryDetail = [&](size_t detail) {
    Json trimmed = kernel;
    std::vector<std::string> phrases = trimKernel(trimmed, detail);
    if (shortened) phrases.push_back(fmt::format("only the first {} bytes of long texts", countText(mostTextBytes)));
    return FittedKernel{dataText(trimmed), fmt::format("Of {}, the page has {}.", name, fmt::join(phrases, "; "))};
  };
  FittedKernel best = tryDetail(0);
  if (best.json.size() > room) return {"", fmt::format("{} is too large for the page.", name)};
  // Bisects, by ratio, to within a tenth.
  for (double fits = leastDetail, tooMuch = room; tooMuch > 1.1 * fits;) {
    const double detail = std::sqrt(fits * tooMuch);
    FittedKernel attempt = tryDetail(static_cast<size_t>(detail));
    (attempt.json.size() <= room ? fits : tooMuch) = detail;
    if (attempt.json.size() <= room) best = std::move(attempt);
  }
  return best;
}

/// Half of the room is shared equally, and half by time. What a kernel does not need goes to the others.
std::vector<FittedKernel> fitKernels(const RunSource& run, const std::vector<KernelTally>& kernels, size_t room) {
  const Json& gpuJson = run.outline.at("gpu");
  const GpuConfig gpu = reportedGpu(gpuJson);
  const std::vector<Example> examples = chooseExamples(run, kernels);
  std::vector<double> weights;
  weights.reserve(kernels.size());
  for (const KernelTally& kernel : kernels) {
    weights.push_back(1.0 / kernels.size() + kernel.nanoseconds / std::max(run.tally.nanoseconds(), 1.0));
  }
  std::vector<size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t each) { return examples[each].json.size() / weights[each]; });

  std::vector<FittedKernel> fittedKernels(kernels.size());
  double weightLeft = std::reduce(weights.begin(), weights.end());
  for (const size_t each : order) {
    const auto share = static_cast<size_t>(room * std::min(weights[each] / weightLeft, 1.0));
    fittedKernels[each] = fit(kernelData(kernels[each], examples[each], gpuJson, gpu), share);
    room -= fittedKernels[each].json.size();
    weightLeft -= weights[each];
  }
  return fittedKernels;
}

Json remarksData(Json remarks, std::string_view noun, Omissions& omitted) {
  if (remarks.size() > mostPageRemarks) {
    omitted.push_back(
        fmt::format("Only the first {} of {} are shown.", mostPageRemarks, countedText(remarks.size(), noun)));
    remarks.erase(remarks.begin() + mostPageRemarks, remarks.end());
  }
  if (shortenTexts(remarks, mostTextBytes)) {
    omitted.push_back(fmt::format("Long {}s are cut to {} bytes.", noun, countText(mostTextBytes)));
  }
  return remarks;
}

/// All but `kernels` and `omitted`.
Json runData(const RunSource& run, Omissions& omitted) {
  Json data = {{"launch_count", run.tally.count()},
               {"timed_count", run.tally.timed()},
               {"nanoseconds", run.tally.nanoseconds()},
               {"arguments", remarksData(run.outline.at("arguments"), "argument", omitted)},
               {"errors", remarksData(run.outline.at("errors"), "error", omitted)},
               {"notes", remarksData(run.tally.notes(), "note", omitted)}};
  for (const char* name : {"version", "gpu", "cache_control", "interrupted"}) data[name] = run.outline.at(name);
  for (const StallReason& reason : stallReasons()) {
    data["stall_reasons"].push_back({{"name", reason.name}, {"meaning", reason.meaning}});
  }
  return data;
}

}  // namespace

Omissions writePage(const RunSource& run, std::string_view assembledPage, const TextVisitor& write) {
  Omissions omitted;
  std::vector<KernelTally> kernels = run.tally.kernels();
  if (kernels.size() > mostKernels) {
    omitted.push_back(
        fmt::format("Only the {} kernels that took longest are shown, of {}.", mostKernels, countText(kernels.size())));
    kernels.resize(mostKernels);
  }
  std::string data = dataText(runData(run, omitted));
  data.pop_back();

  data += R"(,"kernels":[)";
  const size_t room = pageBytes - std::min(pageBytes, assembledPage.size() + data.size());
  for (const FittedKernel& kernel : fitKernels(run, kernels, room)) {
    if (!kernel.json.empty()) data.append(data.back() == '[' ? "" : ",").append(kernel.json);
    if (!kernel.omission.empty()) omitted.push_back(kernel.omission);
  }
  data += R"(],"omitted":)" + dataText(omitted) + '}';

  const size_t mark = assembledPage.find(pageDataMark);
  write(assembledPage.substr(0, mark));
  write(data);
  write(assembledPage.substr(mark + pageDataMark.size()));
  return omitted;
}

}  // namespace warpsim
