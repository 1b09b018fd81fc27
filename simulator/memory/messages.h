// What passes between an SM and the memory system. Only timing: values move through DeviceMemory.
#pragma once

#include <cstdint>

#include "simulator/counters.h"
#include "simulator/memory/replacement_policy.h"
#include "simulator/pool.h"
#include "simulator/units.h"

namespace warpsim {

struct MemoryRequest {
  Line line = 0;
  MemoryCounters* counters = nullptr;  ///< Of its launch, which outlives the reply.
  uint32_t sm = 0;
  PoolId token = noId;  ///< The SM's name for it.
  uint32_t pc = 0;      ///< Of its instruction, for replacement policies.
  AccessKind kind = AccessKind::Load;
  SectorMask sectors = 0;
  SectorMask wholeSectors = 0;  ///< Of a store: those that it, or the packet that it joins, writes in full.
  SectorMask joined = 0;        ///< Of a store that joins an earlier one's packet: the sectors in that so far.
  uint8_t atomicSteps = 0;      ///< Of an atomic: sector operations, which lanes on one word cannot share.
  uint8_t atomicDepth = 0;      ///< The most of its lanes that are on one word.
  bool onFloats = false;

  /// Those that take time on links and in L2.
  [[nodiscard]] SectorMask carried() const { return sectors & ~joined; }
  [[nodiscard]] CacheAccess access(bool isFill = false) const { return {line, pc, sm, kind, sectors, isFill}; }
};

/// Data, or the acknowledgement of a write. Every request gets one.
struct MemoryReply {
  Cycle arrival = 0;
  uint32_t sm = 0;
  PoolId token = noId;
};

}  // namespace warpsim
