#include "report/tally.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

namespace warpsim {

LaunchPlace KernelTally::typical() const {
  double sum = 0;
  for (const auto& [key, band] : bands) {
    sum += band.nanoseconds;
    if (2 * sum >= nanoseconds) return band.last;
  }
  return first;
}

void LaunchTally::add(const Json& digest, uint64_t offset) {
  const LaunchPlace place{count_++, offset};
  for (const Json& element : digest.at("notes")) {
    const auto& note = element.get_ref<const std::string&>();
    if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(note);
  }
  const auto& symbol = digest.at("symbol").get_ref<const std::string&>();
  const auto [entry, isNew] = kernelOfSymbol_.try_emplace(symbol, kernels_.size());
  if (isNew) kernels_.push_back({.symbol = symbol, .first = place});
  KernelTally& kernel = kernels_[entry->second];
  ++kernel.count;

  const auto duration = digest.find("nanoseconds");
  if (duration == digest.end()) return;
  const auto nanoseconds = duration->get<double>();
  ++timed_;
  nanoseconds_ += nanoseconds;
  ++kernel.timed;
  sampled_ += digest.count("sampled");
  kernel.sampled += digest.count("sampled");
  kernel.nanoseconds += nanoseconds;
  kernel.shortest = std::min(kernel.shortest, nanoseconds);
  kernel.longest = std::max(kernel.longest, nanoseconds);
  KernelTally::Band& band = kernel.bands[std::lround(100 * std::log1p(nanoseconds))];
  band.nanoseconds += nanoseconds;
  band.last = place;
}

std::vector<KernelTally> LaunchTally::kernels() const {
  std::vector<KernelTally> kernels = kernels_;
  std::ranges::stable_sort(kernels, std::greater(), &KernelTally::nanoseconds);
  return kernels;
}

}  // namespace warpsim
