#include "simulator/sampling/pricing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace warpsim {
namespace {

/// Blocks are alike within this share of their work, and this share of their time in DRAM's.
constexpr double workTolerance = 0.1;
constexpr double dramTolerance = 0.06;

double squared(double value) { return value * value; }

WorkProfile workRatios(const BlockRun& run, const TimedStretch& stretch) {
  WorkProfile ratios = run.profile();
  const WorkProfile timed = stretch.ended.profile();
  for (size_t index = 0; index < ratios.size(); ++index) ratios[index] /= timed[index];
  return ratios;
}

/// As a share of a block's cost.
double dramDifference(const BlockRun& run, const TimedStretch& stretch) {
  if (!run.dramCycles) return 0;
  const double timed = stretch.ended.dramCycles.value_or(0);
  return std::min(std::abs(*run.dramCycles - timed),
                  std::abs(*run.dramCycles - stretch.untimedDramCycles.value_or(timed))) /
         stretch.cyclesPerBlock();
}

}  // namespace

WorkProfile BlockRun::profile() const {
  constexpr double instructionsPerIgnoredLine = 200;
  const auto mean = [this](uint64_t sum) { return 1 + static_cast<double>(sum) / static_cast<double>(blocks); };
  const double ignored = mean(work.instructions) / instructionsPerIgnoredLine;
  WorkProfile profile{mean(work.instructions), mean(work.lines) + ignored, mean(work.writtenLines) + ignored,
                      mean(work.longestWarp)};
  for (size_t part = 0; part < profile.size(); ++part) profile[part] *= factors[part];
  return profile;
}

double TimedStretch::cyclesPerBlock() const {
  const double blocks = static_cast<double>(sm.instructions.work() + ended.blocks) / ended.profile()[0];
  return static_cast<double>(cycles) / blocks;
}

bool TimedStretch::isLike(const BlockRun& run) const {
  const auto isNear = [](double ratio) { return std::abs(std::log(ratio)) <= workTolerance; };
  return std::ranges::all_of(workRatios(run, *this), isNear) && dramDifference(run, *this) <= dramTolerance;
}

Price priceOf(const BlockRun& run, const std::vector<TimedStretch>& stretches) {
  // Differences below the first are noise. The second is the difference that the ends of a launch count as.
  constexpr double noise = 0.02;
  constexpr double acrossLaunch = 0.15;
  // What is left of the error when all stretches agree, and when there is only one.
  const double leastError = std::ranges::count(stretches, false, &TimedStretch::isFirstWave) > 1 ? 0.015 : 0.03;
  constexpr double firstWaveWeight = 1e-4;

  Price price;
  std::vector<double> costs;
  double totalWeight = 0;
  double unexplained = 0;
  for (const TimedStretch& stretch : stretches) {
    const WorkProfile ratios = workRatios(run, stretch);
    double distance = squared(dramDifference(run, stretch));
    for (const double ratio : ratios) distance += squared(std::log(ratio));
    const double apart = squared(acrossLaunch * (run.position - stretch.ended.position));
    const double weight = (stretch.isFirstWave ? firstWaveWeight : 1) / squared(distance + apart + squared(noise));
    const double cost = stretch.cyclesPerBlock() * std::reduce(ratios.begin(), ratios.end()) / ratios.size();
    price.weights.push_back(weight);
    costs.push_back(cost);
    totalWeight += weight;
    price.cycles += weight * cost;
    unexplained += weight * distance / squared(ratios.size());
  }
  price.cycles /= totalWeight;
  double variance = squared(leastError) + unexplained / totalWeight;
  for (size_t index = 0; index < costs.size(); ++index) {
    price.weights[index] /= totalWeight;
    variance += price.weights[index] * squared(costs[index] / price.cycles - 1);
  }
  price.cycles *= static_cast<double>(run.blocks);
  price.error = price.cycles * std::sqrt(variance);
  return price;
}

}  // namespace warpsim
