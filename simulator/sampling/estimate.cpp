// How the sampler completes a launch's time and counters.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "simulator/counter_sums.h"
#include "simulator/sampling/block_sampler.h"

namespace warpsim {
namespace {

/// Blocks that poll each other can lock into several steady rates, and an emptied GPU may start again at another.
/// Chains of them came out 0% to 16% from full timing as L2's latency was varied.
constexpr double pollingError = 0.1;

double moreBy(uint64_t untimed, uint64_t timed) {
  return timed != 0 ? static_cast<double>(untimed) / static_cast<double>(timed) : 0;
}

}  // namespace

/// What follows from the blocks' work grows with that. What depends on time or on L2 goes on at the stretches' rates.
void BlockSampler::estimateCounters(const std::vector<Price>& prices) {
  LaunchResult& result = launch_.result;
  SmCounters byTime = result.sm;
  std::vector<double> cycles(stretches_.size());
  for (const Price& price : prices) {
    for (size_t stretch = 0; stretch < cycles.size(); ++stretch) {
      cycles[stretch] += price.cycles * price.weights[stretch];
    }
  }
  MemoryCounters byLines = result.memory;
  for (size_t index = 0; const TimedStretch& stretch : stretches_) {
    const double times = cycles[index++] / static_cast<double>(stretch.cycles);
    accumulate(byTime, stretch.sm, times);
    accumulate(result.memory, stretch.memory, times);
  }
  for (const Estimated& estimated : estimated_) {
    if (!estimated.disturbed) continue;
    accumulate(byTime, estimated.disturbed->sm, -1);
    accumulate(result.memory, estimated.disturbed->memory, -1);
  }

  const double moreWork = moreBy(untimedWork_.instructions, timed_.work.instructions);
  const double moreLines = moreBy(untimedWork_.lines, timed_.work.lines);
  const SmCounters timed = result.sm;
  SmCounters& sm = result.sm;
  accumulate(sm, timed, moreWork);
  // The untimed blocks' own counts are exact, except for how long their warps waited.
  if (timed.instructions.polls + untimedCounters_.polls == 0) {
    sm.instructions = timed.instructions;
    accumulate(sm.instructions, untimedCounters_);
  }
  sm.global = timed.global;
  accumulate(sm.global, timed.global, moreLines);
  sm.activeCycles = byTime.activeCycles;
  sm.stalls = byTime.stalls;
  sm.stalls[Stall::Selected] = sm.instructions.warpInstructions;
  sm.warpCycles = std::reduce(sm.stalls.begin(), sm.stalls.end());

  // The SMs' requests are work, and L2's hits are a share of those.
  accumulate(byLines, byLines, timed_.work.lines != 0 ? moreLines : moreWork);
  for (size_t kind = 0; kind < byLines.l2Sectors.size(); ++kind) {
    const double hitRate = std::min(moreBy(result.memory.l2SectorHits.at(kind), result.memory.l2Sectors.at(kind)), 1.0);
    result.memory.l2Sectors.at(kind) = byLines.l2Sectors.at(kind);
    result.memory.l2SectorHits.at(kind) = std::llround(hitRate * static_cast<double>(byLines.l2Sectors.at(kind)));
  }
  for (LineCounters& line : result.lines) {
    const LineCounters once = line;
    accumulate(line, once, moreWork);
  }
}

int64_t BlockSampler::finish() {
  LaunchResult& result = launch_.result;
  if (untimedBlocks_ == 0 && estimated_.empty()) {
    result.whyInFull = obstacle_;
    return 0;
  }
  std::vector<Price> prices;
  std::vector<double> delays(gaps_.size());
  double error = 0;
  for (const Estimated& estimated : estimated_) {
    Price price = priceOf(estimated.run, stretches_);
    if (const auto& disturbed = estimated.disturbed) {
      // Blocks that were half done at either end of the span count by their part.
      price.cycles *= static_cast<double>(disturbed->cycles) / disturbed->cyclesPerBlock() /
                      static_cast<double>(estimated.run.blocks);
      delays[estimated.gap] -= static_cast<double>(disturbed->cycles);
    }
    delays[estimated.gap] += price.cycles;
    error += std::max(price.error, workFactors_ ? pollingError * price.cycles : 0);
    prices.push_back(std::move(price));
  }
  std::inclusive_scan(delays.begin(), delays.end(), delays.begin());
  const Cycle lastEnd = std::ranges::max(gaps_, {}, &Gap::lastEnd).lastEnd;
  double end = 0;
  for (size_t index = 0; index < gaps_.size(); ++index) {
    if (gaps_[index].lastEnd != 0) end = std::max(end, static_cast<double>(gaps_[index].lastEnd) + delays[index]);
  }
  const double delay = end - static_cast<double>(lastEnd);
  // A slow block that ends the launch ran partly without the neighbours that would have slowed it further.
  error += std::abs(delays.back() - delay) / 2;

  const uint64_t timedInstructions = result.sm.instructions.warpInstructions;
  estimateCounters(prices);
  const double cycles = end - static_cast<double>(result.start);
  result.sm.activeCycles = std::min<uint64_t>(result.sm.activeCycles, std::llround(cycles) * config_.sm.count);
  result.sampling = {.timedBlocks = launch_.blocks() - untimedBlocks_,
                     .skippedBlocks = skippedBlocks_,
                     .timedShare = moreBy(timedInstructions, result.sm.instructions.warpInstructions),
                     .error = error / cycles};
  return std::llround(delay);
}

}  // namespace warpsim
