#include "cli/run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "cli/prepare.h"
#include "cli/run_child.h"
#include "cli/run_like.h"
#include "cli/run_program.h"
#include "frontend/binary/demangle.h"
#include "frontend/toolchain/files.h"
#include "report/results.h"
#include "report/text.h"
#include "runtime/launch_filter.h"
#include "runtime/reporter.h"
#include "simulator/error.h"

namespace warpsim {
namespace {

constexpr int failedLaunchStatus = 3;

void checkCommand(const RunOptions& options) {
  const std::vector<std::string>& command = options.command;
  // Nsight Compute's option takes a value, and `yes` is a program that never ends.
  if (options.settings.selection.killAfterLast && (command.front() == "yes" || command.front() == "no")) {
    throw Error(fmt::format("--kill: the option takes no value; remove '{}'", command.front()));
  }
}

void checkRecording(const RecordingOptions& recording, const SmConfig& sm) {
  if (recording.sm >= sm.count) {
    throw Error(fmt::format("--record-sm: the GPU has no SM {}; choose from 0 to {}", recording.sm, sm.count - 1));
  }
  if (recording.scheduler >= sm.subCores) {
    throw Error(fmt::format("--record-scheduler: an SM has no such scheduler; choose from 0 to {}", sm.subCores - 1));
  }
}

Mode modeOf(const RunOptions& options) {
  if (options.mode == "auto") return Mode::Auto;
  if (options.mode == "sampled") return Mode::Sampled;
  if (options.settings.skipsUntimedBlocks) {
    throw Error(fmt::format("--skip-untimed-blocks: --mode {} samples no launch; use --mode sampled", options.mode));
  }
  return options.mode == "timing" ? Mode::Timing : Mode::Functional;
}

RunSettings resolveSettings(const RunOptions& options) {
  RunSettings settings = options.settings;
  settings.recording.on |= options.outputs.showsRecording();
  if (settings.selection.killAfterLast && !settings.selection.count) {
    throw Error("--kill: no launch is the last one; add --launch-count");
  }
  const LaunchFilter checksPattern(settings.selection);
  settings.gpu = options.gpu.load();
  settings.decoding.isa = options.isa == "auto" ? Isa::Auto : (options.isa == "ptx" ? Isa::Ptx : Isa::Sass);
  settings.mode = modeOf(options);
  settings.flushCaches = options.cacheControl == "all";
  if (!options.like.empty()) takeConditions(options.like, options.gpu, !options.cacheControl.empty(), settings);
  settings.decoding.keepsPtxText = settings.recording.on;
  if (settings.whatIf && settings.mode == Mode::Functional)
    throw Error("--what-if: nothing is timed; leave out --mode functional");
  checkRecording(settings.recording, settings.gpu.sm);
  return settings;
}

/// Any of the program's arguments may name a file that it reads.
std::vector<std::filesystem::path> inputsOf(const RunOptions& options) {
  std::vector<std::filesystem::path> inputs(options.command.begin(), options.command.end());
  inputs.insert(inputs.end(), {options.gpu.nameOrFile, options.like});
  return inputs;
}

void explainSignal(int signal) {
  if (isatty(STDERR_FILENO) != 0) std::fputs(eraseLine, stderr);
  printDiagnostic("note", fmt::format("the program was stopped by signal {} ({}); the launches that finished are kept",
                                      signal, strsignal(signal)));
  if (signal == SIGSEGV) printDiagnostic("note", "a common cause is host code that dereferences a cudaMalloc pointer");
}

/// Filters that select nothing are usually mistyped.
void explainEmptySelection(const LaunchTally& launches) {
  if (launches.timed() > 0) return;
  constexpr size_t shown = 10;
  std::set<std::string> names;
  for (const KernelTally& kernel : launches.kernels()) {
    if (names.size() < shown) names.insert(functionBaseName(kernel.symbol));
  }
  if (names.empty()) return;
  printDiagnostic("warning", fmt::format("the filters selected none of the {} launches; their kernels include {}",
                                         launches.count(), fmt::join(names, ", ")));
}

}  // namespace

int run(const RunOptions& options) {
  checkCommand(options);
  const RunSettings settings = resolveSettings(options);
  const RunOutputs outputs(options.outputs, inputsOf(options));
  const Program program = prepareProgram(options.command, options.nvccFlags, settings);
  if (options.prepareOnly) {
    describeProgram(options, settings.gpu);
    return 0;
  }

  const auto start = std::chrono::steady_clock::now();
  const TemporaryDirectory scratch;
  const Handover handover = Handover::create(scratch.path(), settings);
  const ChildEnd end = runChild([&] { return program(handover); }, scratch.path());
  if (end.signal != 0) explainSignal(end.signal);

  LaunchTally launches;
  Json errors = Json::array();
  handover.collect(launches, errors);
  if (settings.mode != Mode::Functional) explainEmptySelection(launches);
  const bool failed = !errors.empty();
  const RunSummary summary{.interrupted = end.signal != 0,
                           .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
                           .cpuSeconds = end.cpuSeconds + static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
                           .flushedCaches = settings.flushCaches,
                           .arguments = {options.command.begin() + 1, options.command.end()}};
  Json outline = resultsOutline(settings.gpu, std::move(errors), summary);
  if (settings.recording.on) outline["copies"] = handover.copies();
  const RunSource source{outline, launches, [&](uint64_t offset) { return handover.launchAt(offset); },
                         [&](const TextVisitor& visit) { handover.forEachLaunch(launches, visit); }};
  std::fputs(textReport(outline, launches, source.launchAt).c_str(), stderr);
  if (!outputs.write(source)) return wrongCallStatus;
  return end.status == 0 && failed ? failedLaunchStatus : end.status;
}

}  // namespace warpsim
