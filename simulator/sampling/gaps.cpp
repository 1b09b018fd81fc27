// How the sampler runs a gap's blocks.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "simulator/counter_sums.h"
#include "simulator/gpu/chip.h"
#include "simulator/sampling/block_sampler.h"

namespace warpsim {
namespace {

/// When blocks are skipped, one in so many still runs, to show that the work stays the same. It is prime, so that the
/// probes do not keep to one column of a grid.
constexpr uint64_t probedOneIn = 61;
/// If DRAM could carry all of a kernel's traffic to L2 in this share of its time, L2's contents hardly matter to it.
constexpr double idleDramShare = 0.1;

uint64_t sectorsAtL2(const MemoryCounters& counters) {
  return std::reduce(counters.l2Sectors.begin(), counters.l2Sectors.end());
}

}  // namespace

/// One that is larger than any that was timed, or slow enough to end after all that follow it.
bool BlockSampler::isUnusual(const BlockWork& work) const {
  constexpr uint64_t slack = 16;
  const auto exceeds = [](uint64_t value, uint64_t largest) { return 2 * value > 3 * largest + slack; };
  if (exceeds(work.instructions, largest_.instructions) || exceeds(work.longestWarp, largest_.longestWarp) ||
      exceeds(work.lines, largest_.lines + slack)) {
    return true;
  }
  const BlockRun& usual = stretches_.back().ended;
  const double lives =
      static_cast<double>(work.longestWarp * usual.blocks) / static_cast<double>(usual.work.longestWarp + 1);
  const double wavesLeft =
      static_cast<double>(launch_.blocks() - launch_.blocksDispatched) / static_cast<double>(wave_);
  constexpr double ordinaryLives = 1.25;
  return lives > ordinaryLives + wavesLeft;
}

/// Unless it ran, the cluster has had no effect.
BlockSampler::Outcome BlockSampler::tryCluster(bool hostRuns) {
  // Room for branches, and for warps that wait for others of their block.
  const uint64_t budget = (8 * largest_.instructions + 4096) * launch_.grid->clusterBlocks();
  trial_->begin(budget, hostRuns && traits_->signalsGlobal);
  untimed_->nextBlock = launch_.blocksDispatched;
  untimed_->blocksDone = launch_.blocksDone;
  untimed_->start(cluster_);
  Outcome outcome = Outcome::Unusual;
  try {
    while (!untimed_->run(cluster_)) {
    }
    if (!isUnusual(trial_->findings().largest)) return Outcome::Ran;
  } catch (const KernelFault&) {  // NOLINT(bugprone-empty-catch): it comes again when the cluster is timed.
  } catch (const Trial::Stop stop) {
    const auto hasWorked = [this](const auto& block) { return isUnusual(block->work()); };
    if (stop != Trial::Stop::OutOfInstructions) {
      obstacle_ = stop == Trial::Stop::WroteTooMuch ? "a block writes too much to be taken back"
                                                    : "the kernel may be talking to the host";
      outcome = Outcome::Impossible;
    } else if (std::ranges::none_of(cluster_.blocks, hasWorked)) {
      outcome = Outcome::Waited;
    }
  }
  trial_->undo();
  return outcome;
}

/// Takes up to so many blocks from the dispatcher, and says what stopped it.
BlockSampler::Outcome BlockSampler::runWave(BlockRun& run, uint64_t blocks, bool hostRuns) {
  const uint32_t size = launch_.grid->clusterBlocks();
  const bool maySkip = launch_.result.launch.skipsUntimedBlocks && !traits_->pollsGlobal;
  const uint64_t timedSectors = sectorsAtL2(spanStart_.memory);
  const TimedStretch& latest = stretches_.back();
  const bool needsWarming = static_cast<double>(sectorsAtL2(latest.memory)) * dramCyclesPerSector_ >
                            idleDramShare * static_cast<double>(latest.cycles);

  InstructionCounters counters;
  uint64_t ran = 0;
  uint64_t dramSectors = 0;
  Outcome outcome = Outcome::Ran;
  for (; run.blocks < blocks; run.blocks += size, launch_.blocksDispatched += size, launch_.blocksDone += size) {
    // Blocks run until L2 has turned over, since only then does it write back as it will for the rest of the launch.
    const bool isWarm = !needsWarming || (timedSectors + warmedSectors_) * sectorBytes > 3 * config_.l2.bytes;
    if (maySkip && isWarm && ran != 0 && launch_.blocksDispatched / size % probedOneIn != 0) continue;
    const InstructionCounters before = untimed_->counters;
    outcome = tryCluster(hostRuns);
    if (outcome != Outcome::Ran) break;
    accumulate(counters, untimed_->counters);
    subtract(counters, before);
    run.work += trial_->findings().work;
    warmedSectors_ += trial_->findings().sectors;
    dramSectors += trial_->keep();
    ran += size;
  }
  if (ran == run.blocks && ran != 0) {
    run.dramCycles = static_cast<double>(dramSectors) * dramCyclesPerSector_ / static_cast<double>(ran);
  } else if (ran != 0) {
    const double others = static_cast<double>(run.blocks - ran) / static_cast<double>(ran);
    accumulate(counters, counters, others);
    accumulate(run.work, run.work, others);
    skippedBlocks_ += run.blocks - ran;
  }
  accumulate(untimedCounters_, counters);
  untimedWork_ += run.work;
  launch_.workSize += run.work.size();
  untimedBlocks_ += run.blocks;
  return outcome;
}

/// Like blocks are joined, so that the list stays short.
void BlockSampler::addUntimed(const BlockRun& run) {
  launch_.untimedCycles += std::llround(priceOf(run, stretches_).cycles);
  if (!estimated_.empty() && estimated_.back().gap == gaps_.size() - 1) {
    BlockRun& last = estimated_.back().run;
    constexpr double alike = 0.02;
    const auto isNear = [](double ours, double theirs) { return std::abs(ours - theirs) <= alike * theirs; };
    if (std::ranges::equal(run.profile(), last.profile(), isNear) && run.position - last.position < alike &&
        std::abs(run.dramCycles.value_or(0) - last.dramCycles.value_or(0)) <=
            alike * stretches_.back().cyclesPerBlock()) {
      last.blocks += run.blocks;
      last.work += run.work;
      return;
    }
  }
  estimated_.push_back({run, gaps_.size() - 1});
}

BlockSampler::Outcome BlockSampler::makeGap(Cycle now, bool hostRuns) {
  if (!trial_) {
    trial_.emplace(config_, memory_, options_, chip_.memorySystem(), false);
    untimed_.emplace(*launch_.grid, config_, memory_, options_, now, &*trial_);
  }
  chip_.settle();
  const uint64_t first = launch_.blocksDispatched;
  const uint64_t end = first + longestGap();
  // As many blocks as a stretch has, so that their mean is as steady.
  const uint64_t together = std::max<uint64_t>(stretches_.back().ended.blocks / wave_, 1) * wave_;
  Outcome outcome = Outcome::Ran;
  while (outcome == Outcome::Ran && launch_.blocksDispatched < end) {
    BlockRun run{.position = static_cast<double>(launch_.blocksDispatched) / static_cast<double>(launch_.blocks())};
    const bool isFirst = launch_.blocksDispatched == first;
    outcome = runWave(run, std::min(together, end - launch_.blocksDispatched), hostRuns);
    if (run.blocks == 0) break;
    if (isFirst) gaps_.push_back({now, longestLife_});
    if (heldUntil_ && !workFactors_) {
      workFactors_ = stretches_.back().ended.profile();
      std::ranges::transform(*workFactors_, run.profile(), workFactors_->begin(), std::divides());
    }
    run.factors = workFactors_.value_or(run.factors);
    addUntimed(run);
    lastDramCycles_ = run.dramCycles;
    if (std::ranges::none_of(stretches_, [&run](const TimedStretch& stretch) { return stretch.isLike(run); })) break;
  }
  if (outcome == Outcome::Unusual) awaitedBlock_ = launch_.grid->blockInTurn(launch_.blocksDispatched);
  givenUp_ = outcome == Outcome::Impossible;
  if (launch_.blocksDispatched == first) return outcome;

  settling_ = true;
  lastGap_ = launch_.blocksDispatched - first;
  // The traces are of the blocks whose times need no estimate.
  std::vector<BlockTrace>& traces = launch_.result.blocks;
  traces.resize(std::min<uint64_t>(traces.size(), launch_.grid->blockInTurn(first)));
  return Outcome::Ran;
}

}  // namespace warpsim
