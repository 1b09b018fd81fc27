// Reuses the timing of a launch for later ones that behave alike.
//
// A repeated launch first runs untimed, on trial. If what it did matches two earlier launches that agreed in their
// times, it takes the later one's. Otherwise the run is taken back, and it is timed. Every so often one is timed
// anyway.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "simulator/gpu/running_launch.h"
#include "simulator/sampling/trial.h"

namespace warpsim {

class Chip;

class Repeats {
 public:
  Repeats(const GpuConfig& config, const DeviceMemory& memory, const GpuOptions& options)
      : config_(config), memory_(memory), options_(options) {}

  /// For a launch that has the GPU to itself. True if it has run, and its result is complete.
  bool reuse(RunningLaunch& launch, Chip& chip, bool hostRuns);
  /// At the end of each launch that might have been reused.
  void remember(const LaunchResult& result, bool ranAlone);

 private:
  struct Signature {
    Trial::Findings findings;
    InstructionCounters instructions;
    std::vector<std::byte> parameters;
    Cycle start = 0;  ///< Of its launch.
  };

  struct Behaviour {
    Signature signature;
    LaunchResult timed;  ///< The latest.
    bool confirmed = false;
    double disagreement = 0;  ///< Between the times of the latest two.
    uint64_t reuses = 0;
    uint64_t reusesUntilCheck = 0;
    std::optional<uint64_t> dramSectors;  ///< As the first reuse since then warmed L2.
  };

  /// The launches of one kernel and shape.
  struct Family {
    std::shared_ptr<const Kernel> kernel;  ///< Keeps its key's address from being used again.
    uint64_t mostInstructions = 0;
    bool triable = true;
    bool byParameters = false;  ///< Launches that looked alike have taken different times.
    std::vector<Behaviour> behaviours;
  };

  using Key = std::tuple<const Kernel*, std::array<uint64_t, 13>>;

  static Key keyOf(const Launch& launch);
  /// With how far the signature lies from it.
  static std::pair<Behaviour*, double> match(Family& family, const Signature& signature);

  const GpuConfig& config_;
  const DeviceMemory& memory_;
  const GpuOptions& options_;
  std::map<Key, Family> families_;
  std::optional<Signature> pending_;  ///< Of the launch that is being timed after its trial.
};

}  // namespace warpsim
