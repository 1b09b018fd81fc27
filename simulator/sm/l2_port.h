// An SM's way to L2: its requests under way, their credits, and its two links.
//
// Global memory is read-only while SMs run. A store waits here with its data, where the SM's own loads can see it, and
// takes effect in the ordered phase, when `commit` is called for it. So do atomics, and loads that must see other SMs.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "simulator/config/config.h"
#include "simulator/memory/line_index.h"
#include "simulator/memory/messages.h"
#include "simulator/ring.h"
#include "simulator/server.h"
#include "simulator/sm/resident.h"
#include "simulator/sm/write_combiner.h"
#include "simulator/state/unit_work.h"

namespace warpsim {

/// What every request needs comes first, in two of the host's lines.
struct alignas(64) PortRequest {
  /// What `commit` has yet to do.
  enum class Effect : uint8_t { None, Write, Reduce, Execute };

  MemoryRequest message;
  Effect effect = Effect::None;
  bool fillsL1 = false;
  bool indexed = false;
  bool prefetches = false;  ///< No data comes back.
  PoolId copy = noId;       ///< The copy engine's name for its job, if it is the engine's.
  Cycle time = 0;           ///< When it may leave; once it has a credit, when it does.
  LaunchShare* share = nullptr;
  ResidentWarp* writer = nullptr;  ///< Null for a load.
  uint32_t writerGeneration = 0;
  PoolId firstLoad = noId;  ///< Of the instructions that wait for its data.
  HotVector<PoolId> laterLoads;
  ByteMask writtenBytes{};

  std::array<std::byte, lineBytes> data{};  ///< For Write and Reduce.
  HotVector<std::byte> operands;            ///< Each lane's, for Execute.
  CopyEffect reduction;
  const MemoryOperation* operation = nullptr;
  Banks banks;
  LaneMask lanes = 0;
  std::array<uint8_t, warpLanes> offsets{};
};

struct Departure {
  Cycle time = 0;
  PoolId token = noId;
};

class L2Port {
 public:
  L2Port(const GpuConfig& config, uint32_t sm, const DeviceMemory& memory);

  /// A request that has no effect on values yet. Fill it in, then `send` it.
  PoolId open(LaunchShare& share, uint32_t pc, AccessKind kind, const LineAccess& line, Cycle time);
  PortRequest& operator[](PoolId token) { return requests_[token]; }
  void attachStore(PoolId token, const MemoryAccess& access, const LineAccess& line, const Banks& banks);
  void attachOperation(PoolId token, const MemoryAccess& access, const LineAccess& line, const Banks& banks);
  /// Lets a store join a recent one to its line. Call it once its data is attached.
  void combine(PoolId token);
  void send(PoolId token);
  /// The SM's loads see a copy's payload from now on, though it is not yet sent.
  void holdPayload(PoolId token, const LinePayload& payload, std::span<const std::byte> staging);
  /// Needs none of the port's credits. Returns when it leaves.
  Cycle sendForCopy(PoolId token, PoolId copy, bool prefetches, Cycle earliest);
  /// Whether a request is waiting for a credit.
  [[nodiscard]] bool congested() const { return !unsent_.empty(); }
  /// When both links have carried all that they have been given.
  [[nodiscard]] Cycle idleAt() const { return std::max(inLink_.idleAt(), outLink_.idleAt()); }

  template <class Visit>
  void forEachRequest(Line line, Visit visit) {
    index_.forEach(line, [&](PoolId token) { visit(requests_[token]); });
  }
  /// Lays the SM's uncommitted stores and atomics over a copy of a line.
  void overlay(Line line, std::span<std::byte, lineBytes> bytes);

  /// The uncommitted stores and reductions to these lines still take their time, but have no effect.
  void dropWrites(Address address, uint64_t bytes);

  // The ordered phase.
  [[nodiscard]] Cycle nextDeparture() const { return departures_.empty() ? never : departures_[0].time; }
  Departure takeDeparture() { return departures_.take(); }
  // Two steps, some time apart, that ready the host's caches for `commit`.
  void prefetchRequest(PoolId token) const { prefetch(&requests_[token], 128); }
  void prefetchEffect(PoolId token) const;
  /// Gives the request its effect on memory and registers.
  const MemoryRequest& commit(PoolId token);
  void deliver(const MemoryReply& reply);

  /// Bytes that another SM asked for come in, by multicast.
  void receiveUnasked(Cycle now, uint32_t bytes) { inLink_.reserve(now, bytes / sectorBytes * inSectorTicks_); }

  [[nodiscard]] Cycle nextReply() const { return nextReply_; }
  /// Takes the first reply, whose time has come. Returns its request, and when its data has crossed the link.
  Departure takeReply();
  /// Ends an answered request, and passes its credit on.
  void close(PoolId token, Cycle now);

 private:
  void depart(PoolId token, Cycle earliest);

  const DeviceMemory& memory_;
  uint32_t sm_;
  uint32_t credits_;
  Ticks inSectorTicks_;
  Ticks outSectorTicks_;
  Cycle nextReply_ = never;
  Server inLink_;
  Server outLink_;
  WriteCombiner combiner_;
  Pool<PortRequest> requests_;
  LineIndex index_;
  Ring<PoolId> unsent_;
  Ring<Departure> departures_;
  Ring<Departure> replies_;  ///< By time, then in order of delivery.
};

}  // namespace warpsim
