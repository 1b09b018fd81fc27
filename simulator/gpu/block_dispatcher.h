// Hands blocks to SMs at a bounded rate: in order, to the SMs with room in turn. A later launch gets what the earlier
// ones leave, once all their blocks are out. A cluster goes whole to the next GPC in turn that has room, and there to
// the SMs with the fewest blocks.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "simulator/config/config.h"
#include "simulator/gpu/gpcs.h"
#include "simulator/gpu/running_launch.h"
#include "simulator/server.h"
#include "simulator/sm/sm.h"

namespace warpsim {

class BlockDispatcher {
 public:
  using Deliver = std::function<void(uint32_t sm, const BlockStart&)>;

  using Answer = std::function<void(const Message&)>;

  BlockDispatcher(const GpuConfig& config, Deliver deliver, Answer answer);

  /// Launches come in order of their first dispatch.
  void add(RunningLaunch& launch);
  void noteEnd(Cycle time, uint32_t sm, RunningLaunch& launch) { ends_.emplace(std::pair(time, sm), &launch); }
  void noteCancel(uint32_t sm, RunningLaunch& launch, CancelRequest request) {
    const std::pair order(request.time, sm);
    cancels_.emplace(order, std::pair(&launch, std::move(request)));
  }

  /// No block starts before then.
  void hold(Cycle until) { heldUntil_ = until; }
  void endHoldBy(Cycle time) { heldUntil_ = std::min(heldUntil_, time); }

  [[nodiscard]] Cycle nextEvent() const { return std::min({nextEnd(), nextCancel(), nextDispatch()}); }
  /// Every block that ends before `end` must have been noted.
  void runUntil(Cycle end);

 private:
  struct Load {
    uint32_t blocks = 0;
    uint32_t warps = 0;
    uint32_t registers = 0;
    uint32_t barriers = 0;
    uint64_t sharedBytes = 0;
    bool listed = false;  ///< In `candidates_`.
  };

  [[nodiscard]] Cycle nextEnd() const { return ends_.empty() ? never : ends_.begin()->first.first; }
  [[nodiscard]] Cycle nextCancel() const { return cancels_.empty() ? never : cancels_.begin()->first.first; }
  [[nodiscard]] Cycle nextDispatch() const;
  [[nodiscard]] bool fits(const RunningLaunch& launch, uint32_t sm) const;
  void charge(RunningLaunch& launch, uint32_t sm, int32_t blocks);
  void list(uint32_t sm);
  void listAll();
  void dispatch();
  void dispatchCluster(RunningLaunch& launch);
  /// Charges the SMs that it returns, by rank. None if the GPC lacks room.
  std::vector<uint32_t> placeCluster(RunningLaunch& launch, const Gpc& gpc);
  void cancel();
  void endIfAllOut(const RunningLaunch& launch);

  SmConfig sm_;
  uint64_t sharedBytes_;
  Ticks blockTicks_;
  Cycle startCycles_;
  Cycle cancelCycles_;
  Deliver deliver_;
  Answer answer_;
  std::vector<Gpc> gpcs_;
  size_t nextGpc_ = 0;

  Cycle now_ = 0;
  Cycle heldUntil_ = 0;
  Server port_;
  std::vector<Load> loads_;
  std::deque<uint32_t> candidates_;  ///< The SMs that may have room for the first launch's next block.
  std::deque<RunningLaunch*> launches_;
  std::multimap<std::pair<Cycle, uint32_t>, RunningLaunch*> ends_;
  std::multimap<std::pair<Cycle, uint32_t>, std::pair<RunningLaunch*, CancelRequest>> cancels_;
};

}  // namespace warpsim
