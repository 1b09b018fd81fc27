#include "simulator/sampling/repeats.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simulator/counter_sums.h"
#include "simulator/gpu/chip.h"
#include "simulator/gpu/untimed_run.h"
#include "simulator/sampling/limits.h"

namespace warpsim {
namespace {

/// Launches behave alike within this share of each figure, and their times agree within this one.
constexpr double signatureTolerance = 0.02;
constexpr double timeTolerance = 0.03;
constexpr size_t mostFamilies = 1024;
constexpr size_t mostBehaviours = 16;
constexpr uint64_t reusesBeforeFirstCheck = 8;

double difference(double first, double second, double scale = 0) {
  return std::abs(first - second) / std::max({first, second, scale, 1.0});
}

}  // namespace

Repeats::Key Repeats::keyOf(const Launch& launch) {
  const Dim3 cluster = launch.cluster.value_or(Dim3{});
  return {launch.kernel.get(),
          {launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z, cluster.x,
           cluster.y, cluster.z, launch.dynamicSharedBytes, launch.occupancy.blocksPerSm,
           launch.occupancy.carveOutBytes, launch.flushCaches ? 1U : 0U}};
}

std::pair<Repeats::Behaviour*, double> Repeats::match(Family& family, const Signature& signature) {
  std::pair<Behaviour*, double> best(nullptr, signatureTolerance);
  const Trial::Findings& ours = signature.findings;
  for (Behaviour& behaviour : family.behaviours) {
    if (family.byParameters && behaviour.signature.parameters != signature.parameters) continue;
    const Trial::Findings& theirs = behaviour.signature.findings;
    const double distance = std::max({
        difference(ours.work.instructions, theirs.work.instructions),
        difference(ours.work.lines, theirs.work.lines),
        difference(ours.work.writtenLines, theirs.work.writtenLines),
        difference(ours.work.longestWarp, theirs.work.longestWarp),
        difference(ours.largest.longestWarp, theirs.largest.longestWarp) / 2,
        difference(ours.moment, theirs.moment),
        difference(ours.sectors, theirs.sectors),
        difference(ours.coldSectors, theirs.coldSectors, ours.sectors),
        difference(ours.bankPasses, theirs.bankPasses),
    });
    if (distance <= best.second) best = {&behaviour, distance};
  }
  return best;
}

bool Repeats::reuse(RunningLaunch& launch, Chip& chip, bool hostRuns) {
  LaunchResult& result = launch.result;
  pending_.reset();
  const auto found = families_.find(keyOf(result.launch));
  if (found == families_.end() || !found->second.triable) return false;
  Family& family = found->second;
  const CodeTraits traits = traitsOf(launch.grid->code());
  family.triable = whyAlwaysTimed(traits, options_.sanitize).empty();
  if (!family.triable) return false;

  chip.settle();
  Trial trial(config_, memory_, options_, chip.memorySystem(), true);
  trial.begin(4 * family.mostInstructions + 100'000, hostRuns && traits.signalsGlobal);
  try {
    const InstructionCounters counters =
        runUntimed(*launch.grid, config_, memory_, options_, launch.firstDispatch, &trial);
    pending_ = {trial.findings(), counters, result.launch.parameters, result.start};
  } catch (const KernelFault&) {  // It comes again when the launch is timed, unless it waits for the host.
    family.triable = false;
  } catch (const Trial::Stop stop) {
    family.triable = stop == Trial::Stop::OutOfInstructions;
  }
  // Whether the launch is small is known only now.
  if (pending_ && result.launch.mode == Mode::Auto && pending_->findings.work.size() < largeLaunch) pending_.reset();
  const auto [behaviour, distance] = pending_ ? match(family, *pending_) : std::pair(nullptr, 0.0);
  if (behaviour == nullptr || !behaviour->confirmed || behaviour->reusesUntilCheck == 0 || result.launch.recording.on) {
    trial.undo();
    return false;
  }

  const LaunchResult& timed = behaviour->timed;
  const Cycle cycles = timed.end - timed.start;
  ++behaviour->reuses;
  --behaviour->reusesUntilCheck;
  // As L2 fills with what earlier launches wrote, later ones pay for writing it back.
  const uint64_t dramSectors = trial.keep();
  if (!behaviour->dramSectors) behaviour->dramSectors = dramSectors;
  const double peakSectors =
      static_cast<double>(cycles) / config_.clocks.smHertz * config_.dram.bytesPerSecond / sectorBytes;
  if (difference(dramSectors, *behaviour->dramSectors, peakSectors) > timeTolerance) behaviour->reusesUntilCheck = 0;

  result.end = result.start + cycles;
  // A launch of another stream would find no room until this one's last wave.
  const uint64_t wave = uint64_t{config_.sm.count} * result.launch.occupancy.blocksPerSm;
  chip.holdBlocks(result.start + cycles - cycles / divideUp(launch.blocks(), wave));
  result.sm = timed.sm;
  // A warp that waits spins for longer when it is timed, so only the difference between the trials carries over.
  accumulate(result.sm.instructions, std::exchange(pending_, std::nullopt)->instructions);
  accumulate(result.sm.instructions, behaviour->signature.instructions, -1);
  result.memory = timed.memory;
  if (result.launch.countsLines) result.lines = timed.lines;
  result.sampling = {.timedShare = 0,
                     .error = behaviour->disagreement + distance + timed.sampling.value_or(Sampling{}).error,
                     .reused = true};
  return true;
}

void Repeats::remember(const LaunchResult& result, bool ranAlone) {
  const std::optional<Signature> signature = std::exchange(pending_, std::nullopt);
  if (result.sampling && result.sampling->reused) return;
  const uint64_t instructions = result.sm.instructions.warpInstructions;
  if (families_.size() == mostFamilies) families_.clear();
  Family& family = families_[keyOf(result.launch)];
  family.kernel = result.launch.kernel;
  family.mostInstructions = std::max(family.mostInstructions, instructions);
  // Running all its blocks would take longer than sampling it again.
  if (result.sampling && result.sampling->skippedBlocks != 0) family.triable = false;
  if (!ranAlone) family.behaviours.clear();
  if (!signature || signature->start != result.start || !ranAlone) return;

  Behaviour* behaviour = match(family, *signature).first;
  if (behaviour == nullptr) {
    if (family.behaviours.size() == mostBehaviours) family.behaviours.erase(family.behaviours.begin());
    behaviour = &family.behaviours.emplace_back();
  } else {
    behaviour->disagreement = difference(result.end - result.start, behaviour->timed.end - behaviour->timed.start);
    behaviour->confirmed = behaviour->disagreement <= timeTolerance;
    family.byParameters |= !behaviour->confirmed && behaviour->signature.parameters != signature->parameters;
    behaviour->reusesUntilCheck = std::max(reusesBeforeFirstCheck, 2 * behaviour->reuses);
  }
  behaviour->signature = *signature;
  behaviour->timed = {.start = result.start,
                      .end = result.end,
                      .sm = result.sm,
                      .memory = result.memory,
                      .lines = result.lines,
                      .sampling = result.sampling};
  behaviour->dramSectors.reset();
}

}  // namespace warpsim
