// The architectural state of one warp: what a program can observe, without any timing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "simulator/isa/execution.h"
#include "simulator/state/fault.h"
#include "simulator/state/paths.h"
#include "simulator/state/work_meter.h"

namespace warpsim {

class Block;

/// Tells a loop that waits for another thread from one that makes progress by itself.
class SpinDetector {
 public:
  /// The warp read an address that another thread may change.
  void notePoll(uint64_t address) { trip_ = (trip_ * 31 + address) | 1; }

  /// Called as the whole current path goes round a loop. A trip that polled the same addresses as the one before is a
  /// spin. So, for loops that poll in other patterns, is every 256th trip that polled at all, and, for those that
  /// poll with plain loads, every 65,536th of the rest.
  bool endTrip() {
    if (trip_ == 0) return spun_ = ++otherTrips_ == 0;
    spun_ = trip_ == previousTrip_ || ++pollingTrips_ == 0;
    previousTrip_ = trip_;
    trip_ = 0;
    return spun_;
  }

  /// Whether the last trip was a spin, and has not been answered by a yield.
  bool takeSpin() { return std::exchange(spun_, false); }

 private:
  uint64_t trip_ = 0;
  uint64_t previousTrip_ = 0;
  uint8_t pollingTrips_ = 0;
  bool spun_ = false;
  uint16_t otherTrips_ = 0;
};

/// What the watchdog learns of a warp between two of its visits.
struct WarpProbe {
  uint8_t trips = 0;  ///< Round a loop, that are still to be looked at. 0 unless it is being watched.
  bool repeated =
      false;          ///< It came back to the state that it had, and has since done nothing that could help another.
  bool moved = true;  ///< It arrived at a barrier.
  bool watched = false;
  size_t state = 0;
  bool pollsPhase = false;  ///< What it polls is an mbarrier.
  uint32_t pollPc = 0;
  std::optional<Address> polled;  ///< The last address that it waited on, as a generic one.
};

struct BarrierTally {
  uint32_t threads = 0;
  uint32_t votes = 0;
};

struct Warp {
  WorkMeter meter;
  Banks banks;
  Paths paths;
  Block* block = nullptr;
  uint32_t index = 0;   ///< In its block.
  uint32_t smSlot = 0;  ///< What %warpid reads.
  SpinDetector spin;
  WarpProbe probe;
  BarrierTally lastBarrier;
  LaneMask atClusterBarrier = 0;    ///< The threads that have arrived in its current phase.
  uint32_t registersPerThread = 0;  ///< Which setmaxnreg changes.
  uint32_t barrierPc = 0;           ///< Of the barrier that it last arrived at, for messages.
  std::vector<std::byte> local;     ///< Grows as it is used; see `localOffset`.
};

/// For messages: the instruction's line in the source, and in the code that runs.
std::string describePlace(const Code& code, uint32_t pc);

/// The cause, after the kernel's line and the thread.
std::string describeAt(const Warp& warp, uint32_t lane, uint32_t pc, std::string_view cause);
/// Such as "(3, 0, 0)".
std::string describePosition(Dim3 position);

/// Stops the kernel, naming its line and the thread. The place is the warp's current instruction, unless given.
[[noreturn]] void throwFault(const Warp& warp, uint32_t lane, FaultKind kind, std::string_view cause);
[[noreturn]] void throwFault(const Warp& warp, uint32_t lane, uint32_t pc, FaultKind kind, std::string_view cause);

}  // namespace warpsim
