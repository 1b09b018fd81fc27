// One DRAM channel: banks with open rows, a data bus that turns between reading and writing, and a scheduler that
// takes the oldest request that is ready. Banks refresh in turn, which gives latency its long tail. Bank groups and
// activation limits are not modelled.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "simulator/config/config.h"
#include "simulator/counters.h"
#include "simulator/pool.h"
#include "simulator/ring.h"
#include "simulator/server.h"

namespace warpsim {

struct DramRequest {
  uint64_t row = 0;                          ///< Within the channel, over all its banks.
  const MemoryCounters* counters = nullptr;  ///< Those that have counted it, if their launch may end before it does.
  uint32_t sectors = 0;
  bool writes = false;
  PoolId owner = noId;  ///< Whoever waits for it.
};

struct DramTransfer {
  DramRequest request;
  Cycle done = 0;  ///< When a read's data reaches L2, or a write leaves the queue.
  bool rowHit = false;
};

class DramChannel {
 public:
  DramChannel(const DramConfig& config, double smHertz, uint32_t index);

  void enqueue(Cycle now, const DramRequest& request);
  [[nodiscard]] bool writeQueueFull() const { return writes_.size() >= queueDepth_; }

  /// No transfer can start before this cycle; `never` if there is nothing to do.
  [[nodiscard]] Cycle nextDecision() const { return nextDecision_; }
  /// Starts a transfer if one is ready. Call it at `nextDecision()`.
  std::optional<DramTransfer> decide(Cycle now);

  /// Takes from the counters their requests that have not been transferred by now, and forgets the counters.
  void stopCounting(Cycle now, MemoryCounters& counters);

 private:
  struct Queued {
    DramRequest request;
    Cycle arrival = 0;
    uint32_t bank = 0;
  };

  struct Bank {
    uint64_t openRow = ~uint64_t{0};
    Cycle lastUse = 0;
    Cycle refreshPhase = 0;
  };

  [[nodiscard]] Cycle readyAt(const Queued& queued, Cycle now) const;
  [[nodiscard]] bool shouldWrite() const;
  std::optional<Queued> takeReady(Ring<Queued>& queue, Cycle now);

  Ticks sectorTicks_;
  Ticks turnTicks_;
  Cycle rowMissCycles_;
  Cycle refreshInterval_;
  Cycle refreshCycles_;
  Cycle fixedCycles_;  ///< The rest of the mean idle latency.
  size_t queueDepth_;

  Server bus_;
  DramRequest onBus_;  ///< The last to start.
  Cycle nextDecision_ = never;
  bool writing_ = false;
  size_t run_ = 0;  ///< Transfers since the bus last turned.
  Ring<Queued> reads_;
  Ring<Queued> writes_;
  std::vector<Bank> banks_;
};

}  // namespace warpsim
