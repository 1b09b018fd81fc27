// Sums up a run's launches by kernel, in memory that does not grow with their number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "report/json.h"

namespace warpsim {

struct LaunchPlace {
  uint64_t index = 0;   ///< Among the run's launches.
  uint64_t offset = 0;  ///< Where its owner finds the record again.
};

/// The launches of one kernel.
struct KernelTally {
  /// Launches whose times are within 1% of each other.
  struct Band {
    double nanoseconds = 0;
    LaunchPlace last;
  };

  /// Half of the kernel's time goes to launches no longer than this one, so one cold launch does not stand for all.
  [[nodiscard]] LaunchPlace typical() const;

  std::string symbol;
  LaunchPlace first;
  uint64_t count = 0;
  uint64_t timed = 0;
  uint64_t sampled = 0;  ///< Of those.
  double nanoseconds = 0;
  double shortest = std::numeric_limits<double>::infinity();
  double longest = 0;
  std::map<long, Band> bands;  ///< Shortest first.
};

class LaunchTally {
 public:
  /// Takes the next `LaunchRecord::digest`, parsed.
  void add(const Json& digest, uint64_t offset);

  [[nodiscard]] uint64_t count() const { return count_; }
  [[nodiscard]] uint64_t timed() const { return timed_; }
  [[nodiscard]] uint64_t sampled() const { return sampled_; }
  [[nodiscard]] double nanoseconds() const { return nanoseconds_; }
  /// By total time, longest first.
  [[nodiscard]] std::vector<KernelTally> kernels() const;
  /// Each distinct one, in order of appearance.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  uint64_t count_ = 0;
  uint64_t timed_ = 0;
  uint64_t sampled_ = 0;
  double nanoseconds_ = 0;
  std::vector<KernelTally> kernels_;
  std::map<std::string, size_t> kernelOfSymbol_;
  std::vector<std::string> notes_;
};

}  // namespace warpsim
