// An SM's copy engine. It takes instructions at a bounded rate, and turns them in order into requests of one line
// each, which go round L1 and have credits of their own. It leaves out the fetch of a tensor map, L2 promotion, and
// the passes that its bytes take through the banks of shared memory.
#pragma once

#include <deque>
#include <vector>

#include "simulator/config/config.h"
#include "simulator/sm/l2_port.h"
#include "simulator/sm/mailbox.h"
#include "simulator/sm/resident.h"
#include "simulator/state/unit_work.h"

namespace warpsim {

class CopyEngine {
 public:
  CopyEngine(const CopyConfig& config, L2Port& port, Mailbox& mailbox);

  struct Admission {
    Cycle taken = 0;  ///< From the sub-core's queue.
    Cycle start = 0;  ///< Of its first bytes.
  };

  Admission admit(Cycle now, const UnitWork& work, SmCounters& counters);
  /// An admitted copy to or from global memory.
  void issue(Cycle now, Cycle start, LaunchShare& share, uint32_t pc, const UnitWork& work);
  /// Lowers the instruction's read counter once all earlier stores have left, and its write counter once they are done.
  void commit(Cycle now, ResidentWarp& warp, const Instruction& instruction);

  [[nodiscard]] Cycle idleAt() const { return std::max(decoder_.idleAt(), generator_.idleAt()); }
  [[nodiscard]] bool isBusy() const { return credits_ != config_.maxRequests || !queue_.empty(); }

  // Both add to `affected` each warp whose counter they lower.
  /// For the message that it posts itself.
  void wake(Cycle now, std::vector<ResidentWarp*>& affected);
  /// A request of `copy` has been answered.
  void receive(Cycle now, Cycle arrived, PoolId copy, std::vector<ResidentWarp*>& affected);

 private:
  /// A copy, or a commit.
  struct Job {
    LaunchShare* share = nullptr;
    CopyRoute route{};
    uint32_t pc = 0;
    uint32_t credits = 0;  ///< That each of its requests holds.
    size_t unsent = 0;
    size_t unanswered = 0;  ///< Of a commit: 1 until it leaves the queue.
    Cycle start = 0;
    Cycle end = 0;  ///< Of its latest data.
    std::vector<BarrierSignal> signals;
    std::vector<CopyWork::Receiver> receivers;
    ResidentWarp* warp = nullptr;  ///< A commit's, as are the counters.
    uint8_t readCounter = noCounter;
    uint8_t writeCounter = noCounter;
  };

  struct Request {
    Line line = 0;
    SectorMask sectors = 0;
    PoolId token = noId;  ///< A write waits in the port from its issue on, where the SM's loads see it.
  };

  void run(Cycle now, std::vector<ResidentWarp*>& affected);
  bool send(Cycle now, PoolId id);
  void wakeAt(Cycle now, Cycle time);
  void finish(Cycle now, PoolId id);
  void finishWrites(Cycle now, std::vector<ResidentWarp*>& affected);

  CopyConfig config_;
  L2Port& port_;
  Mailbox& mailbox_;
  Ticks requestTicks_;
  uint32_t credits_;
  bool wakes_ = false;  ///< The mailbox has a message for it.
  Cycle lastDeparture_ = 0;
  Server decoder_;
  Server generator_;
  Pool<Job> jobs_;
  std::deque<PoolId> queue_;      ///< Jobs that have more to send.
  std::deque<Request> requests_;  ///< Theirs.
  std::deque<PoolId> writes_;     ///< Stores and commits, from the oldest that is not done.
};

}  // namespace warpsim
