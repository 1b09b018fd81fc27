// What a policy must answer to choose among a sub-core's warps. The policies are in simulator/policies/schedulers/, and
// docs/extending.md shows how to add one. Each sub-core has its own, and names warps by their slots.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "simulator/config/config.h"
#include "simulator/counters.h"
#include "simulator/hot_memory.h"
#include "simulator/units.h"

namespace warpsim {

struct ResidentWarp;

using SlotMask = uint64_t;
inline constexpr uint32_t maxSlots = 64;

constexpr SlotMask slotBit(uint32_t slot) { return SlotMask{1} << slot; }

/// A queue of slots.
class SlotOrder {
 public:
  void moveToBack(uint32_t slot) { tickets_[slot] = (issued_ += maxSlots) + slot; }

  /// Of one or more slots, each of which has been queued.
  [[nodiscard]] uint32_t first(SlotMask slots) const {
    uint64_t least = ~uint64_t{0};
    for (const uint32_t slot : SetBits(slots)) least = std::min(least, tickets_[slot]);
    return least % maxSlots;
  }

 private:
  uint64_t issued_ = 0;
  std::array<uint64_t, maxSlots> tickets_{};  ///< Each ends in its slot's number.
};

/// What a policy may know of a ready warp.
struct WarpFacts {
  uint64_t block = 0;  ///< Its block's linear index in the grid.
  uint32_t indexInBlock = 0;
  uint32_t pc = 0;  ///< Its next instruction's index in the kernel.
  Pipe pipe{};      ///< Where that issues.
  LaneMask activeLanes = 0;
  uint32_t pendingLoads = 0;   ///< Instructions whose results have yet to come through L1.
  uint32_t pendingWrites = 0;  ///< Requests that L2 has yet to acknowledge.
  Cycle readySince = 0;
};

class WarpScheduler : public HotObject {
 public:
  explicit WarpScheduler(const SmConfig& /*config*/) {}
  virtual ~WarpScheduler() = default;

  // What a policy defines: `choose`, and any of the next three.

  /// The warp that issues in this cycle: one of the eligible, which are the candidates whose pipes are free.
  virtual uint32_t choose(SlotMask eligible, Cycle now) = 0;

  /// Which of the warps whose operands are ready may issue. It is asked again only when a warp has issued or woken, or
  /// a pipe has come free, so it may withhold them all only while another warp is sure to wake.
  virtual SlotMask candidates(SlotMask ready) { return ready; }

  /// The warp is new, or spins on a lock or a flag. Put it behind the others, or it may starve the one it waits for.
  /// `siblings` are the warps of a new warp's block that came just before it.
  virtual void onYoungest(uint32_t /*slot*/, SlotMask /*siblings*/) {}

  /// The warp has begun a long wait (for memory, a barrier, a fence or a sleep), or has ended.
  virtual void onSuspend(uint32_t /*slot*/) {}

  // What the SM calls.

  template <class Policy>
  static std::unique_ptr<WarpScheduler> make(const SmConfig& config) {
    std::unique_ptr<WarpScheduler> policy = std::make_unique<Policy>(config);
    policy->withholds_ = !std::is_same_v<decltype(&Policy::candidates), decltype(&WarpScheduler::candidates)>;
    return policy;
  }

  void seat(uint32_t slot, const ResidentWarp& warp) { warps_[slot] = &warp; }
  void makeYoungest(uint32_t slot, SlotMask siblings = 0) {
    ages_.moveToBack(slot);
    onYoungest(slot, siblings);
  }
  void suspend(uint32_t slot) { onSuspend(slot); }
  SlotMask consider(SlotMask ready) { return withholds_ ? candidates(ready) & ready : ready; }

 protected:
  // What a policy may ask.

  /// Of one or more warps, the one that was made youngest longest ago.
  [[nodiscard]] uint32_t oldest(SlotMask slots) const { return ages_.first(slots); }
  [[nodiscard]] WarpFacts warp(uint32_t slot) const;

 private:
  bool withholds_ = true;  ///< False spares the issue path a call that would change nothing.
  SlotOrder ages_;
  std::array<const ResidentWarp*, maxSlots> warps_{};
};

/// The policy that `config.scheduler` names.
std::unique_ptr<WarpScheduler> makeScheduler(const SmConfig& config);

/// Stops the simulation, since the policy's `choose` broke its contract.
[[noreturn]] void refuseChoice(uint32_t slot, SlotMask eligible);

}  // namespace warpsim
